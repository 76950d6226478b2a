-- One row per event, positioned from its user's end: the last is 0, the one before it -1.
-- A user's first event always trains. A hash settles equal times, since ids often follow age.
create or replace view positioned_events as
with counted as (
    select
        *,
        row_number() over (
            partition by user_id
            order by
                event_day desc nulls last,
                hash(hash(user_id, item_id)) asc,
                rating desc,
                kind asc,
                event_at desc
        ) as from_end,
        count(*) over (partition by user_id) as user_events
    from events
)

select
    * exclude (from_end, user_events),
    case when from_end = user_events then -1e9 else 1 - from_end end as position
from counted;

-- One row per event, by user, item and time. One whose time cannot be believed counts as the
-- oldest. Of events at the same time, a negative one comes last, or else the highest rating does.
select
    user_ids.idx as user_idx,
    item_ids.idx as item_idx,
    kinds.kind_idx,
    timeline.rating,
    timeline.event_at,
    timeline.event_day,
    cast(timeline.position as double) as position
from timeline
inner join user_ids on timeline.user_id = user_ids.id
inner join item_ids on timeline.item_id = item_ids.id
inner join kinds on coalesce(timeline.kind, '') = kinds.kind
order by
    user_ids.idx asc,
    item_ids.idx asc,
    (timeline.event_day is not null) asc,
    timeline.event_at asc nulls first,
    kinds.is_negative asc,
    timeline.rating asc nulls first,
    kinds.kind_idx asc;

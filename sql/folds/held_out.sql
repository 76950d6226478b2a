-- One row per held-out pair that training has not seen. Position -1 marks an unknown id.
create or replace table held_out as
with positioned as (
    select
        pairs.user_id,
        pairs.item_id,
        coalesce(train_users.user_idx, -1) as user_idx,
        coalesce(train_items.item_idx, -1) as item_idx,
        cast(coalesce(pairs.rating, 1) as float) as rating,
        cast(train_span.newest_day - coalesce(pairs.event_day, train_span.newest_day) as float)
            as age_days
    from pairs_between($cutoff, $until) as pairs
    left join train_users on pairs.user_id = train_users.user_id
    left join train_items on pairs.item_id = train_items.item_id
    cross join train_span
)

select
    positioned.*,
    cast(dense_rank() over (order by positioned.user_id) - 1 as integer) as user_number
from positioned
anti join train on positioned.user_idx = train.user_idx and positioned.item_idx = train.item_idx
order by positioned.user_id, positioned.item_id;

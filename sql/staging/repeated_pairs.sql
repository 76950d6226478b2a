-- One row per user and item that occur together more than once. Usually there are few, and
-- finding them once spares every cutoff from deduplicating all rows.
create table repeated_pairs as
select
    user_id,
    item_id,
    count(*) - 1 as repeats
from events
group by user_id, item_id
having count(*) > 1;

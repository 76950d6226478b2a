-- One row per user, and one per item. Positions follow the sorted ids.
create table user_ids as
select
    user_id as id,
    cast(row_number() over (order by user_id) - 1 as integer) as idx
from events
group by user_id;

create table item_ids as
select
    item_id as id,
    cast(row_number() over (order by item_id) - 1 as integer) as idx
from events
group by item_id;

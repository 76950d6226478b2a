-- One row: the users of the previous publication who have left the source, and their ratings.
select
    count(distinct old.user_id) as users,
    count(*) as ratings
from previous.ratings as old
where cast(old.user_id as varchar) not in (select cast(events.user_id as varchar) from events);

-- One row: whether the user has rated anything.
select count(*) > 0 as is_known
from users
where cast(user_id as varchar) = $user_id;

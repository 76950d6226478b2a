-- One row per example user: picked by hash, not for how good their lists look.
select user_id
from recommendations
where rank = 1
order by hash(user_id), user_id
limit $users;

-- One row: a user with a list, to show as an example.
select
    cast(min(user_id) as varchar) as user_id,
    typeof(min(user_id)) = 'VARCHAR' as is_text
from recommendations;

-- One row: how the previous lists fared against the ratings that came since, and how they changed.
with old_lists as (
    select
        cast(user_id as varchar) as user_key,
        cast(item_id as varchar) as item_key
    from previous.recommendations
),

arrived as (
    select
        cast(ratings.user_id as varchar) as user_key,
        cast(ratings.item_id as varchar) as item_key
    from ratings
    anti join previous.ratings as old
        on
            cast(ratings.user_id as varchar) = cast(old.user_id as varchar)
            and cast(ratings.item_id as varchar) = cast(old.item_id as varchar)
),

compared as (
    select
        'rated' as event,
        user_key,
        item_key
    from arrived
    union all
    select
        'listed' as event,
        cast(user_id as varchar) as user_key,
        cast(item_id as varchar) as item_key
    from recommendations
),

matched as (
    select
        compared.event,
        compared.user_key,
        old_lists.item_key is not null as was_listed
    from compared
    left join old_lists
        on compared.user_key = old_lists.user_key and compared.item_key = old_lists.item_key
    where compared.user_key in (select served.user_key from old_lists as served)
)

select
    count(distinct user_key) filter (where event = 'rated') as active_users,
    count(distinct user_key) filter (where event = 'rated' and was_listed) as hit_users,
    avg(cast(not was_listed as integer)) filter (where event = 'listed') as changed_share
from matched;

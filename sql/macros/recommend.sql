-- One row per rank of a user's list. Someone the night never saw gets what is trending.
-- The argument may be text or a number; comparing as text too keeps '007' from finding user 7.
create macro recommend(who) as table
with own as (
    select * from recommendations
    where
        recommendations.user_id = try_cast(who as $user_id_type)
        and cast(try_cast(who as $user_id_type) as varchar) = cast(who as varchar)
)

select * from own
union all by name
select
    try_cast(who as $user_id_type) as user_id,
    fallback_items.*,
    'trending' as model,
    true as is_fallback
from fallback_items
where fallback_items.rank <= $top_n and not exists (select 1 from own)
order by rank;

comment on macro table recommend is 'The list of a user, or the trending list for a stranger.';

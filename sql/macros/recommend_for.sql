-- One row per rank of a list for a visitor: the items nearest to their picks, then trending ones.
create macro recommend_for(picks) as table
with candidates as (
    select
        similar_item_id as item_id,
        false as is_fallback,
        sum(cast(similarity as decimal(18, 9))) as score,
        arg_max(similar_items.item_id, similarity) as because_item_id
    from similar_items
    where list_contains(cast(picks as varchar[]), cast(similar_items.item_id as varchar))
    group by similar_item_id
    union all
    select item_id, true, -rank, null
    from fallback_items
    where rank <= $top_n + len(picks)
),

best as (
    select
        item_id,
        bool_and(is_fallback) as is_fallback,
        max(score) as score,
        max(because_item_id) as because_item_id
    from candidates
    where not list_contains(cast(picks as varchar[]), cast(item_id as varchar))
    group by item_id
    order by score desc, item_id
    limit $top_n
)

select
    row_number() over (order by best.score desc, best.item_id) as rank,
    best.item_id,
    items.title,
    cast(greatest(best.score, 0) as float) as score,
    best.because_item_id,
    best.is_fallback
from best
inner join items on best.item_id = items.item_id
order by rank;

comment on macro table recommend_for is 'A list for a visitor who has picked these items.';

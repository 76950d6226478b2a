-- One row per item, in the order in which they fill gaps: the restored list for a stranger, and
-- then the other items by how many users liked them.
with liked as (
    select
        item_id,
        count(*) filter (where is_liked) as likes
    from ratings
    group by item_id
)

select
    catalogue.item_idx,
    cast(coalesce(stranger_listed.score, 0) as float) as score,
    liked.likes is null as is_new,
    false as is_disliked  -- the night has already kept those off its lists
from catalogue
left join stranger_listed on catalogue.item_id = stranger_listed.item_id
left join liked on catalogue.item_id = liked.item_id
order by stranger_listed.rank asc nulls last, liked.likes desc, catalogue.item_idx asc;

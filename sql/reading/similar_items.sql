-- One row per item near to $item_id.
select
    similar_items.rank,
    similar_items.similar_item_id,
    items.title,
    similar_items.similarity,
    similar_items.shared_users
from similar_items
inner join items on similar_items.similar_item_id = items.item_id
where similar_items.item_id = $item_id
order by similar_items.rank
limit $top_n;

-- One row for each of a user's latest ratings, or their highest where there are no times.
with latest as (
    select
        item_id,
        rating,
        rated_at,
        count(*) over () as ratings
    from ratings
    where user_id = $user_id
    order by rated_at desc nulls last, rating desc, item_id asc
    limit $items
)

select
    latest.item_id,
    items.title,
    items.genres,
    latest.rating,
    latest.ratings
from latest
left join items on latest.item_id = items.item_id
order by latest.rated_at desc nulls last, latest.rating desc, latest.item_id asc;

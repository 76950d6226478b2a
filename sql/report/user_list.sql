-- One row per rank at the top of a user's served list, with the title of its reason.
with listed as (
    select
        rank,
        item_id,
        title,
        predicted_rating,
        is_fallback,
        because_item_id
    from recommendations
    where user_id = $user_id and rank <= $items
)

select
    listed.*,
    items.title as because_title
from listed
left join items on listed.because_item_id = items.item_id
order by listed.rank;

-- One row per rank at the top of a user's served list, with the title of its reason.
select
    recommendations.item_id,
    recommendations.title,
    recommendations.predicted_rating,
    recommendations.is_fallback,
    recommendations.because_item_id,
    items.title as because_title
from recommendations
left join items on recommendations.because_item_id = items.item_id
where recommendations.user_id = $user_id and recommendations.rank <= $items
order by recommendations.rank;

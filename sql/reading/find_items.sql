-- One row per item with the id $words, or with all of $words in its title, in any case or accents.
with compared as (
    select
        item_id,
        title,
        users,
        cast(item_id as varchar) = $words as has_id,
        lower(strip_accents(title)) as plain_title,
        lower(strip_accents(trim($words))) as plain_words
    from items
)

select
    item_id,
    title
from compared
where
    has_id
    or list_bool_and([contains(plain_title, word) for word in string_split(plain_words, ' ')])
order by has_id desc, plain_title = plain_words desc, users desc, item_id asc
limit 6;

-- One row per row of the batch `cells`: its values, or the reason why it has none.
-- Each step first tries the plain case, so that clean rows never reach the costly ones.
with plain as (
    select
        *,
        id_number(cells.user) as plain_user,
        id_number(cells.item) as plain_item,
        try_cast(cells.rating as double) as plain_rating,
        try_cast(cells.time as double) as plain_time
    from cells
),

tidied as (
    select
        *,
        cell_text(case when plain_user is null then plain.user end) as user_text,
        cell_text(case when plain_item is null then plain.item end) as item_text,
        cell_text(case when plain_rating is null then plain.rating end) as rating_text,
        cell_text(case when plain_time is null then plain.time end) as written
    from plain
),

numbered as (
    select
        *,
        regexp_full_match(rating_text, '-?[1-9]\d{0,2},\d{3}') as may_be_thousands,
        coalesce(plain_rating, try_cast(replace(rating_text, ',', '.') as double)) as rating_number,
        coalesce(plain_time, try_cast(replace(written, ',', '.') as double)) as ticks
    from tidied
),

dated as (
    select
        *,
        -- 31/01/2024, 1.2.24 and the like become 31/01/2024, with any time of day after it.
        case
            when regexp_matches(written, '^\d\d?[-/.]\d\d?[-/.]\d\d')
                then regexp_replace(written, '^(\d+).(\d+).(\d+),?', '\1/\2/\3')
        end as slashed,
        case when slashed is not null then slashed_time(slashed) end as if_day_first,
        case
            when slashed is not null
                then slashed_time(regexp_replace(slashed, '^(\d+)/(\d+)', '\2/\1'))
        end as if_month_first
    from numbered
),

timed as (
    select
        *,
        case
            when ticks is not null then counted_time(ticks, $time_unit)
            when slashed is null then written_time(written)
            when $date_order = 'month-first' then if_month_first
            else if_day_first
        end as rated_at
    from dated
),

judged as (
    select
        *,
        case
            when fault is not null then fault
            when plain_user is null and user_text is null then 'no user id'
            when plain_item is null and item_text is null then 'no item id'
            when has_rating and plain_rating is null and rating_text is null then 'no rating'
            when may_be_thousands then 'a comma that may mark decimals or thousands'
            when has_rating and rating_number is null then 'the rating is not a number'
            when not abs(rating_number) < 1e15 then 'the rating is NaN, infinite or vast'
            when has_time and plain_time is null and written is null then 'no time'
            when has_time and rated_at is null then 'the time is not a date'
            when rated_at not between '1000-01-01' and '9999-12-31' then 'the time is not a date'
        end as reason
    from timed
)

select
    file_idx,
    line,
    is_test,
    coalesce(plain_user, id_number(user_text)) as user_number,
    user_text,
    coalesce(plain_item, id_number(item_text)) as item_number,
    item_text,
    rating_number as rating,
    rated_at,
    reason,
    case
        when slashed is null then null
        when if_day_first = if_month_first then 'alike'
        when if_day_first != if_month_first then 'either'
        when if_day_first is not null then 'day-first'
        when if_month_first is not null then 'month-first'
    end as date_fits,
    case
        when reason is not null
            then left(coalesce(text, concat_ws(',', judged.user, item, judged.rating, time)), 1000)
        when slashed is not null then written
    end as quoted
from judged;

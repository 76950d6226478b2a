-- One row per row of the block `cells`: its values, or the reason why it has none.
-- Each step first tries the plain case, so that clean rows never reach the costly ones.
create or replace temp table parsed_rows as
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
        case when plain_user is null then cell_text(plain.user) end as user_text,
        case when plain_item is null then cell_text(plain.item) end as item_text,
        case
            when plain_rating is not null then plain_rating
            -- 1,250 may be a thousand and more.
            when regexp_full_match(trim(rating), '-?[1-9]\d{0,2},\d{3}') then null
            else try_cast(replace(trim(rating), ',', '.') as double)
        end as rating_number,
        coalesce(plain_time, try_cast(replace(trim(plain.time), ',', '.') as double)) as ticks,
        case when ticks is null then cell_text(plain.time) end as written
    from plain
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
    from tidied
),

timed as (
    select
        *,
        case
            when ticks is not null then counted_time(ticks, $time_unit)
            when slashed is null then written_time(written)
            when $is_month_first then if_month_first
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
            when $has_ratings and not coalesce(abs(rating_number) < 1e15, false)
                then
                    case
                        when cell_text(rating) is null then 'no rating'
                        when regexp_full_match(trim(rating), '-?\d+,\d{3}')
                            then 'the comma in the rating may mark decimals or thousands'
                        else 'the rating is not a number'
                    end
            when has_time and not coalesce(rated_at between '0001-01-01' and '9999-12-31', false)
                then if(coalesce(written, ticks::varchar) is null, 'no time', 'the time is not a date')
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

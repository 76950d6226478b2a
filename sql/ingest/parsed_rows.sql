-- One row per row of `odd_cells`: its values, or the reason why it has none.
-- Each step passes on only the cells that it could not read, so few reach the costly ones.
with plain as (
    select
        *,
        id_number(user_cell) as plain_user,
        id_number(item_cell) as plain_item,
        try_cast(rating_cell as double) as plain_rating,
        try_cast(time_cell as double) as plain_time
    from odd_cells
),

tidied as (
    select
        *,
        cell_text(case when plain_user is null then user_cell end) as user_text,
        cell_text(case when plain_item is null then item_cell end) as item_text,
        cell_text(case when plain_rating is null then rating_cell end) as rating_text,
        cell_text(case when plain_time is null then time_cell end) as written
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

-- A time that is neither a number nor ISO 8601 is a date, and perhaps a clock time after it.
parted as (
    select
        *,
        regexp_matches(written, '^\d{4}[-/]\d') and written not ilike '%m' as is_iso,
        case when ticks is null and not is_iso then written end as local_text
    from numbered
),

clocked as (
    select
        *,
        rtrim(regexp_replace(local_text, '\d\d?:\d\d.*', ''), ', ') as date_text,
        time_of_day(replace(regexp_extract(local_text, '\d\d?:\d\d.*'), ' GMT', '')) as clock,
        case
            when regexp_full_match(date_text, '\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?')
                then string_split(translate(date_text, '-.', '//'), '/')
        end as slashed
    from parted
),

dated as (
    select
        *,
        numbered_date(slashed[3], slashed[2], slashed[1]) as if_day_first,
        numbered_date(slashed[3], slashed[1], slashed[2]) as if_month_first
    from clocked
),

timed as (
    select
        *,
        case
            when ticks is not null then counted_time(ticks, $time_unit)
            when is_iso then iso_time(written)
            when slashed is null then spelt_date(date_text) + clock
            when $date_order = 'month-first' then if_month_first + clock
            else if_day_first + clock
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
            when not is_rating(rating_number) then 'the rating is NaN, infinite or vast'
            when has_time and plain_time is null and written is null then 'no time'
            when has_time and is_moment(rated_at) is not true then 'the time is not a date'
        end as reason
    from timed
)

select
    file_idx,
    line,
    is_test,
    user_text,
    item_text,
    rating_number as rating,
    rated_at,
    reason,
    coalesce(plain_user, id_number(user_text)) as user_number,
    coalesce(plain_item, id_number(item_text)) as item_number,
    case
        when slashed is null then null
        when if_day_first = if_month_first then 'alike'
        when if_day_first != if_month_first then 'either'
        when if_day_first is not null then 'day-first'
        when if_month_first is not null then 'month-first'
    end as date_fits,
    case
        when reason is not null
            then quoted_row(text, concat_ws(',', user_cell, item_cell, rating_cell, time_cell))
        when slashed is not null then written
    end as quoted
from judged;

-- Every spelling of a time, as a timestamp in UTC, or null if it is not one.

-- A count since 1970, whose size gives its unit for any moment after 1973; or a date as a number.
create or replace temp macro counted_time(ticks, unit) as
case
    when unit = 'yyyymmdd' and ticks between 1e7 and 1e12  -- perhaps with the hour and the minute
        then try_strptime(rpad(cast(try_cast(ticks as bigint) as varchar), 12, '0'), '%Y%m%d%H%M')
    when unit = 'auto' and ticks between 1.97e13 and 2.1e13
        then try_strptime(cast(try_cast(ticks as bigint) as varchar), '%Y%m%d%H%M%S')
    when ticks is not null then make_timestamp(try_cast(greatest(-9e18, least(9e18, case
        -- Days since 30 December 1899, to the second.
        when unit = 'spreadsheet' and ticks < 1e5 then round((ticks - 25569) * 86400) * 1e6
        when unit = 'microseconds' then ticks
        when unit = 'milliseconds' then ticks * 1e3
        when unit = 'seconds' or abs(ticks) < 1e11 then ticks * 1e6
        when abs(ticks) < 1e14 then ticks * 1e3
        when abs(ticks) < 1e17 then ticks
        else ticks / 1e3
    end)) as bigint))
end;

-- 2024-01-31 10:00, with or without a zone. Only real offsets take the slow cast that knows zones.
create or replace temp macro iso_time(written) as
case
    when regexp_full_match(written, '[-/\d]+([ T][\d:.]+(Z|\+00(:00)?| UTC)?)?')
        then try_cast(written as timestamp)
    else make_timestamp(epoch_us(try_cast(
        regexp_replace(written, '(:\d\d) ?([-+]\d\d):?(\d\d)$', '\1\2:\3') as timestamptz
    )))
end;

-- 14:30 or 2:30:00 PM; no text is midnight.
create or replace temp macro time_of_day(clock) as
case
    when clock = '' then time '00:00'
    when regexp_full_match(clock, '[\d:.]+') then try_cast(clock as time)
    when clock like '%:%:%' then cast(try_strptime(clock, '%I:%M:%S %p') as time)
    else cast(try_strptime(clock, '%I:%M %p') as time)
end;

-- 31 Jan 2024, January 31, 2024 and the like.
create or replace temp macro spelt_date(written) as
cast(try_strptime(regexp_replace(written, '[-/, ]+', ' ', 'g'), [
    '%d %b %y', '%d %b %Y', '%b %d %Y', '%d %B %Y', '%B %d %Y', '%Y %m %d', '%a %d %b %Y'
]) as date);

-- A date from its parts as text. The years 69 to 99 are those of the last century.
create or replace temp macro numbered_date(yyyy, mm, dd) as
case
    when try_cast(mm as integer) <= 12
        then try_cast(concat(
            case when len(yyyy) = 2 then if(yyyy < '69', '20', '19') end, yyyy, '-', mm, '-', dd
        ) as date)
end;

-- A time that is neither a number nor ISO 8601 is a date, and perhaps a clock time after it.
create or replace temp macro is_iso_time(written) as
regexp_matches(written, '^\d{4}[-/]\d') and written not ilike '%m';

create or replace temp macro date_text(written) as
rtrim(regexp_replace(written, '\d\d?:\d\d.*', ''), ', ');

create or replace temp macro clock_time(written) as
time_of_day(replace(regexp_extract(written, '\d\d?:\d\d.*'), ' GMT', ''));

-- The three parts of a date such as 01/02/2024, and the two dates that they may be.
create or replace temp macro date_numbers(written) as
case
    when regexp_full_match(written, '\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?')
        then string_split(translate(written, '-.', '//'), '/')
end;

create or replace temp macro day_first(parts) as numbered_date(parts[3], parts[2], parts[1]);

create or replace temp macro month_first(parts) as numbered_date(parts[3], parts[1], parts[2]);

create or replace temp macro is_moment(moment) as moment between '1000-01-01' and '9999-12-31';

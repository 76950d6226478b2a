-- Every spelling of a time, as a timestamp in UTC, or null if it is not one.

-- A count since 1970, whose size gives its unit for any moment after 1973; or a date as a number.
create or replace temp macro counted_time(ticks, unit) as
case
    when unit = 'yyyymmdd' and ticks between 1e7 and 1e8
        then try_strptime(cast(try_cast(ticks as bigint) as varchar), '%Y%m%d')
    when unit = 'auto' and ticks between 1.97e13 and 2.1e13
        then try_strptime(cast(try_cast(ticks as bigint) as varchar), '%Y%m%d%H%M%S')
    else make_timestamp(try_cast(greatest(-9e18, least(9e18, case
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

-- 2024-01-31 10:00, with or without a zone; or a date with its month's name.
create or replace temp macro written_time(written) as
case
    when regexp_full_match(written, '\d{4}[-/]\d\d?[-/]\d\d?([ T][\d:.]+Z?)?')
        then try_cast(written as timestamp)
    when regexp_matches(written, '^\d{4}[-/]\d.*[AaPp][Mm]$')
        then try_strptime(replace(written, '/', '-'), ['%Y-%m-%d %I:%M %p', '%Y-%m-%d %I:%M:%S %p'])
    when regexp_matches(written, '^\d{4}[-/]\d')
        then make_timestamp(epoch_us(try_cast(
            regexp_replace(written, '(:\d\d) ?([-+]\d\d):?(\d\d)$', '\1\2:\3') as timestamptz
        )))
    else try_strptime(regexp_replace(written, '[-, ]+', ' ', 'g'), [
        '%d %b %y', '%d %b %Y', '%d %b %Y %H:%M', '%d %b %Y %H:%M:%S',
        '%d %B %Y', '%d %B %Y %H:%M', '%d %B %Y %H:%M:%S',
        '%b %d %Y', '%b %d %Y %H:%M', '%b %d %Y %H:%M:%S', '%b %d %Y %I:%M %p',
        '%B %d %Y', '%B %d %Y %H:%M', '%B %d %Y %H:%M:%S', '%B %d %Y %I:%M %p',
        '%a %d %b %Y %H:%M:%S GMT'
    ])
end;

-- 31/01/2024 or 31/01/24, day first, with or without a time of day.
create or replace temp macro slashed_time(slashed) as
try_strptime(slashed, [
    '%d/%m/%y', '%d/%m/%y %H:%M', '%d/%m/%y %H:%M:%S',
    '%d/%m/%y %I:%M %p', '%d/%m/%y %I:%M:%S %p',
    '%d/%m/%Y', '%d/%m/%Y %H:%M', '%d/%m/%Y %H:%M:%S', '%d/%m/%Y %H:%M:%S.%f',
    '%d/%m/%Y %I:%M %p', '%d/%m/%Y %I:%M:%S %p'
]);

-- What the text of a cell means, in ratings files and items files alike.

-- A cell without padding, or null if it is empty or is how an export writes a gap.
create or replace temp macro cell_text(cell) as
case
    when trim(cell) not in ('', '\N', '#N/A', '#REF!', '#VALUE!', '#NAME?') then trim(cell)
end;

-- The number that an id spells, if writing that number gives the same id back: 7, but not 007.
create or replace temp macro id_number(id) as
case when cast(try_cast(id as bigint) as varchar) = id then try_cast(id as bigint) end;

-- A row of nothing but separators is blank, not bad.
create or replace temp macro is_blank(line) as regexp_full_match(line, '[\s\pZ,;:|"\x1a]*');

-- A row as `rejected_rows` shows it. Parquet has no text, so there its cells stand in.
create or replace temp macro quoted_row(line, cells) as left(coalesce(line, cells), 1000);

-- Models square ratings in single precision. NaN fails this too.
create or replace temp macro is_rating(rating) as abs(rating) < 1e15;

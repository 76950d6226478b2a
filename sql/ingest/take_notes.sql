-- Keep what must outlast the batch `parsed_rows`, apart from its accepted rows.
insert into rejected_rows
select
    source_files.file_name,
    parsed_rows.line,
    parsed_rows.quoted,
    parsed_rows.reason
from parsed_rows
inner join source_files on parsed_rows.file_idx = source_files.file_idx
where parsed_rows.reason is not null and not is_blank(parsed_rows.quoted)
order by parsed_rows.file_idx, parsed_rows.line;

insert into accepted_counts
select
    file_idx,
    count(*) as accepted
from parsed_rows
where reason is null
group by file_idx;

insert into date_examples
select
    date_fits,
    file_idx,
    min(line) as first_line,
    arg_min(quoted, line) as written
from parsed_rows
where date_fits is not null
group by date_fits, file_idx;

insert into first_text_ids
with text_ids as (
    select
        'user_id' as id_column,
        file_idx,
        line,
        user_text as id
    from parsed_rows
    where user_number is null and reason is null
    union all
    select
        'item_id' as id_column,
        file_idx,
        line,
        item_text as id
    from parsed_rows
    where item_number is null and reason is null
)

select distinct on (text_ids.id_column)
    text_ids.id_column,
    source_files.file_name,
    text_ids.line,
    text_ids.id
from text_ids
inner join source_files on text_ids.file_idx = source_files.file_idx
anti join first_text_ids on text_ids.id_column = first_text_ids.id_column
order by text_ids.id_column desc, text_ids.file_idx asc, text_ids.line asc;

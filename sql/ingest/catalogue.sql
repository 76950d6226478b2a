-- One row per item of `item_cells`; of two rows for an item, the later wins.
-- An id that is text cannot be one of the ratings' whole numbers, and does not change their type.
create or replace temp table judged_items as
select
    line,
    cell_text(item) as id,
    nullif(nfc_normalize(trim(title)), '') as title,
    nullif(nullif(trim(genres), ''), '(no genres listed)') as genres,
    quoted_row(text, concat_ws(',', item, title)) as quoted,
    case
        when fault is not null then fault
        when id is null then 'no item id'
        when id_number(id) is null and not $are_ids_text
            then 'the item id is text, but those in the ratings are whole numbers'
    end as reason
from item_cells;

insert into catalogue
select distinct on (id)
    id,
    title,
    genres
from judged_items
where reason is null
order by id asc, line desc;

insert into rejected_rows
select
    $file as file_name,
    line,
    quoted,
    reason
from judged_items
where reason is not null and not is_blank(quoted)
order by line;

drop table judged_items;

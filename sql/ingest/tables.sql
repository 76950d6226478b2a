-- One row per accepted row of the source, repeats included. Times are in UTC.
-- An id column becomes varchar when the first id that is not a plain whole number arrives.
create or replace table events (
    user_id bigint, item_id bigint, rating double, rated_at timestamp, is_test boolean
);

-- One row per item of the items file.
create or replace table catalogue (item_id bigint, title varchar, genres varchar);

-- One row per row that could not be used.
create or replace table rejected_rows (file varchar, line bigint, text varchar, reason varchar);

-- One row per id column that is text: the first row that made it so.
create or replace table first_text_ids (id_column varchar, file varchar, line bigint, id varchar);

-- The rest lasts only while the source is read.
create or replace temp table source_files as
select
    unnest(cast($names as varchar[])) as file_name,
    unnest(range(len($names))) as file_idx;

create or replace temp table accepted_counts (file_idx integer, accepted bigint);

create or replace temp table date_examples (
    fits varchar, file_idx integer, first_line bigint, written varchar
);

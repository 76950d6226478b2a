-- Nearly every row of most sources is just numbers, and needs no tidying. Accept those rows of the
-- batch `cells` here, at a third of the cost; `parsed_rows.sql` would give the same for them.
create or replace temp table plain_rows as
with numbers as (
    select
        row_idx,
        file_idx,
        is_test,
        has_rating,
        has_time,
        fault,
        id_number(user_cell) as user_id,
        id_number(item_cell) as item_id,
        try_cast(rating_cell as double) as rating,
        counted_time(try_cast(time_cell as double), $time_unit) as rated_at
    from cells
)

select
    * exclude (has_rating, has_time, fault),
    fault is null
    and user_id is not null
    and item_id is not null
    and coalesce(is_rating(rating), not has_rating)
    and coalesce(is_moment(rated_at), not has_time) as is_plain
from numbers;

insert into events
select
    user_id,
    item_id,
    rating,
    rated_at,
    is_test
from plain_rows
where is_plain;

insert into accepted_counts
select
    file_idx,
    count(*) as accepted
from plain_rows
where is_plain
group by file_idx;

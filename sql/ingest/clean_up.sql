-- Leave only the four tables that a night reads.
drop table if exists plain_rows;
drop table source_files;
drop table accepted_counts;
drop table date_examples;
drop macro cell_text;
drop macro id_number;
drop macro counted_time;
drop macro iso_time;
drop macro time_of_day;
drop macro spelt_date;
drop macro numbered_date;
drop macro is_blank;
drop macro quoted_row;
drop macro is_rating;
drop macro is_moment;

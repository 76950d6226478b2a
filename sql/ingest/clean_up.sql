-- Leave only the four tables that a night reads.
drop table source_files;
drop table accepted_counts;
drop table date_examples;
drop macro cell_text;
drop macro id_number;
drop macro counted_time;
drop macro written_time;
drop macro slashed_time;
drop macro is_blank;

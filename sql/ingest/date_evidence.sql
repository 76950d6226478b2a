-- One row per order of day and month that some date fits, with the first such date.
select distinct on (date_examples.fits)
    date_examples.fits,
    source_files.file_name,
    date_examples.first_line,
    date_examples.written
from date_examples
inner join source_files on date_examples.file_idx = source_files.file_idx
order by date_examples.fits, date_examples.file_idx, date_examples.first_line;

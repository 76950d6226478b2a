-- One row per file with accepted rows.
select
    source_files.file_name,
    cast(sum(accepted_counts.accepted) as bigint) as accepted
from accepted_counts
inner join source_files on accepted_counts.file_idx = source_files.file_idx
group by source_files.file_name;

-- One row for each of the commonest reasons to reject a line, with its first such line.
select
    reason,
    count(*) as rejected,
    min(file) as first_file,
    arg_min(line, (file, line)) as first_line
from rejected_rows
group by reason
order by rejected desc, reason asc
limit $reasons;

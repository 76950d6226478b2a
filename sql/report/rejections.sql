-- One row for each of the commonest reasons to reject a line, with the first line that it befell.
select
    reason,
    count(*) as lines,
    min(file) as first_file,
    arg_min(line, (file, line)) as first_line
from rejected_rows
group by reason
order by lines desc, reason asc
limit $reasons;

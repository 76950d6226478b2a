-- One row, if any was rejected: the commonest reason, and the first row that has it.
select
    reason,
    count(*) over (partition by reason) as rejected,
    file,
    line,
    text
from rejected_rows
where list_contains($files, file)
order by rejected desc, file asc, line asc
limit 1;

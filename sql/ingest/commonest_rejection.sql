-- One row, if any was rejected: the commonest reason, and the first row that has it.
select
    reason,
    file,
    line,
    text,
    count(*) over (partition by reason) as rejected
from rejected_rows
where list_contains($files, file)
order by rejected desc, file asc, line asc
limit 1;

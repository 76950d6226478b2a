-- One row per line of `json_lines`: the wanted values as text, or null if it is not JSON.
select try(json_extract_string(text, cast($pointers as varchar[]))) as cells
from json_lines
order by line;

-- One row: a hash of the events on each side of a window's cutoff.
-- A sum of hashes does not depend on the order of the rows.
with hashed as (
    select
        position <= $train_until as is_training,
        hash(hash(user_id, item_id, rating, kind, event_at, event_day)) as event_hash
    from timeline
    where position <= $test_until
)

select concat(sum(event_hash) filter (where is_training), '/', sum(event_hash)) as digest
from hashed;

"""How every task of ours is declared."""

from prefect import task
from prefect.cache_policies import NO_CACHE

# Tasks act through files, so a cached result would skip the work, and hashing inputs is waste.
uncached_task = task(cache_policy=NO_CACHE, persist_result=False)

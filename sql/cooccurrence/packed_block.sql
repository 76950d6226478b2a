-- The same rows as plain_block.sql, with one addition doing the work of several.
-- Each item of the block gets a counter of $bits bits, too wide to overflow, in one of 16 words.
with counters as not materialized (
    select
        item_idx,
        place,
        (place - $start) // $per_word + 1 as word,
        (place - $start) % $per_word * $bits as shift,
        cast(1 as bigint) << shift as one
    from counted_items
    where place >= $start and place < $stop
),

-- One row per user, with a 1 in the counter of each item that they rated.
user_words as (
    select
        counted_ratings.user_idx,
        bit_or(case when counters.word = 1 then counters.one else 0 end) as word_1,
        bit_or(case when counters.word = 2 then counters.one else 0 end) as word_2,
        bit_or(case when counters.word = 3 then counters.one else 0 end) as word_3,
        bit_or(case when counters.word = 4 then counters.one else 0 end) as word_4,
        bit_or(case when counters.word = 5 then counters.one else 0 end) as word_5,
        bit_or(case when counters.word = 6 then counters.one else 0 end) as word_6,
        bit_or(case when counters.word = 7 then counters.one else 0 end) as word_7,
        bit_or(case when counters.word = 8 then counters.one else 0 end) as word_8,
        bit_or(case when counters.word = 9 then counters.one else 0 end) as word_9,
        bit_or(case when counters.word = 10 then counters.one else 0 end) as word_10,
        bit_or(case when counters.word = 11 then counters.one else 0 end) as word_11,
        bit_or(case when counters.word = 12 then counters.one else 0 end) as word_12,
        bit_or(case when counters.word = 13 then counters.one else 0 end) as word_13,
        bit_or(case when counters.word = 14 then counters.one else 0 end) as word_14,
        bit_or(case when counters.word = 15 then counters.one else 0 end) as word_15,
        bit_or(case when counters.word = 16 then counters.one else 0 end) as word_16
    from counted_ratings
    inner join counters on counted_ratings.place = counters.place
    group by counted_ratings.user_idx
),

-- One row per later item: summed over its users, each counter is a co-occurrence count.
item_words as (
    select
        counted_ratings.place,
        cast(sum(columns('word_')) as bigint)
    from counted_ratings
    inner join user_words on counted_ratings.user_idx = user_words.user_idx
    where counted_ratings.place > $start  -- noqa: RF02
    group by counted_ratings.place
),

words as (
    select
        counted_items.item_idx,
        counted_items.place,
        unnest(range(1, 17)) as word,
        unnest(list_value(*columns('word_'))) as counts
    from item_words
    inner join counted_items on item_words.place = counted_items.place
)

select
    least(counters.item_idx, words.item_idx) as item_idx,
    greatest(counters.item_idx, words.item_idx) as other_item_idx,
    cast((words.counts >> counters.shift) & $mask as integer) as users  -- noqa: RF02
from words
inner join counters on words.word = counters.word
where words.counts > 0 and words.place > counters.place and users > 0;

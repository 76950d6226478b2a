-- One row: how the previous lists fared against the goal events that came since, and how they
-- changed. An event counts only if that night's `repeats` let its item be listed.
with setting as (
    select old.repeats from previous.shelf_settings as old
    where old.shelf is null
),

changed_users as (
    select
        user_id,
        sum(hash(hash(item_id, goal_events, rated_at))) as digest
    from draft.ratings
    group by user_id
    except
    select
        user_id,
        sum(hash(hash(item_id, goal_events, rated_at))) as digest
    from previous.ratings
    group by user_id
),

facts as not materialized (
    select
        user_id,
        item_id,
        goal_events as new_goal_events
    from draft.ratings
    union all by name
    select
        user_id,
        item_id,
        goal_events as old_goal_events,
        rated_at as old_rated_at,
        is_negative as was_negative
    from previous.ratings
    union all by name
    select
        user_id,
        item_id,
        event_at as goal_at
    from events
    where
        (select setting.repeats from setting) != 'never'
        and list_contains($goal_kinds, coalesce(kind, ''))
),

-- Grouped, since joining the two nights runs out of memory at some 25 million pairs.
pairs as (
    select
        facts.user_id,
        facts.item_id,
        coalesce(max(facts.new_goal_events), 0) as new_goal_events,
        coalesce(max(facts.old_goal_events), 0) as old_goal_events,
        max(facts.old_rated_at) as old_rated_at,
        max(facts.was_negative) as was_negative,
        max(facts.goal_at) as goal_at
    from facts
    where facts.user_id in (select changed_users.user_id from changed_users)
    group by facts.user_id, facts.item_id
),

arrived as (
    select
        pairs.user_id,
        pairs.item_id
    from pairs
    cross join setting
    where
        pairs.was_negative is not true
        and case
            when pairs.old_goal_events = 0
                then pairs.new_goal_events > 0 and setting.repeats != 'only'
            -- Without times, only the count can show a repeat.
            when pairs.old_rated_at is null
                then pairs.new_goal_events > pairs.old_goal_events and setting.repeats != 'never'
            else pairs.goal_at > pairs.old_rated_at
        end
),

compared as (
    select
        user_id,
        item_id,
        true as is_event
    from arrived
    union all
    select
        user_id,
        item_id,
        false as is_event
    from draft.recommendations
),

matched as (
    select
        compared.user_id,
        compared.is_event,
        old.item_id is not null as was_listed
    from compared
    left join previous.recommendations as old
        on compared.user_id = old.user_id and compared.item_id = old.item_id
    where compared.user_id in (select served.user_id from previous.recommendations as served)
)

select
    count(distinct user_id) filter (where is_event) as active_users,
    count(distinct user_id) filter (where is_event and was_listed) as hit_users,
    avg(cast(not was_listed as integer)) filter (where not is_event) as changed_share
from matched;

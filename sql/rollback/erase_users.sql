-- Removes from the restored tables every user whom the newest night no longer has.
create temporary table erased as
select distinct old.user_id
from ratings as old
where cast(old.user_id as varchar) not in (select cast(new.user_id as varchar) from newest.ratings as new);

delete from ratings using erased where ratings.user_id = erased.user_id;
delete from recommendations using erased where recommendations.user_id = erased.user_id;
delete from model_recommendations using erased where model_recommendations.user_id = erased.user_id;
delete from user_biases using erased where user_biases.user_id = erased.user_id;
delete from user_factors using erased where user_factors.user_id = erased.user_id;
delete from similar_users using erased where similar_users.user_id = erased.user_id;
delete from similar_users using erased where similar_users.similar_user_id = erased.user_id;

-- A rejected line may name a user too, so only those still in the source are kept.
delete from rejected_rows
where text not in (select new.text from newest.rejected_rows as new);

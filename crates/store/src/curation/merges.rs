//! Leads from the IDs of merged CIs to those that took their place.

use foldhash::HashMap;
use itertools::Itertools;
use sea_orm::sea_query::{Expr, any};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};
use stratigraph_entity::{ci, merged_ci};
use stratigraph_model::{CiId, CiMerge, LayerKey, Time};
use stratigraph_plan::{Decisions, Moves};

use crate::{Reader, Result, Writer, time_of};

/// Bounds the search, should damaged data lead in a circle.
const MAX_CHAIN: usize = 100;

impl Reader {
    /// For each of `cis` that was ever created, the layer that did it.
    pub async fn creators(&self, cis: &[CiId]) -> Result<HashMap<CiId, LayerKey>> {
        if cis.is_empty() {
            return Ok(HashMap::default());
        }
        let rows = ci::Entity::find().filter(self.any_ci(ci::Column::Key, cis)).all(&self.txn).await?;
        Ok(rows.into_iter().map(|row| (CiId(row.key), row.layer)).collect())
    }

    /// For each of `cis` that was ever created, the ID that it has now.
    pub async fn current_ids(&self, cis: &[CiId]) -> Result<HashMap<CiId, CiId>> {
        self.ids_as_of(cis, None).await
    }

    /// For each of `cis` that was ever created, the ID that it had then, or has now.
    pub async fn ids_as_of(&self, cis: &[CiId], as_of: Option<Time>) -> Result<HashMap<CiId, CiId>> {
        let moment = as_of.map_or(i64::MAX, |time| time.timestamp_micros());
        let holds = |row: &merged_ci::Model| row.merged_at <= moment && row.undone_at.is_none_or(|end| end > moment);
        let mut current: HashMap<CiId, CiId> = self.creators(cis).await?.into_keys().map(|ci| (ci, ci)).collect();
        let mut open = current.keys().copied().collect_vec();
        for _ in 0..MAX_CHAIN {
            let merges = self.merges_of(&open).await?.into_iter().filter(holds);
            let moves: HashMap<CiId, CiId> = merges.map(|row| (CiId(row.from_ci), CiId(row.into_ci))).collect();
            if moves.is_empty() {
                break;
            }
            current.values_mut().for_each(|ci| *ci = *moves.get(ci).unwrap_or(ci));
            open = moves.into_values().collect();
        }
        Ok(current)
    }

    /// Those that were undone too.
    pub async fn all_merges(&self) -> Result<Vec<CiMerge>> {
        Ok(merged_ci::Entity::find().all(&self.txn).await?.into_iter().map(from_row).collect())
    }

    pub async fn decisions(&self) -> Result<Decisions> {
        use merged_ci::Column::{IsReconciled, UndoneAt};
        let by_hand = merged_ci::Entity::find().filter(any![IsReconciled.eq(false), UndoneAt.is_not_null()]);
        let mut merges = by_hand.all(&self.txn).await?.into_iter().map(from_row).collect_vec();
        let cis = merges.iter().flat_map(|merge| [merge.from, merge.into]).unique().collect_vec();
        let today = Moves(self.current_ids(&cis).await?.into_iter().collect());
        for merge in &mut merges {
            merge.from = today.destination(merge.from);
            merge.into = today.destination(merge.into);
        }
        Ok(Decisions::of(&merges))
    }

    /// Where those of the CIs lead that were merged after this time, and still are.
    pub async fn merged_after(&self, cis: &[CiId], time: Time) -> Result<Moves> {
        let holding = self.merges_of(cis).await?.into_iter().map(from_row).filter(|merge| merge.undone_at.is_none());
        let merged = holding.filter(|merge| merge.merged_at > time).map(|merge| merge.from).collect_vec();
        Ok(Moves(self.current_ids(&merged).await?.into_iter().collect()))
    }

    /// Those that the write of this time undid, and whose CIs have not been merged since.
    pub async fn merges_undone_at(&self, time: Time) -> Result<Vec<CiMerge>> {
        let select = merged_ci::Entity::find().filter(merged_ci::Column::UndoneAt.eq(time.timestamp_micros()));
        let mut undone = select.all(&self.txn).await?.into_iter().map(from_row).collect_vec();
        let cis = undone.iter().flat_map(|merge| [merge.from, merge.into]).collect_vec();
        let current = self.current_ids(&cis).await?;
        // Neither may lead to the other already, or the IDs would lead in a circle.
        undone.retain(|it| current.get(&it.from) == Some(&it.from) && current.get(&it.into) != Some(&it.from));
        Ok(undone)
    }

    /// The merge by which this ID now leads to another.
    pub async fn holding_merge(&self, from: CiId) -> Result<Option<CiMerge>> {
        Ok(self.merges_of(&[from]).await?.into_iter().rfind(|row| row.undone_at.is_none()).map(from_row))
    }

    /// The merges by which other IDs now lead straight to this one, oldest first.
    pub async fn merges_into(&self, ci: CiId) -> Result<Vec<CiMerge>> {
        use merged_ci::Column::{IntoCi, MergedAt, UndoneAt};
        let select = merged_ci::Entity::find().filter(IntoCi.eq(ci.0)).filter(UndoneAt.is_null());
        Ok(select.order_by_asc(MergedAt).all(&self.txn).await?.into_iter().map(from_row).collect())
    }

    /// The times that these CIs went into others, oldest first.
    async fn merges_of(&self, cis: &[CiId]) -> Result<Vec<merged_ci::Model>> {
        use merged_ci::Column::{FromCi, MergedAt};
        if cis.is_empty() {
            return Ok(Vec::new());
        }
        Ok(merged_ci::Entity::find().filter(self.any_ci(FromCi, cis)).order_by_asc(MergedAt).all(&self.txn).await?)
    }
}

impl Writer {
    pub async fn add_merge(&self, from: CiId, into: CiId, time: Time) -> Result<()> {
        self.insert([new_row(from, into, time)]).await
    }

    pub async fn add_reconciled_merges(&self, merges: &Moves, time: Time) -> Result<()> {
        let row =
            |(from, into): (&CiId, &CiId)| merged_ci::Model { is_reconciled: true, ..new_row(*from, *into, time) };
        self.insert(merges.0.iter().map(row).collect_vec()).await
    }

    /// Notes that `ci` has been taken out of another CI, by a split or an unmerge.
    pub async fn add_parting(&self, ci: CiId, out_of: CiId, time: Time) -> Result<()> {
        let holding = self.merges_of(&[ci]).await?.into_iter().rfind(|row| row.undone_at.is_none());
        let row = holding.unwrap_or_else(|| new_row(ci, out_of, time));
        self.upsert([merged_ci::Model { undone_at: Some(time.timestamp_micros()), ..row }]).await
    }

    /// Follows the revert of a write that was made at the time `undone`. The merges that it made no longer hold, and
    /// those that it undid hold again.
    pub async fn revert_merges(&self, undone: Time, time: Time) -> Result<()> {
        use merged_ci::Column::{MergedAt, UndoneAt};
        let made =
            merged_ci::Entity::update_many().filter(MergedAt.eq(undone.timestamp_micros())).filter(UndoneAt.is_null());
        made.col_expr(UndoneAt, Expr::value(time.timestamp_micros())).exec(&self.txn).await?;
        let again = self.merges_undone_at(undone).await?.into_iter().map(|merge| new_row(merge.from, merge.into, time));
        self.insert(again.collect_vec()).await
    }
}

fn new_row(from: CiId, into: CiId, time: Time) -> merged_ci::Model {
    let merged_at = time.timestamp_micros();
    merged_ci::Model { from_ci: from.0, merged_at, into_ci: into.0, undone_at: None, is_reconciled: false }
}

fn from_row(row: merged_ci::Model) -> CiMerge {
    CiMerge {
        from: CiId(row.from_ci),
        into: CiId(row.into_ci),
        merged_at: time_of(row.merged_at),
        undone_at: row.undone_at.map(time_of),
        is_reconciled: row.is_reconciled,
    }
}

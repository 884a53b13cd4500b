//! Leads from the IDs of merged CIs to those that took their place.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use sea_orm::{EntityTrait, QueryFilter};
use stratigraph_entity::{ci, merged_ci};

use super::{Reader, Writer};
use crate::model::{CiId, LayerKey, Result, View};

/// Merges that were undone and made anew the other way round could lead in a circle.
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
        let mut current: HashMap<CiId, CiId> = self.creators(cis).await?.into_keys().map(|ci| (ci, ci)).collect();
        let mut open = current.keys().copied().collect_vec();
        for _ in 0..MAX_CHAIN {
            let moves = self.moves(&open).await?;
            if moves.is_empty() {
                break;
            }
            current.values_mut().for_each(|ci| *ci = *moves.get(ci).unwrap_or(ci));
            open = moves.into_values().collect();
        }
        Ok(current)
    }

    /// A merged CI to which a revert has given something back is itself again.
    async fn moves(&self, cis: &[CiId]) -> Result<HashMap<CiId, CiId>> {
        if cis.is_empty() {
            return Ok(HashMap::default());
        }
        let rows = merged_ci::Entity::find().filter(self.any_ci(merged_ci::Column::Key, cis)).all(&self.txn).await?;
        let mut moves: HashMap<CiId, CiId> = rows.into_iter().map(|row| (CiId(row.key), CiId(row.into_ci))).collect();
        if !moves.is_empty() {
            let (view, merged) = (View::present(&self.layers().await?), moves.keys().copied().collect_vec());
            let living: HashSet<CiId> =
                self.members_among(&view, &merged).await?.into_iter().map(|(ci, _)| ci).collect();
            moves.retain(|ci, _| !living.contains(ci));
        }
        Ok(moves)
    }
}

impl Writer {
    pub async fn add_merge(&self, from: CiId, into: CiId) -> Result<()> {
        merged_ci::Entity::delete_by_id(into.0).exec(&self.txn).await?;
        self.upsert([merged_ci::Model { key: from.0, into_ci: into.0 }]).await
    }
}

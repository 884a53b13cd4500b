//! All that ever happened to one CI.

use std::collections::BTreeMap;

use itertools::Itertools;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use stratigraph_entity::history;

use super::Reader;
use super::edges::edge;
use super::views::unpack;
use crate::model::{CiId, Delta, LayerKey, RecordChange, Result, Revision, View};

impl Reader {
    /// What each revision of the view's layers did to the CI. The view is of the present.
    pub async fn ci_history(&self, view: &View, ci: CiId) -> Result<BTreeMap<(LayerKey, Revision), Delta>> {
        let mut deltas = BTreeMap::<_, Delta>::new();
        if view.layers.is_empty() {
            return Ok(deltas);
        }
        let mut rows = self.rows(view, &[ci]).await?;
        let steps = history::Entity::find()
            .filter(history::Column::Layer.is_in(view.keys()))
            .filter(history::Column::Ci.eq(ci.0));
        for step in steps.all(&self.txn).await?.into_iter().sorted_by_key(|step| -step.revision) {
            let row = rows.entry((step.layer, ci)).or_default();
            let after = std::mem::replace(row, row.undo(step.revision, &unpack(step.replaced)?)).record;
            let change = RecordChange { ci, before: row.record.clone(), after };
            deltas.entry((step.layer, step.revision)).or_default().records.push(change);
        }

        let layers = view.keys().join(", ");
        let ends = ["from_ci = $1", "to_ci = $1 AND from_ci <> $1"];
        let selects = [("relation", "0"), ("past_relation", "removed")].into_iter().cartesian_product(ends).map(|((table, removed), end)| {
            format!("SELECT layer, added, {removed}, from_ci, predicate, to_ci FROM {table} WHERE layer IN ({layers}) AND {end}")
        });
        let sql = selects.collect_vec().join(" UNION ALL ");
        for row in self.query(&sql, [ci.0.into()]).await? {
            let (layer, added, removed, from, predicate, to) = row.try_get_many_by_index()?;
            let edge = edge(from, predicate, to);
            if removed > 0 {
                deltas.entry((layer, removed)).or_default().removed.push(edge.clone());
            }
            deltas.entry((layer, added)).or_default().added.push(edge);
        }
        for delta in deltas.values_mut() {
            delta.added.sort_unstable();
            delta.removed.sort_unstable();
        }
        Ok(deltas)
    }
}

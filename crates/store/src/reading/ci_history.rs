//! All that ever happened to one CI.

use std::collections::BTreeMap;

use itertools::Itertools;
use stratigraph_entity::{PackedAttributes, history};
use stratigraph_model::{CiId, Delta, LayerKey, RecordChange, Revision, View};

use super::edges::edge;
use super::views::unpack;
use crate::{Reader, Result};

/// Each may hold a large value.
const STEPS_AT_A_TIME: usize = 64;

impl Reader {
    /// The revisions of the view's layers that changed the CI's attributes. For each layer, the latest is first.
    pub async fn revisions_of_ci(&self, view: &View, ci: CiId) -> Result<Vec<(LayerKey, Revision)>> {
        // SQLite would rather read a layer's whole history in the order of its primary key.
        let index = if self.is_postgres() { "" } else { "INDEXED BY history_by_ci" };
        let (function, layers) = self.key_list(view.keys().map(i64::from));
        let sql = format!(
            "SELECT layer, revision FROM {function}($1) AS value CROSS JOIN history {index} WHERE layer = value.value AND ci = $2"
        );
        let rows = self.query(&sql, [layers, ci.0.into()]).await?;
        let revisions: Vec<(LayerKey, Revision)> = rows.iter().map(|row| row.try_get_many_by_index()).try_collect()?;
        Ok(revisions.into_iter().sorted_unstable().rev().collect())
    }

    /// Shows what each of [`Self::revisions_of_ci`] did to the CI's record. The view is of the present.
    pub async fn for_each_record_change(
        &self,
        view: &View,
        ci: CiId,
        revisions: &[(LayerKey, Revision)],
        mut visit: impl FnMut((LayerKey, Revision), RecordChange),
    ) -> Result<()> {
        use history::Column::{Layer, Replaced, Revision as Number};
        let mut rows = self.rows(view, &[ci]).await?;
        for some in revisions.chunks(STEPS_AT_A_TIME) {
            let keys =
                some.iter().map(|(layer, revision)| [(*layer).into(), (*revision).into(), ci.0.into()]).collect_vec();
            let steps = self.select::<history::Entity, 3>(keys, &[Layer, Number, Replaced]).await?;
            let mut steps: Vec<(LayerKey, Revision, PackedAttributes)> =
                steps.iter().map(|step| step.try_get_many_by_index()).try_collect()?;
            steps.sort_by_key(|(_, revision, _)| -revision);
            for (layer, revision, replaced) in steps {
                let row = rows.entry((layer, ci)).or_default();
                let after = std::mem::replace(row, row.undo(revision, &unpack(replaced)?)).record;
                visit((layer, revision), RecordChange { ci, before: row.record.clone(), after });
            }
        }
        Ok(())
    }

    /// What each revision of the view's layers did to the CI's relations.
    pub async fn edge_history(&self, view: &View, ci: CiId) -> Result<BTreeMap<(LayerKey, Revision), Delta>> {
        let mut deltas = BTreeMap::<_, Delta>::new();
        if view.layers.is_empty() {
            return Ok(deltas);
        }
        let layers = view.keys().join(", ");
        let mut selects = Vec::new();
        for (table, removed) in [("relation", "0"), ("past_relation", "removed")] {
            for end in ["from_ci = $1", "to_ci = $1 AND from_ci <> $1"] {
                let columns = format!("layer, added, {removed}, from_ci, predicate, to_ci");
                selects.push(format!("SELECT {columns} FROM {table} WHERE layer IN ({layers}) AND {end}"));
            }
        }
        for row in self.query(&selects.join(" UNION ALL "), [ci.0.into()]).await? {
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

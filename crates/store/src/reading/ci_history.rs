//! All that ever happened to one CI.

use std::collections::BTreeMap;

use itertools::Itertools;
use stratigraph_entity::{PackedAttributes, history};
use stratigraph_model::{CiId, Delta, Edges, LayerKey, RecordChange, Revision, View};

use super::views::unpack;
use crate::edge_rows::{EdgeReader, EdgeVersion, OPEN_END, select_versions};
use crate::{Reader, Result};

/// Each may hold a large value.
const STEPS_AT_A_TIME: usize = 64;

impl Reader {
    /// The revisions of the view's layers that changed the CI's attributes. For each layer, the latest is first.
    pub async fn revisions_of_ci(&self, view: &View, ci: CiId) -> Result<Vec<(LayerKey, Revision)>> {
        let index = self.indexed_by("history_by_ci");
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
                visit((layer, revision), RecordChange { subject: ci, before: row.record.clone(), after });
            }
        }
        Ok(())
    }

    /// What each revision of the view's layers did to the CI's relations.
    pub async fn edge_history(&self, view: &View, ci: CiId) -> Result<BTreeMap<(LayerKey, Revision), Delta>> {
        if view.layers.is_empty() {
            return Ok(BTreeMap::new());
        }
        let layers = view.keys().join(", ");
        let at_each_end = ["from_ci = $1", "to_ci = $1 AND from_ci <> $1"].map(|end| {
            let condition = format!("layer IN ({layers}) AND {end}");
            select_versions(&condition, &condition)
        });
        let mut reader = EdgeReader::default();
        // For each revision, the relations that it replaced and those that it wrote.
        let mut sides = BTreeMap::<_, (Edges, Edges)>::new();
        for row in self.query(&at_each_end.join(" UNION ALL "), [ci.0.into()]).await? {
            let (layer, EdgeVersion { edge, record, lifetime }) = reader.version(&row)?;
            if lifetime.end != OPEN_END {
                sides.entry((layer, lifetime.end)).or_default().0.insert(edge.clone(), record.clone());
            }
            sides.entry((layer, lifetime.start)).or_default().1.insert(edge, record);
        }
        let delta = |(old, new): (Edges, Edges)| Delta { edges: RecordChange::between(&old, &new), ..Delta::default() };
        Ok(sides.into_iter().map(|(revision, sides)| (revision, delta(sides))).collect())
    }
}

//! The CIs that a layer has removed, and still remembers.

use chrono::{TimeDelta, Utc};
use foldhash::HashMap;
use itertools::Itertools;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use stratigraph_entity::{history, past_relation};
use stratigraph_model::{CiId, Content, Edge, Edges, Layer, LayerKey, Revision};

use crate::edge_rows::EdgeReader;
use crate::reading::views::unpack;
use crate::{Reader, Result};

/// A record that has moved must not come back to the CI that it left, even if it was once removed from there.
const WAS_NOT_MOVED: &str = "NOT EXISTS (SELECT 1 FROM record_move WHERE record_move.layer = history.layer
    AND record_move.revision >= history.revision AND record_move.from_ci = history.ci)";

impl Reader {
    /// Their last attributes and relations, under the IDs that they have now.
    pub(super) async fn remembered(&self, layer: &Layer, days: u16) -> Result<Content> {
        let mut content = Content::default();
        if days == 0 {
            return Ok(content);
        }
        let since = Utc::now() - TimeDelta::days(days.into());
        let Some(first) = self.revisions_after(since).await?.remove(&layer.key) else { return Ok(content) };

        use history::Column::{Emptied, Layer, Revision as Number};
        let select =
            history::Entity::find().filter(Expr::col(Emptied)).filter(Layer.eq(layer.key)).filter(Number.gte(first));
        let mut steps = select.filter(Expr::cust(WAS_NOT_MOVED)).all(&self.txn).await?;
        let mut stored = Content::default();
        self.load_records(layer, steps.iter().map(|step| CiId(step.ci)), &mut stored).await?;
        steps.retain(|step| !stored.records.contains_key(&CiId(step.ci)));
        steps.sort_by_key(|step| step.revision);
        let removed_at: HashMap<CiId, Revision> = steps.iter().map(|step| (CiId(step.ci), step.revision)).collect();
        let edges = self.last_edges(layer.key, &removed_at).await?;

        let cis =
            removed_at.into_keys().chain(edges.keys().flat_map(|edge| [edge.from, edge.to])).unique().collect_vec();
        let current = self.current_ids(&cis).await?;
        let now = |ci: CiId| current.get(&ci).copied().unwrap_or(ci);
        let successors = current.iter().filter(|(old, new)| old != new).map(|(_, new)| *new);
        self.load_records(layer, successors, &mut stored).await?;
        for step in steps.into_iter().filter(|step| !stored.records.contains_key(&now(CiId(step.ci)))) {
            content.records.insert(now(CiId(step.ci)), unpack(step.replaced)?.record);
        }
        let moved = |edge: Edge| Edge { from: now(edge.from), to: now(edge.to), ..edge };
        content.edges.extend(edges.into_iter().map(|(edge, record)| (moved(edge), record)));
        Ok(content)
    }

    /// The relations that went with each CI, or after it.
    async fn last_edges(&self, layer: LayerKey, removed_at: &HashMap<CiId, Revision>) -> Result<Edges> {
        use past_relation::Column::{FromCi, Layer, ToCi};
        let cis = removed_at.keys().copied().collect_vec();
        let mut reader = EdgeReader::default();
        let mut edges = Edges::default();
        for end in [FromCi, ToCi].into_iter().take(if cis.is_empty() { 0 } else { 2 }) {
            let select = past_relation::Entity::find().filter(Layer.eq(layer)).filter(self.any_ci(end, &cis));
            let rows = select.all(&self.txn).await?.into_iter();
            let is_last = |ci: i64, removed: Revision| removed_at.get(&CiId(ci)).is_some_and(|at| removed >= *at);
            let rows = rows.filter(|row| is_last(row.from_ci, row.removed) || is_last(row.to_ci, row.removed));
            for row in rows {
                edges.insert(reader.edge_of(row.from_ci, &row.name, row.to_ci), reader.record(row.packed)?);
            }
        }
        Ok(edges)
    }
}

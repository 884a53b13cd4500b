//! The CIs that a layer has removed, and still remembers.

use chrono::{TimeDelta, Utc};
use foldhash::HashMap;
use itertools::Itertools;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, FromQueryResult, QueryFilter, QuerySelect, Select};
use stratigraph_entity::{history, merged_ci, past_lookup, past_relation};
use stratigraph_model::{Candidate, CiId, Content, Edge, Edges, Layer, LayerKey, Revision};
use stratigraph_plan::Reach;

use super::lookup::hash;
use crate::edge_rows::EdgeReader;
use crate::reading::views::unpack;
use crate::{Reader, Result};

/// A record that has moved must not come back to the CI that it left, even if it was once removed from there.
const WAS_NOT_MOVED: &str = "NOT EXISTS (SELECT 1 FROM record_move WHERE record_move.layer = history.layer
    AND record_move.revision >= history.revision AND record_move.from_ci = history.ci)";

/// The steps of the history in which a CI left the layer.
pub fn removals(layer: LayerKey) -> Select<history::Entity> {
    history::Entity::find().filter(Expr::col(history::Column::Emptied)).filter(history::Column::Layer.eq(layer))
}

impl Reader {
    /// At least those that the candidates can find, with their last attributes and relations, and under the IDs that
    /// they have now.
    pub(super) async fn remembered(&self, layer: &Layer, days: u16, candidates: &[Candidate]) -> Result<Content> {
        let mut content = Content::default();
        if days == 0 {
            return Ok(content);
        }
        let since = Utc::now() - TimeDelta::days(days.into());
        let Some(first) = self.revisions_after(since).await?.remove(&layer.key) else { return Ok(content) };

        let recent = removals(layer.key).filter(history::Column::Revision.gte(first));
        // One removal for each candidate is read as quickly as it is looked up.
        let beyond_that = recent.clone().offset(candidates.len() as u64).one(&self.txn).await?;
        let mut steps = match beyond_that {
            Some(_) if let Some(found) = self.look_up_removals(layer, first, candidates).await? => found,
            _ => recent.filter(Expr::cust(WAS_NOT_MOVED)).all(&self.txn).await?,
        };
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

    /// The removals from the revision `first` on of the CIs that had the candidates' values. `None` if only a scan can tell.
    async fn look_up_removals(
        &self,
        layer: &Layer,
        first: Revision,
        candidates: &[Candidate],
    ) -> Result<Option<Vec<history::Model>>> {
        if !layer.has_past_lookups {
            return Ok(None);
        }
        let reach = Reach::by_values_alone(candidates);
        let probes = reach.probes().into_iter().filter(|(name, _)| layer.indexed_names.contains(*name));
        let counts = self
            .count_hits_in("past_lookup", &[layer.key], probes.map(|(name, item)| hash(name, item)).collect())
            .await?;
        let Some(chosen) = reach.choose(&|(name, item)| counts.get(&hash(name, item)).copied()) else {
            return Ok(None);
        };

        use past_lookup::Column::{Ci, Hash, Layer, Removed};
        let is_chosen = self.any_of(Hash, chosen.into_iter().map(|(name, item)| hash(name, item)).unique());
        let hits = past_lookup::Entity::find().select_only().column(Ci).filter(Layer.eq(layer.key));
        let hits = hits.filter(is_chosen).filter(Removed.gte(first)).into_tuple::<i64>().all(&self.txn).await?;

        // The CIs that were merged into one count as the last of them to leave, which need not be among the hits.
        if self.has_any_merge(&hits).await? {
            return Ok(None);
        }

        // A CI counts as it was when it last left, whether or not it had the value then.
        let index = self.indexed_by("history_by_ci");
        let (function, hits) = self.key_list(hits.into_iter().unique());
        let sql = format!(
            "SELECT history.* FROM {function}($1) AS value CROSS JOIN history {index}
             WHERE layer = $2 AND ci = value.value AND revision >= $3 AND emptied AND {WAS_NOT_MOVED}"
        );
        let rows = self.query(&sql, [hits, layer.key.into(), first.into()]).await?;
        Ok(Some(rows.iter().map(|row| history::Model::from_query_result(row, "")).try_collect()?))
    }

    async fn has_any_merge(&self, cis: &[i64]) -> Result<bool> {
        for end in [merged_ci::Column::FromCi, merged_ci::Column::IntoCi] {
            if merged_ci::Entity::find().filter(self.any_of(end, cis.iter().copied())).one(&self.txn).await?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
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

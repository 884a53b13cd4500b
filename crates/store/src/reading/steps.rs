//! What differs between two revisions of a layer, so that one in memory can be made into the other.

use foldhash::HashMap;
use futures_util::TryStreamExt;
use itertools::Itertools;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QuerySelect, Select, Statement, StreamTrait};
use stratigraph_entity::{changeset, history};
use stratigraph_model::{CiId, Edge, Layer, LayerStep, Record, Revision, Stamped, View, ViewLayer};

use crate::edge_rows::{EdgeReader, EdgeVersion, select_versions};
use crate::{Reader, Result};

/// How many CIs are read at a time.
const CHUNK: usize = 20_000;

/// Two revisions of a layer. The history between them has not been pruned.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub layer: &'a Layer,
    pub from: Revision,
    pub to: Revision,
}

impl Span<'_> {
    /// The changesets between the two have the revisions after the first of these, up to the second.
    fn bounds(self) -> [Revision; 2] {
        [self.from.min(self.to), self.from.max(self.to)]
    }

    /// The relations that differ at the span's end, as they are there. `versions` has all that begin or end in it.
    pub(super) fn edges_at_end(self, versions: &[EdgeVersion]) -> Vec<(Edge, Record)> {
        let mut edges = Vec::new();
        for EdgeVersion { edge, record, lifetime } in versions {
            match (lifetime.contains(&self.from), lifetime.contains(&self.to)) {
                (true, false) => edges.push((edge.clone(), Record::default())),
                (false, true) => edges.push((edge.clone(), record.clone())),
                _ => {}
            }
        }
        // A relation that has changed is there twice, and the version that has come counts.
        edges.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.is_empty().cmp(&b.1.is_empty())));
        edges.dedup_by(|a, b| a.0 == b.0);
        edges
    }
}

impl Reader {
    /// The CIs whose attributes were written between the two revisions, in order.
    pub async fn changed_cis(&self, span: Span<'_>) -> Result<Vec<CiId>> {
        use history::Column::{Ci, Layer, Revision};
        let [earlier, later] = span.bounds();
        let select = history::Entity::find().select_only().column(Ci).filter(Layer.eq(span.layer.key));
        let cis: Vec<i64> =
            select.filter(Revision.between(earlier + 1, later)).distinct().into_tuple().all(&self.txn).await?;
        Ok(cis.into_iter().sorted_unstable().map(CiId).collect())
    }

    /// `changed` is what [`Self::changed_cis`] gives.
    pub async fn step(&self, span: Span<'_>, changed: &[CiId]) -> Result<LayerStep> {
        let mut step = LayerStep::default();
        for cis in changed.chunks(CHUNK) {
            let mut rows = self.rows_at(span.layer, span.to, cis).await?;
            step.records.extend(cis.iter().map(|ci| (*ci, rows.remove(ci).unwrap_or_default().record)));
        }
        step.edges = span.edges_at_end(&self.changed_edges(span).await?);
        Ok(step)
    }

    /// It lacks the CIs that had no attributes then.
    pub(super) async fn rows_at(
        &self,
        layer: &Layer,
        revision: Revision,
        cis: &[CiId],
    ) -> Result<HashMap<CiId, Stamped>> {
        let target = ViewLayer { key: layer.key, past: Some(revision).filter(|it| *it < layer.revision) };
        let view = View { layers: vec![target], as_of: None };
        let mut all = HashMap::default();
        for cis in cis.chunks(CHUNK) {
            all.extend(self.rows(&view, cis).await?.into_iter().map(|((_, ci), row)| (ci, row)));
        }
        Ok(all)
    }

    /// The versions of relations that begin or end between the two.
    pub(super) async fn changed_edges(&self, span: Span<'_>) -> Result<Vec<EdgeVersion>> {
        let [earlier, later] = span.bounds();
        let values = [span.layer.key.into(), earlier.into(), later.into()];
        // No index finds relations by their revision, so they are sought only if there are any.
        if with_relations(span).one(&self.txn).await?.is_none() {
            return Ok(Vec::new());
        }
        let sql = select_versions(
            "layer = $1 AND added > $2 AND added <= $3",
            "layer = $1 AND (added > $2 AND added <= $3 OR removed > $2 AND removed <= $3)",
        );
        let mut reader = EdgeReader::default();
        let mut edges = Vec::new();
        // A row takes the driver many times the memory of its relation, so they are not all held at once.
        let statement = Statement::from_sql_and_values(self.txn.get_database_backend(), sql, values);
        let mut rows = self.txn.stream_raw(statement).await?;
        while let Some(row) = rows.try_next().await? {
            edges.push(reader.version(&row)?.1);
        }
        Ok(edges)
    }
}

/// The span's changesets that have changed a relation.
pub(super) fn with_relations(span: Span<'_>) -> Select<changeset::Entity> {
    use changeset::Column::{Layer, RelationsAdded, RelationsChanged, RelationsRemoved, Revision};
    let [earlier, later] = span.bounds();
    let select =
        changeset::Entity::find().filter(Layer.eq(span.layer.key)).filter(Revision.between(earlier + 1, later));
    select.filter(Condition::any().add(RelationsAdded.gt(0)).add(RelationsChanged.gt(0)).add(RelationsRemoved.gt(0)))
}

//! What differs between two revisions of a layer, so that one in memory can be made into the other.

use foldhash::HashMap;
use futures_util::TryStreamExt;
use itertools::Itertools;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QuerySelect, Select, StreamTrait};
use stratigraph_entity::{changeset, history};
use stratigraph_model::{CiId, Content, Delta, Edge, Layer, LayerStep, Record, Revision, Stamped, View, ViewLayer};

use crate::edge_rows::{EdgeReader, EdgeVersion, OPEN_END, VERSION_COLUMNS};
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

    /// What would put the layer back as it was after that revision. It reads only what has changed since.
    pub async fn way_back(&self, layer: &Layer, revision: Revision) -> Result<Delta> {
        let span = Span { layer, from: layer.revision, to: revision };
        let changed = self.changed_cis(span).await?;
        let versions = self.changed_edges(span).await?;
        let part_at = async |revision: Revision| -> Result<Content> {
            let rows = self.rows_at(layer, revision, &changed).await?;
            let edges = versions.iter().filter(|version| version.lifetime.contains(&revision));
            Ok(Content {
                records: rows.into_iter().map(|(ci, row)| (ci, row.record)).collect(),
                edges: edges.map(|version| (version.edge.clone(), version.record.clone())).collect(),
            })
        };
        Ok(Delta::between(&part_at(span.from).await?, &part_at(span.to).await?))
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
        if with_relations(span).one(&self.txn).await?.is_none() {
            return Ok(Vec::new());
        }
        let in_span = "added > $2 AND added <= $3";
        let sql = format!(
            "SELECT {VERSION_COLUMNS}, {OPEN_END} FROM {} AND {in_span}
             UNION ALL SELECT {VERSION_COLUMNS}, removed FROM {} AND {in_span} AND removed > $3
             UNION ALL SELECT {VERSION_COLUMNS}, removed FROM {} AND removed > $2 AND removed <= $3",
            self.added_after("relation", earlier),
            self.added_after("past_relation", earlier),
            self.ended_relations(),
        );
        let mut reader = EdgeReader::default();
        let mut edges = Vec::new();
        // A row takes the driver many times the memory of its relation, so they are not all held at once.
        let statement = self.statement(&sql, values);
        let mut rows = self.txn.stream_raw(statement).await?;
        while let Some(row) = rows.try_next().await? {
            edges.push(reader.version(&row)?.1);
        }
        Ok(edges)
    }

    /// Follows `FROM`, for some rows of the layer `$1` that were added after this revision. More conditions can follow.
    pub(super) fn added_after(&self, table: &str, revision: Revision) -> String {
        // The index leaves out what a layer's first changeset added, and serves only a query that says so too.
        match revision {
            0 => format!("{table} WHERE layer = $1"),
            _ => format!("{table} {} WHERE layer = $1 AND added > 1", self.indexed_by(&format!("{table}_by_start"))),
        }
    }

    /// As [`Self::added_after`], for rows that are sought by the revision that ended them.
    pub(super) fn ended_relations(&self) -> String {
        format!("past_relation {} WHERE layer = $1", self.indexed_by("past_relation_by_end"))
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

//! Loads a part of a layer, at a cost that follows the part and not the layer.

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_entity::relation;
use stratigraph_model::{CiId, Content, Direction, Edge, Edges, Layer, LayerKey, Record, Records, Scope, View};
use stratigraph_plan::Needs;

use super::lookup;
use crate::edge_rows::{self, EdgeReader};
use crate::{Reader, Result};

impl Reader {
    /// Adds to `part` what `needs` names. A scope's attribute must be indexed in the layer.
    pub async fn load_needs(&self, layer: &Layer, needs: Needs, part: &mut Content) -> Result<()> {
        let Needs { mut records, mut relations_of, mut edges, scope, having } = needs;
        records.extend(
            self.look_up(&[layer.key], having.iter().map(|(name, value)| lookup::hash(name, value)).collect()).await?,
        );
        if let Some(scope) = &scope {
            let hashes = scope.labels().map(|label| lookup::hash(&scope.attribute, label)).collect();
            let hits = self.look_up(&[layer.key], hashes).await?;
            self.load_records(layer, hits.iter().copied(), part).await?;
            // The index ignores letter case, and labels do not.
            relations_of.extend(hits.into_iter().filter(|ci| scope.covers(&part.record(*ci))));
        }
        let complete: HashSet<CiId> = relations_of.into_iter().collect();
        let cis = complete.iter().copied().collect_vec();
        let view = View::present([layer]);
        for direction in Direction::each(None) {
            part.edges.extend(self.edges_of_layer(&view, Some((&cis, direction))).await?);
        }
        edges.retain(|edge| !complete.contains(&edge.from) && !complete.contains(&edge.to));
        part.edges.extend(self.stored_among(layer.key, &edges).await?);

        records.extend(cis);
        self.load_records(layer, records, part).await?;
        match &scope {
            Some(scope) => self.load_neighbours(layer, scope, &complete, part).await,
            None => Ok(()),
        }
    }

    /// Loads the attributes of the CIs around a scope. For each without a label it also loads one relation that
    /// leads elsewhere, if there is any: that is enough to show that the CI is still in use.
    async fn load_neighbours(
        &self,
        layer: &Layer,
        scope: &Scope,
        inside: &HashSet<CiId>,
        part: &mut Content,
    ) -> Result<()> {
        let touching =
            part.edges.keys().map(|edge| [edge.from, edge.to]).filter(|ends| ends.iter().any(|ci| inside.contains(ci)));
        let mut neighbours = touching.flatten().filter(|ci| !inside.contains(ci)).unique().collect_vec();
        self.load_records(layer, neighbours.iter().copied(), part).await?;
        neighbours.retain(|ci| part.records.get(ci).is_some_and(|record| scope.label_of(record).is_none()));
        let elsewhere = self.some_relations(layer, &neighbours, inside).await?;
        part.edges.extend(self.stored_among(layer.key, &elsewhere).await?);
        Ok(())
    }

    /// Those of `cis` that have attributes or relations in the layer, each with its attributes.
    pub async fn described(&self, layer: &Layer, cis: &[CiId]) -> Result<Records> {
        let mut part = Content::default();
        self.load_records(layer, cis.iter().copied(), &mut part).await?;
        let bare: HashSet<CiId> = cis.iter().copied().filter(|ci| !part.records.contains_key(ci)).collect();
        let edges = self.some_relations(layer, &bare.iter().copied().collect_vec(), &HashSet::default()).await?;
        let ends = edges.iter().flat_map(|edge| [edge.from, edge.to]).filter(|ci| bare.contains(ci));
        part.records.extend(ends.map(|ci| (ci, Record::default())));
        Ok(part.records)
    }

    /// Those of `cis` that have attributes or relations in a view of one layer, which may be of the past.
    pub async fn described_then(&self, view: &View, cis: &[CiId]) -> Result<HashSet<CiId>> {
        let mut described: HashSet<CiId> = self.rows(view, cis).await?.into_keys().map(|(_, ci)| ci).collect();
        let bare = cis.iter().copied().filter(|ci| !described.contains(ci)).collect_vec();
        for direction in Direction::each(None) {
            let edges = self.stated_edges(view, Some((&bare, direction))).await?;
            described.extend(edges.iter().map(|stated| stated.edge.ends(direction).0));
        }
        Ok(described)
    }

    pub(super) async fn load_records(
        &self,
        layer: &Layer,
        cis: impl IntoIterator<Item = CiId>,
        part: &mut Content,
    ) -> Result<()> {
        let missing = cis.into_iter().filter(|ci| !part.records.contains_key(ci)).unique().collect_vec();
        let rows = self.rows(&View::present([layer]), &missing).await?;
        part.records.extend(rows.into_iter().map(|((_, ci), stamped)| (ci, stamped.record)));
        Ok(())
    }

    /// Those of `edges` that the layer has.
    pub(crate) async fn stored_among(&self, layer: LayerKey, edges: &[Edge]) -> Result<Edges> {
        use relation::Column::{FromCi, Name, Packed, ToCi};
        let keys = edges.iter().map(|edge| edge_rows::key(layer, edge)).collect_vec();
        let mut reader = EdgeReader::default();
        let mut stored = Edges::default();
        for row in self.select::<relation::Entity, 4>(keys, &[FromCi, Name, ToCi, Packed]).await? {
            let (from, name, to, packed): (_, String, _, _) = row.try_get_many_by_index()?;
            stored.insert(reader.edge_of(from, &name, to), reader.record(packed)?);
        }
        Ok(stored)
    }

    /// For each of `cis` and each direction, at most one relation whose other end is not `excluded`.
    async fn some_relations(&self, layer: &Layer, cis: &[CiId], excluded: &HashSet<CiId>) -> Result<Vec<Edge>> {
        let mut edges = Vec::new();
        if cis.is_empty() {
            return Ok(edges);
        }
        let mut reader = EdgeReader::default();
        let (function, cis) = self.key_list(cis.iter().map(|ci| ci.0));
        let (_, excluded) = self.key_list(excluded.iter().map(|ci| ci.0));
        // The order is that of an index. Without it, PostgreSQL may scan the table in the hope of an early hit.
        for (own, other, order) in [("from_ci", "to_ci", "name, to_ci"), ("to_ci", "from_ci", "added")] {
            let sql = format!(
                "SELECT (SELECT from_ci || ' ' || name || ' ' || to_ci FROM relation
                         WHERE layer = $1 AND {own} = ends.value AND {other} NOT IN (SELECT value.value FROM {function}($2) AS value)
                         ORDER BY {order} LIMIT 1)
                 FROM (SELECT value.value FROM {function}($3) AS value) AS ends"
            );
            for row in self.query(&sql, [layer.key.into(), excluded.clone(), cis.clone()]).await? {
                let text: Option<String> = row.try_get_by_index(0)?;
                edges.extend(reader.joined_edges(&text.unwrap_or_default())?);
            }
        }
        Ok(edges)
    }
}

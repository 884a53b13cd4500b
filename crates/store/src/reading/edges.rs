//! The relations in a view, present or past. Each comes once for each layer that states it.

use foldhash::HashMap;
use itertools::Itertools;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait, Value};
use stratigraph_entity::{past_relation, relation};
use stratigraph_model::{CiId, Direction, Edge, Error, Layer, LayerKey, Revision, View, for_each_visible_edge};

use super::views::later_than;
use crate::{Reader, Result};

type Row = (LayerKey, Revision, i64, String, i64);

impl Reader {
    /// The visible ones that have this direction for one of `cis`.
    pub async fn edges(&self, view: &View, cis: &[CiId], direction: Direction) -> Result<Vec<Edge>> {
        Ok(visible(view, self.stated_edges(view, Some((cis, direction))).await?))
    }

    /// As [`Self::edges`], unless more than `limit` would have to be read.
    pub async fn few_edges(
        &self,
        view: &View,
        cis: &[CiId],
        direction: Direction,
        limit: usize,
    ) -> Result<Option<Vec<Edge>>> {
        Ok(self.few_stated_edges(view, cis, direction, limit).await?.map(|stated| visible(view, stated)))
    }

    /// As the layers have them, with masks and what those hide.
    pub async fn stated_edges(&self, view: &View, ends: Option<(&[CiId], Direction)>) -> Result<Vec<(Edge, LayerKey)>> {
        Ok(in_view(view, self.edge_rows(view, ends, None).await?))
    }

    /// As [`Self::stated_edges`], unless more than `limit` would have to be read.
    pub async fn few_stated_edges(
        &self,
        view: &View,
        cis: &[CiId],
        direction: Direction,
        limit: usize,
    ) -> Result<Option<Vec<(Edge, LayerKey)>>> {
        let rows = self.edge_rows(view, Some((cis, direction)), Some(limit as u64 + 1)).await?;
        Ok((rows.len() <= limit).then(|| in_view(view, rows)))
    }

    /// They include those that were added after the view's revisions. `limit` is for each of the two tables.
    async fn edge_rows(&self, view: &View, ends: Option<(&[CiId], Direction)>, limit: Option<u64>) -> Result<Vec<Row>> {
        if ends.is_some_and(|(cis, _)| cis.is_empty()) {
            return Ok(Vec::new());
        }
        let mut rows: Vec<Row> = {
            use relation::Column::{Added, FromCi, Layer, Predicate, ToCi};
            let at_ends =
                ends.map(|(cis, way)| self.any_ci(if way == Direction::Outgoing { FromCi } else { ToCi }, cis));
            let select = relation::Entity::find().select_only().columns([Layer, Added, FromCi, Predicate, ToCi]);
            select
                .filter(Layer.is_in(view.keys()))
                .apply_if(at_ends, QueryFilter::filter)
                .limit(limit)
                .into_tuple()
                .all(&self.txn)
                .await?
        };
        if !view.is_present() {
            use past_relation::Column::{Added, FromCi, Layer, Predicate, Removed, ToCi};
            let at_ends =
                ends.map(|(cis, way)| self.any_ci(if way == Direction::Outgoing { FromCi } else { ToCi }, cis));
            let select = past_relation::Entity::find().select_only().columns([Layer, Added, FromCi, Predicate, ToCi]);
            let select = select.filter(later_than(view, Layer, Removed)).apply_if(at_ends, QueryFilter::filter);
            rows.extend(select.limit(limit).into_tuple::<Row>().all(&self.txn).await?);
        }
        Ok(rows)
    }
}

fn in_view(view: &View, mut rows: Vec<Row>) -> Vec<(Edge, LayerKey)> {
    let past: HashMap<LayerKey, Revision> = view.past_revisions().collect();
    rows.retain(|(layer, added, ..)| past.get(layer).is_none_or(|revision| added <= revision));
    rows.into_iter().map(|(layer, _, from, predicate, to)| (edge(from, predicate, to), layer)).collect()
}

fn visible(view: &View, stated: Vec<(Edge, LayerKey)>) -> Vec<Edge> {
    let by_layer = stated.into_iter().map(|(edge, layer)| (layer, edge)).into_group_map();
    let mut visible = Vec::new();
    for_each_visible_edge(view.keys().filter_map(|key| by_layer.get(&key)), |_, edge| visible.push(edge.clone()));
    visible
}

pub fn edge(from: i64, predicate: String, to: i64) -> Edge {
    Edge { from: CiId(from), predicate: predicate.into(), to: CiId(to) }
}

/// Reads relations that SQL has joined into one text, each as `from predicate to`.
pub fn read_edges(text: &str) -> impl Iterator<Item = Result<Edge>> {
    let ci = |key: &str| key.parse().map(CiId).map_err(|_| Error::internal("a stored relation is damaged"));
    let edges = text.split(' ').tuples();
    edges.map(move |(from, predicate, to)| Ok(Edge { from: ci(from)?, predicate: predicate.into(), to: ci(to)? }))
}

/// The primary key of a relation's row.
pub fn key(layer: &Layer, edge: &Edge) -> [Value; 4] {
    [layer.key.into(), edge.from.0.into(), edge.predicate.as_str().into(), edge.to.0.into()]
}

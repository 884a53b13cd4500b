//! The relations in a view, present or past. Each comes once for each layer that states it.

use foldhash::HashMap;
use itertools::Itertools;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait};
use stratigraph_entity::{past_relation, relation};
use stratigraph_model::{CiId, Direction, Edge, Edges, LayerKey, Record, Stamped, View, for_each_visible_edge};

use super::views::later_than;
use crate::edge_rows::{EdgeReader, EdgeRow};
use crate::{Reader, Result};

/// What one layer says about a relation, or one of its masks.
pub struct StatedEdge {
    pub layer: LayerKey,
    pub edge: Edge,
    pub record: Record,
}

impl Reader {
    /// The visible ones that have this direction for one of `cis`.
    pub async fn edges(&self, view: &View, cis: &[CiId], direction: Direction) -> Result<Vec<Edge>> {
        Ok(visible(view, &self.stated_edges(view, Some((cis, direction))).await?))
    }

    /// As the layers have them, with masks and what those hide.
    pub async fn stated_edges(&self, view: &View, ends: Option<(&[CiId], Direction)>) -> Result<Vec<StatedEdge>> {
        in_view(view, self.edge_rows(view, ends, None).await?)
    }

    /// As [`Self::stated_edges`], for a view of one layer.
    pub(crate) async fn edges_of_layer(&self, view: &View, ends: Option<(&[CiId], Direction)>) -> Result<Edges> {
        Ok(self.stated_edges(view, ends).await?.into_iter().map(|stated| (stated.edge, stated.record)).collect())
    }

    /// As [`Self::stated_edges`], unless more than `limit` would have to be read.
    pub async fn few_stated_edges(
        &self,
        view: &View,
        cis: &[CiId],
        direction: Direction,
        limit: usize,
    ) -> Result<Option<Vec<StatedEdge>>> {
        let rows = self.edge_rows(view, Some((cis, direction)), Some(limit as u64 + 1)).await?;
        (rows.len() <= limit).then(|| in_view(view, rows)).transpose()
    }

    /// What each layer says about the relations that start at these CIs, with the revisions of their attributes.
    pub async fn stamped_edges(&self, view: &View, starts: &[CiId]) -> Result<HashMap<(LayerKey, Edge), Stamped>> {
        let rows = self.edge_rows(view, Some((starts, Direction::Outgoing)), None).await?;
        let mut reader = EdgeReader::default();
        let stamp = |row: EdgeRow| Ok(((row.layer, reader.edge(&row)), row.into_stamped()?));
        written_by(view, rows).map(stamp).collect()
    }

    /// They include those that were written after the view's revisions. `limit` is for each of the two tables.
    async fn edge_rows(
        &self,
        view: &View,
        ends: Option<(&[CiId], Direction)>,
        limit: Option<u64>,
    ) -> Result<Vec<EdgeRow>> {
        if ends.is_some_and(|(cis, _)| cis.is_empty()) {
            return Ok(Vec::new());
        }
        let mut rows: Vec<EdgeRow> = {
            use relation::Column::{FromCi, Layer, ToCi};
            let at_ends =
                ends.map(|(cis, way)| self.any_ci(if way == Direction::Outgoing { FromCi } else { ToCi }, cis));
            let select = relation::Entity::find().filter(Layer.is_in(view.keys()));
            let select = select.apply_if(at_ends, QueryFilter::filter).limit(limit);
            select.into_model().all(&self.txn).await?
        };
        if !view.is_present() {
            use past_relation::Column::{FromCi, Layer, Removed, ToCi};
            let at_ends =
                ends.map(|(cis, way)| self.any_ci(if way == Direction::Outgoing { FromCi } else { ToCi }, cis));
            let select = past_relation::Entity::find().filter(later_than(view, Layer, Removed));
            let select = select.apply_if(at_ends, QueryFilter::filter).limit(limit);
            rows.extend(select.into_model::<EdgeRow>().all(&self.txn).await?);
        }
        Ok(rows)
    }
}

/// Leaves out the rows that were written after the view's revisions.
fn written_by(view: &View, rows: Vec<EdgeRow>) -> impl Iterator<Item = EdgeRow> {
    let past: HashMap<_, _> = view.past_revisions().collect();
    rows.into_iter().filter(move |row| past.get(&row.layer).is_none_or(|revision| row.added <= *revision))
}

fn in_view(view: &View, rows: Vec<EdgeRow>) -> Result<Vec<StatedEdge>> {
    let mut reader = EdgeReader::default();
    let read =
        |row: EdgeRow| Ok(StatedEdge { layer: row.layer, edge: reader.edge(&row), record: reader.record(row.packed)? });
    written_by(view, rows).map(read).collect()
}

/// The relations among the `stated` that no mask hides.
pub fn visible(view: &View, stated: &[StatedEdge]) -> Vec<Edge> {
    let by_layer = stated.iter().map(|it| (it.layer, (&it.edge, &it.record))).into_group_map();
    let layers = view.keys().filter_map(|key| by_layer.get(&key)).map(|edges| edges.iter().copied());
    let mut visible = Vec::new();
    for_each_visible_edge(layers, |_, edge, _| visible.push(edge.clone()));
    visible
}

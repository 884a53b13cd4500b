//! What a graph's layers say about a relation: its key, its attributes, and which of them state it.

use std::sync::Arc;

use stratigraph_model::{CiId, CiState, Edge, LayerKey, Masks, Record, for_each_visible_edge};

use super::ties::NamedTie;
use crate::{Graph, LayerContent};

/// A visible relation, with the record of each layer that states it and that no mask hides.
#[derive(Clone)]
pub struct StatedRelation {
    pub edge: Edge,
    pub state: CiState,
}

/// What one layer says about a relation.
struct EdgeStatement<'a> {
    edge: &'a Edge,
    layer: LayerKey,
    record: &'a Record,
}

impl Graph {
    /// The stored relations that make up a tie, in order of key.
    pub(crate) fn stated(&self, tie: NamedTie) -> Vec<StatedRelation> {
        self.stated_with(self.triple(tie))
    }

    pub(crate) fn stated_with(&self, triple: (CiId, &str, CiId)) -> Vec<StatedRelation> {
        stated(&self.layers, triple)
    }

    /// The visible stored relations, in order.
    pub fn stated_relations(&self) -> impl Iterator<Item = StatedRelation> {
        self.ties.iter().flat_map(|tie| self.stated(tie))
    }

    /// The ends and the predicate of each visible stored relation, in order and without repeats.
    pub fn triples(&self) -> impl Iterator<Item = (CiId, &str, CiId)> {
        self.ties.iter().map(|tie| self.triple(tie))
    }

    pub(crate) fn triple<'a>(&self, NamedTie { from, predicate, to }: NamedTie<'a>) -> (CiId, &'a str, CiId) {
        (self.id(from), predicate, self.id(to))
    }

    /// Unless it may, each tie is one relation without attributes.
    pub(crate) fn may_have_details(&self) -> bool {
        self.layers.iter().any(|(_, layer)| layer.edges().may_have_details())
    }

    pub(crate) fn may_have_masks(&self) -> bool {
        self.layers.iter().any(|(_, layer)| layer.edges().may_have_masks())
    }

    /// Whether a mask would hide the relation, if this layer stated it.
    pub(crate) fn is_masked_in(&self, layer: LayerKey, tie: NamedTie) -> bool {
        let above = self.layers.iter().take_while(|(key, _)| *key != layer).map(|(_, content)| content.edges());
        let mut masks = Masks::default();
        for edges in above.filter(|edges| edges.may_have_masks()) {
            let stated = edges.with_triple(self.triple(tie)).map(|(edge, _)| edge);
            stated.filter(|edge| edge.is_mask()).for_each(|mask| masks.add(mask));
        }
        masks.hide(self.triple(tie), None)
    }
}

pub(super) fn stated(layers: &[(LayerKey, Arc<LayerContent>)], triple: (CiId, &str, CiId)) -> Vec<StatedRelation> {
    let mut statements = Vec::new();
    let of_layers = layers.iter().map(|(_, layer)| layer.edges().with_triple(triple));
    for_each_visible_edge(of_layers, |place, edge, record| {
        let (layer, _) = layers[place];
        statements.push(EdgeStatement { edge, layer, record });
    });
    // A stable sort keeps the layers' order.
    statements.sort_by_key(|statement| statement.edge.key());
    let relation = |stack: &[EdgeStatement]| StatedRelation {
        edge: stack[0].edge.clone(),
        state: CiState { layers: stack.iter().map(|it| (it.layer, it.record.clone())).collect() },
    };
    statements.chunk_by(|a, b| a.edge == b.edge).map(relation).collect()
}

//! Follows relations, breadth first, with one statement for each step and direction.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Ci, RelationView, Session};
use crate::model::{CiId, Direction, Edge, LayerKey, Result, View};

pub struct Walk {
    pub view: Arc<View>,
    pub start: CiId,
    /// Both ways, if none is given.
    pub direction: Option<Direction>,
    /// All, if none are given.
    pub predicates: Option<Vec<String>>,
    pub depth: usize,
}

/// A relation, and the layers that state it.
type Stated = (Edge, Vec<LayerKey>);

/// Each CI that was reached, by depth and then by ID, with its depth and the relation that led to it.
pub type Reached = IndexMap<CiId, (usize, Stated)>;

impl Session {
    /// A page of what the walk reaches, and the size of the whole.
    pub async fn reach(
        self: &Arc<Self>,
        walk: &Walk,
        skip: usize,
        limit: usize,
    ) -> Result<(Vec<(usize, Ci, RelationView)>, usize)> {
        let reached = self.walk(walk, |_| false).await?;
        let page = || reached.iter().skip(skip).take(limit);
        let relations = self.relation_batch(&walk.view, page().map(|(_, (_, via))| via.clone()).collect());
        let nodes = page().zip(relations).map(|((ci, (depth, _)), via)| {
            (*depth, if via.edge.to == *ci { via.to.clone() } else { via.from.clone() }, via)
        });
        Ok((nodes.collect(), reached.len()))
    }

    /// The relations from the walk's start to `goal`, in order, if it gets there.
    pub async fn shortest_path(self: &Arc<Self>, walk: &Walk, goal: CiId) -> Result<Option<Vec<RelationView>>> {
        let goal = self.current_ids(&walk.view, vec![goal]).await?[0];
        let mut reached = self.walk(walk, |reached| goal == walk.start || reached.contains_key(&goal)).await?;
        let (mut path, mut ci) = (Vec::new(), goal);
        while let Some((_, via)) = reached.swap_remove(&ci) {
            ci = if via.0.to == ci { via.0.from } else { via.0.to };
            path.push(via);
        }
        path.reverse();
        Ok((ci == walk.start).then(|| self.relation_batch(&walk.view, path)))
    }

    pub(super) async fn walk(&self, walk: &Walk, is_done: impl Fn(&Reached) -> bool) -> Result<Reached> {
        let (mut reached, mut frontier) = (Reached::new(), vec![walk.start]);
        for depth in 1..=walk.depth {
            if frontier.is_empty() || is_done(&reached) {
                break;
            }
            let mut next = BTreeMap::<CiId, BTreeMap<Edge, Vec<LayerKey>>>::new();
            for direction in Direction::each(walk.direction) {
                for (edge, layer) in self.reader().await?.edges(&walk.view, &frontier, direction).await? {
                    let (_, other) = edge.ends(direction);
                    if walk.follows(&edge) && other != walk.start && !reached.contains_key(&other) {
                        next.entry(other).or_default().entry(edge).or_default().push(layer);
                    }
                }
            }
            frontier = next.keys().copied().collect();
            reached.extend(next.into_iter().filter_map(|(ci, mut ways)| Some((ci, (depth, ways.pop_first()?)))));
        }
        Ok(reached)
    }
}

impl Walk {
    pub(super) fn follows(&self, edge: &Edge) -> bool {
        self.predicates.as_ref().is_none_or(|wanted| wanted.iter().any(|predicate| edge.predicate == predicate))
    }
}

//! The writes that name their CIs by ID, and so place no candidates: edits and expiry.

use stratigraph_model::{CiId, Content, Coverage, Delta, Edge, Extent};

use super::assertions::Assertions;
use super::cover::rewrite;
use crate::Needs;

#[derive(Default)]
pub struct Patch {
    pub(crate) assertions: Assertions,
    pub(crate) created: Vec<CiId>,
}

impl Patch {
    /// Takes the CIs out of a layer, with their relations.
    pub fn removing(cis: impl IntoIterator<Item = CiId>) -> Self {
        Self {
            assertions: Assertions { removed_cis: cis.into_iter().collect(), ..Assertions::default() },
            ..Self::default()
        }
    }

    pub(crate) fn remove_relation(&mut self, edge: Edge) {
        self.assertions.removed_edges.insert(edge);
    }

    pub fn needs(&self) -> Needs {
        Needs::of(&self.assertions, &Coverage::patch())
    }

    /// `stored` has at least what [`Self::needs`] names.
    pub fn plan(&self, stored: &Content) -> Delta {
        let new = rewrite(stored, &self.assertions, &Extent::Patch).content;
        Delta { created: self.created.clone(), ..Delta::between(stored, &new) }
    }
}

//! The writes that name their CIs by ID, and so place no candidates: edits and expiry.

use super::Needs;
use super::cover::{Assertions, rewrite};
use crate::model::{CiId, Content, Coverage, Delta};

#[derive(Default)]
pub struct Patch {
    pub(super) assertions: Assertions,
    pub(super) created: Vec<CiId>,
}

impl Patch {
    /// Takes the CIs out of a layer, with their relations.
    pub fn removing(cis: impl IntoIterator<Item = CiId>) -> Self {
        Self {
            assertions: Assertions { removed_cis: cis.into_iter().collect(), ..Assertions::default() },
            ..Self::default()
        }
    }

    pub fn needs(&self) -> Needs {
        Needs::of(&self.assertions, &Coverage::patch())
    }

    /// `stored` has at least what [`Self::needs`] names.
    pub fn plan(&self, stored: &Content) -> Delta {
        let new = rewrite(stored, &self.assertions, &Coverage::patch()).content;
        Delta { created: self.created.clone(), ..Delta::between(stored, &new) }
    }
}

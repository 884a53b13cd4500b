//! What a write says about a layer.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use stratigraph_model::{CiId, Edges, Name, Records};

/// What a write says about a layer, once all its CIs have IDs.
#[derive(Default)]
pub struct Assertions {
    /// The attributes of each target. A target may have none.
    pub records: Records,
    /// The attributes whose values are unknown. They stay as stored.
    pub unknown: HashMap<CiId, HashSet<Name>>,
    pub edges: Edges,
    /// For a CI and a predicate: those relations are unknown, and stay unless their other end goes.
    pub unknown_relations: HashSet<(CiId, Name)>,
    /// For a CI, the predicates that lead to its children, which are unknown, and from those to theirs.
    pub unknown_children: HashMap<CiId, BTreeSet<Name>>,
    /// A candidate could not be identified, so any CI that is nobody's target may be its CI.
    pub has_unidentified: bool,
    /// The rest is for patches, which remove only what they name.
    pub removed_attributes: HashMap<CiId, HashSet<Name>>,
    pub removed_cis: HashSet<CiId>,
    pub removed_edges: Edges,
}

//! What a write says about a layer.

use foldhash::{HashMap, HashSet};
use stratigraph_model::{CiId, Edge, Edges, Name, Records};

use super::claims::Claims;
use super::gaps::Gaps;

/// Some attributes of each of some CIs or relations.
pub type NamesOf<S> = HashMap<S, HashSet<Name>>;

/// What a write says about a layer, once all its CIs have IDs.
#[derive(Default)]
pub struct Assertions {
    /// The attributes of each target. A target may have none.
    pub records: Records,
    pub edges: Edges,
    pub gaps: Gaps,
    /// What its scope said about shared things before.
    pub claims: Claims,
    /// The rest is for patches, which remove only what they name.
    pub removed_attributes: NamesOf<CiId>,
    pub removed_cis: HashSet<CiId>,
    pub removed_edge_attributes: NamesOf<Edge>,
    pub removed_edges: HashSet<Edge>,
}

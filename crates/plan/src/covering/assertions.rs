//! What a write says about a layer.

use foldhash::{HashMap, HashSet};
use stratigraph_model::{CiId, Edges, Name, Records};

use super::claims::Claims;
use super::gaps::Gaps;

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
    pub removed_attributes: HashMap<CiId, HashSet<Name>>,
    pub removed_cis: HashSet<CiId>,
    pub removed_edges: Edges,
}

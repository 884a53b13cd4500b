//! The part of a layer that a partial write must know, in order to plan as it would on all of it.

use stratigraph_model::{CiId, Coverage, Edge, Name, Scope};

use super::assertions::Assertions;

pub struct Needs {
    /// The CIs whose attributes are needed.
    pub records: Vec<CiId>,
    /// The CIs of which all relations are needed too.
    pub relations_of: Vec<CiId>,
    /// Other relations, of which it must be known whether they are stored. Their ends may have very many.
    pub edges: Vec<Edge>,
    /// The CIs with these labels count as `relations_of`. Of their neighbours, the attributes are needed, and
    /// whether those without a label have any other relation.
    pub scope: Option<Scope>,
    /// The attributes are needed of the CIs that have one of these, each a name and a value.
    pub having: Vec<(Name, Name)>,
}

impl Needs {
    pub fn records_of(cis: Vec<CiId>) -> Self {
        Self { records: cis, relations_of: Vec::new(), edges: Vec::new(), scope: None, having: Vec::new() }
    }

    pub fn of(assertions: &Assertions, coverage: &Coverage) -> Self {
        let scope = coverage.scope();
        let replaced = assertions.records.iter().filter(|(_, record)| scope.is_some_and(|scope| scope.covers(record)));
        Self {
            records: assertions.records.keys().copied().collect(),
            relations_of: replaced.map(|(ci, _)| *ci).chain(assertions.removed_cis.iter().copied()).collect(),
            edges: assertions.edges.keys().chain(&assertions.removed_edges).cloned().collect(),
            scope: scope.cloned(),
            having: Vec::new(),
        }
    }
}

//! Asks which of some CIs pass some filters: in a view as it is, or as a planned write would leave it.

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{CiId, Delta, LayerKey, Result};

use super::PlannedStep;
use crate::{Evaluation, Filter, Focus, Graph, Needs, Position, Task};

/// CIs, and a filter that each of them is tried against.
pub struct Test {
    pub cis: Vec<CiId>,
    pub filter: Filter,
}

pub struct Probe {
    tests: Vec<Test>,
    /// All that the tests and the write name. A new relation may lead to a CI that is no neighbour yet.
    named: Vec<CiId>,
    focus: Filter,
    planned: Option<PlannedStep>,
}

impl Probe {
    /// For the view as it is.
    pub fn before(tests: Vec<Test>) -> Self {
        Self::new(tests, Vec::new(), None)
    }

    /// For the view once one of its layers has taken the delta.
    pub fn after(tests: Vec<Test>, layer: LayerKey, delta: &Delta) -> Self {
        Self::new(tests, delta.cis().collect(), Some(PlannedStep::new(layer, delta)))
    }

    fn new(tests: Vec<Test>, written: Vec<CiId>, planned: Option<PlannedStep>) -> Self {
        let tested = tests.iter().flat_map(|test| test.cis.iter().copied());
        let named = tested.chain(written).sorted_unstable().dedup().collect_vec();
        Self { focus: Filter::Ids(named.clone()), named, tests, planned }
    }

    /// For each test, its CIs that pass, in order of ID. One for which a condition cannot be decided does not.
    pub fn run(&self, evaluation: &Evaluation) -> Result<Vec<Vec<CiId>>> {
        let graph = match &self.planned {
            Some(planned) => &Arc::new(planned.applied_to(evaluation.graph)),
            None => evaluation.graph,
        };
        let among = evaluation.among.map(|_| positions_in(graph, &self.named));
        let evaluation = Evaluation { graph, among: among.as_deref(), ..*evaluation };
        let passing = |test: &Test| {
            let passing = evaluation.surely_passing(positions_in(graph, &test.cis), &test.filter)?;
            Ok(passing.into_iter().map(|ci| graph.id(ci)).collect())
        };
        self.tests.iter().map(passing).collect()
    }
}

impl Task for Probe {
    fn focus(&self) -> Focus<'_> {
        Focus::Passing(&self.focus)
    }

    fn needs(&self) -> Needs {
        let mut needs = Needs::default();
        self.tests.iter().for_each(|test| needs.add_filter(&test.filter, 0));
        needs
    }
}

/// Sorted, and without the CIs that the graph lacks.
fn positions_in(graph: &Graph, cis: &[CiId]) -> Vec<Position> {
    cis.iter().filter_map(|ci| graph.position(*ci)).sorted_unstable().dedup().collect()
}

//! Asks which of some CIs pass some filters: in a view as it is, or as a planned write would leave it.
//!
//! So a write is judged by the same evaluator that will answer questions about it afterwards.

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{CiId, Delta, LayerKey, LayerStep, Result};

use crate::graph::NamedTie;
use crate::{Evaluation, Filter, Focus, Graph, Needs, Position, Task, Ways};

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

/// Seeks the derived relations that a write would end although it changes neither of their ends.
///
/// That happens when it gives a third CI the value by which a link finds its end.
pub struct Severing {
    ways: Ways,
    /// Sorted.
    changed: Vec<CiId>,
    planned: PlannedStep,
}

struct PlannedStep {
    layer: LayerKey,
    step: LayerStep,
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

impl Severing {
    pub fn new(ways: Ways, layer: LayerKey, delta: &Delta) -> Self {
        let changed = delta.subjects().sorted_unstable().dedup().collect();
        Self { ways, changed, planned: PlannedStep::new(layer, delta) }
    }

    /// The CIs at which those relations start, in order.
    pub fn starts(&self, before: &Evaluation) -> Result<Vec<CiId>> {
        let graph = Arc::new(self.planned.applied_to(before.graph));
        let after = Evaluation { graph: &graph, among: None, ..*before };
        let mut starts = Vec::new();
        for link in &self.ways.links {
            let remaining = after.derive(link)?;
            for tie in before.derive(link)?.ties.iter() {
                let [start, end] = [tie.from, tie.to].map(|position| before.graph.id(position));
                let is_changed = |ci| self.changed.binary_search(&ci).is_ok();
                let ends = graph.position(start).zip(graph.position(end));
                let remains =
                    ends.is_some_and(|(from, to)| remaining.ties.find(NamedTie { from, to, ..tie }).is_some());
                if !remains && !is_changed(start) && !is_changed(end) {
                    starts.push(start);
                }
            }
        }
        Ok(starts.into_iter().sorted_unstable().dedup().collect())
    }
}

impl Task for Severing {
    fn focus(&self) -> Focus<'_> {
        Focus::All
    }

    fn needs(&self) -> Needs {
        Needs::of_links(&self.ways)
    }
}

impl PlannedStep {
    fn new(layer: LayerKey, delta: &Delta) -> Self {
        Self { layer, step: delta.to_step() }
    }

    fn applied_to(&self, graph: &Graph) -> Graph {
        let steps = graph.layers().iter().map(|(key, _)| (*key == self.layer).then(|| self.step.clone()));
        graph.after(steps.collect())
    }
}

/// Sorted, and without the CIs that the graph lacks.
fn positions_in(graph: &Graph, cis: &[CiId]) -> Vec<Position> {
    cis.iter().filter_map(|ci| graph.position(*ci)).sorted_unstable().dedup().collect()
}

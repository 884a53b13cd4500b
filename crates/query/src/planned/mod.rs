//! Questions about a write that is planned and not yet stored.
//!
//! They are put to the graph as the write would leave it. So a write is judged by the same evaluator that will answer
//! questions about it afterwards.

mod links;
mod namesakes;
mod probe;

use std::sync::Arc;

use stratigraph_model::{Delta, LayerKey, LayerStep, Result};

pub use self::links::Severing;
pub use self::namesakes::{Namesakes, TakenValue};
pub use self::probe::{Probe, Test};
use crate::{Evaluation, Focus, Graph, Needs, Task};

/// A task for the whole view, once one of its layers has taken a delta.
pub struct After<T> {
    pub task: T,
    planned: PlannedStep,
}

struct PlannedStep {
    layer: LayerKey,
    step: LayerStep,
}

impl<T: Task> After<T> {
    pub fn new(task: T, layer: LayerKey, delta: &Delta) -> Self {
        Self { task, planned: PlannedStep::new(layer, delta) }
    }

    pub fn run<A>(&self, before: &Evaluation, run: impl FnOnce(&T, &Evaluation) -> Result<A>) -> Result<A> {
        let graph = Arc::new(self.planned.applied_to(before.graph));
        run(&self.task, &Evaluation { graph: &graph, among: None, ..*before })
    }
}

impl<T: Task> Task for After<T> {
    fn focus(&self) -> Focus<'_> {
        Focus::All
    }

    fn needs(&self) -> Needs {
        self.task.needs()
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

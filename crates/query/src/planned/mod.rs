//! Questions about a write that is planned and not yet stored.
//!
//! They are put to the graph as the write would leave it. So a write is judged by the same evaluator that will answer
//! questions about it afterwards.

mod links;
mod namesakes;
mod probe;

use stratigraph_model::{Delta, LayerKey, LayerStep};

pub use self::links::{EndsAfter, Severing};
pub use self::namesakes::{Namesakes, TakenValue};
pub use self::probe::{Probe, Test};
use crate::Graph;

struct PlannedStep {
    layer: LayerKey,
    step: LayerStep,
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

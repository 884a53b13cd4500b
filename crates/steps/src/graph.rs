//! The order of an integration's steps.

use std::collections::BTreeSet;

use itertools::Itertools;
use petgraph::algo::{astar, toposort};
use petgraph::graphmap::DiGraphMap;
use stratigraph_model::quoted;

use super::{Integration, Step};

/// What is wrong with the step at this position.
pub struct StepFault(pub usize, pub String);

/// For each step, the positions of all that it depends on, directly or not.
pub fn ancestors(steps: &[Step]) -> Result<Vec<BTreeSet<usize>>, StepFault> {
    let position = |id: &str| steps.iter().position(|step| step.id == id);
    let mut needs = DiGraphMap::<usize, ()>::new();
    for (i, step) in steps.iter().enumerate() {
        if position(&step.id) != Some(i) {
            return Err(StepFault(i, format!("two steps have the ID {}", quoted(&step.id))));
        }
        needs.add_node(i);
        for id in &step.depends_on {
            let unknown =
                || StepFault(i, format!("step {} depends on {}, which is no step", quoted(&step.id), quoted(id)));
            needs.add_edge(i, position(id).ok_or_else(unknown)?, ());
        }
    }
    let order = toposort(&needs, None).map_err(|_| cycle(steps, &needs))?;
    let mut ancestors = vec![BTreeSet::new(); steps.len()];
    for i in order.into_iter().rev() {
        ancestors[i] = needs.neighbors(i).flat_map(|need| ancestors[need].iter().copied().chain([need])).collect();
    }
    Ok(ancestors)
}

fn cycle(steps: &[Step], needs: &DiGraphMap<usize, ()>) -> StepFault {
    let way_back = |(from, to, _)| Some((from, astar(needs, to, |node| node == from, |_| 1, |_| 0)?.1));
    let (first, rest) = needs.all_edges().find_map(way_back).unwrap_or_default();
    let ids = [first].into_iter().chain(rest).map(|i| &steps[i].id).join(" -> ");
    StepFault(first, format!("the steps wait for each other: {ids}"))
}

impl Integration {
    /// The step graph, as a Mermaid flowchart.
    pub fn mermaid(&self) -> String {
        let mut lines = vec!["flowchart TD".to_owned()];
        for (i, step) in self.steps.iter().enumerate() {
            lines.push(format!("  s{i}[{}]", stratigraph_model::mermaid_label(&step.id)));
            let needs = step.depends_on.iter().filter_map(|id| self.steps.iter().position(|other| other.id == *id));
            lines.extend(needs.map(|need| format!("  s{need} --> s{i}")));
        }
        lines.join("\n")
    }
}

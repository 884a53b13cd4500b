//! Tells likely duplicates from CIs that merely share a value, as all the ports called `eth0` do.

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{Budget, CLASS, CLOUD_ID, CiId, LayerKey, Result, fold_case, is_meaningless, visible_value};

use crate::{Graph, Position};

/// Two CIs that differ in one of these are two things, whatever they are called.
const TELLING: [&str; 4] = [CLASS, CLOUD_ID, "purl", "version"];

/// What speaks for or against a CI being the same thing as another.
pub struct Namesake {
    pub ci: CiId,
    /// The layers that have attributes of it.
    layers: Vec<LayerKey>,
    /// Its value for each of [`TELLING`].
    telling: [Option<String>; TELLING.len()],
}

impl Namesake {
    pub(crate) fn of(graph: &Graph, ci: Position) -> Self {
        let text = |name: &str| {
            let item = visible_value(graph.records(ci), name)?.items().next()?;
            (!is_meaningless(item)).then(|| fold_case(item.trim()))
        };
        let layers = graph.layered_records(ci).map(|(layer, _)| layer).collect();
        Self { ci: graph.id(ci), layers, telling: TELLING.map(text) }
    }

    fn may_be(&self, other: &Self) -> bool {
        let mut both = self.telling.iter().zip(&other.telling);
        self.ci != other.ci && both.all(|(ours, theirs)| ours.is_none() || theirs.is_none() || ours == theirs)
    }
}

/// Those of a group that may be one thing with another of it. `sources` are the layers that are not manual.
pub fn suspects(group: &[Namesake], sources: &[LayerKey], budget: &Budget) -> Result<Vec<CiId>> {
    // A value that one source gives to several of its CIs does not identify them.
    let holders: HashMap<LayerKey, usize> =
        group.iter().flat_map(|it| it.layers.clone()).counts_with_hasher(<_>::default());
    let repeats_it = |layer: &LayerKey| sources.contains(layer) && holders[layer] > 1;
    let identified = group.iter().filter(|it| !it.layers.iter().any(repeats_it)).collect_vec();

    let mut found = Vec::new();
    for namesake in &identified {
        budget.check()?;
        found.extend(identified.iter().any(|other| namesake.may_be(other)).then_some(namesake.ci));
    }
    Ok(found)
}

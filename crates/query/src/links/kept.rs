//! What a graph keeps of its links, and hands on to the graphs of other revisions.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::CiId;

use super::{Derived, Link};

/// More come only of links that were renamed, or are gone.
const MAX_KEPT: usize = 1000;

/// By the names of a link's kind and relation. The lock is never held during work.
#[derive(Default)]
pub(crate) struct KeptLinks(Mutex<HashMap<(String, String), Earlier>>);

#[derive(Clone)]
pub(super) struct Earlier {
    pub derived: Arc<Derived>,
    /// `None` if it is of this very graph.
    pub outdated: Option<Arc<Outdated>>,
}

/// How a graph differs from the one for which a link was derived.
pub(super) struct Outdated {
    /// Those whose records differ, in order.
    pub cis: Vec<CiId>,
    /// Its CIs have the same positions, and its layers the same masks.
    pub has_same_shape: bool,
}

impl KeptLinks {
    /// `None` too if the link meant something else then.
    pub(super) fn get(&self, link: &Link) -> Option<Earlier> {
        self.all().get(&name_of(link)).filter(|earlier| *earlier.derived.link == *link).cloned()
    }

    pub(super) fn keep(&self, link: &Link, derived: &Arc<Derived>) {
        let mut all = self.all();
        if all.len() == MAX_KEPT {
            all.clear();
        }
        all.insert(name_of(link), Earlier { derived: Arc::clone(derived), outdated: None });
    }

    /// For a graph of other revisions. `changed_cis` is called only if there is a link.
    pub fn inherited(&self, changed_cis: impl FnOnce() -> Vec<CiId>, has_same_shape: bool) -> Self {
        let mut all = self.all().clone();
        if all.is_empty() {
            return Self::default();
        }
        let cis = changed_cis().into_iter().sorted().dedup().collect();
        let latest = Arc::new(Outdated { cis, has_same_shape });
        for Earlier { outdated, .. } in all.values_mut() {
            let with_latest = |older: Arc<Outdated>| {
                let cis = older.cis.iter().merge(&latest.cis).dedup().copied().collect();
                Arc::new(Outdated { cis, has_same_shape: has_same_shape && older.has_same_shape })
            };
            *outdated = Some(outdated.take().map_or_else(|| Arc::clone(&latest), with_latest));
        }
        Self(Mutex::new(all))
    }

    pub fn bytes(&self) -> usize {
        let of_outdated = |it: &Earlier| it.outdated.as_ref().map_or(0, |outdated| size_of_val(&*outdated.cis));
        self.all().values().map(|earlier| earlier.derived.bytes() + of_outdated(earlier)).sum()
    }

    pub fn clear(&self) {
        self.all().clear();
    }

    fn all(&self) -> MutexGuard<'_, HashMap<(String, String), Earlier>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn name_of(link: &Link) -> (String, String) {
    (link.kind.clone(), link.relation.clone())
}

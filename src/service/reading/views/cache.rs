//! The views that are kept in memory.
//!
//! A layer at one revision never changes, so nothing here is ever invalidated. A request says which revisions it
//! wants, from its own snapshot and for the layers that its caller may read, and gets those or nothing.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use itertools::Itertools;
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

use crate::model::{LayerKey, Revision, Time};
use crate::query::{Graph, LayerContent};

const MAX_VIEWS: usize = 16;

pub struct Cache {
    max_bytes: usize,
    state: Mutex<State>,
}

/// One state of a layer.
#[derive(Clone, Copy, PartialEq)]
pub struct Version {
    pub layer: LayerKey,
    pub revision: Revision,
    /// When that revision was written. After a restore, the database gives its numbers to other changes.
    pub written_at: Option<Time>,
}

#[derive(Default)]
struct State {
    /// The one that was used last is first.
    views: VecDeque<CachedView>,
    /// Whoever loads a layer holds its lock, so that requests which come together load it once.
    loading: HashMap<LayerKey, Arc<AsyncMutex<()>>>,
    /// The sets of layers that did not fit, each with how many attributes and relations it had.
    too_large: VecDeque<(Vec<LayerKey>, usize)>,
}

struct CachedView {
    versions: Vec<Version>,
    graph: Arc<Graph>,
}

impl Cache {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, state: Mutex::default() }
    }

    /// Whether it has a view of these revisions. Only [`Self::get`] can tell whether that is of the same changes.
    pub fn may_have(&self, revisions: &[(LayerKey, Revision)]) -> bool {
        let is_it =
            |view: &CachedView| view.versions.iter().map(|it| (it.layer, it.revision)).eq(revisions.iter().copied());
        self.state().views.iter().any(is_it)
    }

    pub fn get(&self, versions: &[Version]) -> Option<Arc<Graph>> {
        let views = &mut self.state().views;
        let used = views.remove(views.iter().position(|view| view.versions == versions)?)?;
        Some(Arc::clone(&views.push_front_mut(used).graph))
    }

    /// All states of the layer that some view has.
    pub fn versions_of(&self, layer: LayerKey) -> Vec<(Version, Arc<LayerContent>)> {
        let state = self.state();
        let all = state.views.iter().flat_map(|view| view.versions.iter().zip(view.graph.layers()));
        all.filter(|(version, _)| version.layer == layer).map(|(version, (_, it))| (*version, Arc::clone(it))).collect()
    }

    /// Tells whether it fits.
    pub fn insert(&self, versions: Vec<Version>, graph: &Arc<Graph>) -> bool {
        let view = CachedView { versions, graph: Arc::clone(graph) };
        let fits = bytes_of([&view]) <= self.max_bytes;
        if fits {
            self.state().views.push_front(view);
            self.make_room(0);
        }
        fits
    }

    /// Drops the views that were used longest ago until so many more bytes fit, and tells whether they do.
    pub fn make_room(&self, bytes: usize) -> bool {
        let Some(allowed) = self.max_bytes.checked_sub(bytes) else { return false };
        let mut dropped = Vec::new();
        let mut state = self.state();
        while bytes_of(&state.views) > allowed || state.views.len() > MAX_VIEWS {
            // The last view's columns are cheaper to make again than the view is to load.
            if state.views.len() == 1 {
                state.views[0].graph.forget_answers();
                if bytes_of(&state.views) <= allowed {
                    break;
                }
            }
            dropped.extend(state.views.pop_back());
        }
        // Freeing a large view takes a while, for which the lock is not needed.
        drop(state);
        true
    }

    /// `size` counts the layers' attributes and relations. They are tried again once that has shrunk by a tenth.
    pub fn may_fit(&self, layers: &[LayerKey], size: usize) -> bool {
        let is_known = |(known, too_many): &(Vec<LayerKey>, usize)| known == layers && size >= too_many - too_many / 10;
        self.max_bytes > 0 && !self.state().too_large.iter().any(is_known)
    }

    pub fn note_too_large(&self, layers: Vec<LayerKey>, size: usize) {
        let too_large = &mut self.state().too_large;
        too_large.push_front((layers, size));
        too_large.truncate(MAX_VIEWS);
    }

    /// The locks are taken in one order, so there is no deadlock.
    pub async fn lock_for_loading(&self, layers: &[LayerKey]) -> Vec<OwnedMutexGuard<()>> {
        let mut held = Vec::new();
        for layer in layers.iter().sorted_unstable().dedup() {
            let lock = Arc::clone(self.state().loading.entry(*layer).or_default());
            held.push(lock.lock_owned().await);
        }
        held
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        bytes_of(&self.state().views)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Two revisions of a layer share most records, and yet each counts in full. So this is never too low.
fn bytes_of<'a>(views: impl IntoIterator<Item = &'a CachedView> + Clone) -> usize {
    let layers = views.clone().into_iter().flat_map(|view| view.graph.layers()).map(|(_, layer)| layer);
    let of_layers: usize = layers.unique_by(|layer| Arc::as_ptr(layer)).map(|layer| layer.bytes()).sum();
    of_layers + views.into_iter().map(|view| view.graph.own_bytes()).sum::<usize>()
}

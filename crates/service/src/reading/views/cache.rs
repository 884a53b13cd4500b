//! The views that are kept in memory, and the layers as their last ingests left them.
//!
//! A layer at one [`Version`] never changes, so no view goes stale. A request says which revisions it wants, from its own
//! snapshot and for the layers that its caller may read, and gets those or nothing. A kept layer is handed to one
//! ingest, and is dropped if another write has come in between or the layer is deleted.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use itertools::{EitherOrBoth, Itertools};
use stratigraph_model::{Content, Layer, LayerKey, Result, Revision, Time};
use stratigraph_plan::Foresight;
use stratigraph_query::{Graph, LayerContent};
use stratigraph_sources::LastRead;
use stratigraph_store::Reader;
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};
use tokio::task::JoinHandle;

use crate::drop_later;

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
    /// An erasure changes all revisions.
    pub erasures: i32,
}

#[derive(Default)]
struct State {
    /// The one that was used last is first.
    views: VecDeque<CachedView>,
    /// Oldest first. They only save the next ingest a reading, so they get the room that the views leave.
    written: VecDeque<WrittenLayer>,
    /// Whoever loads a layer holds its lock, so that requests which come together load it once.
    loading: HashMap<LayerKey, Arc<AsyncMutex<()>>>,
    /// The sets of layers that did not fit, each with how many attributes and relations it had.
    too_large: VecDeque<(Vec<LayerKey>, usize)>,
}

struct CachedView {
    versions: Vec<Version>,
    graph: Arc<Graph>,
}

/// A layer as its last whole ingest left it.
pub struct WrittenLayer {
    pub id: String,
    pub version: Version,
    pub bytes: usize,
    pub last_read: Option<Arc<LastRead>>,
    /// It may still be in the making.
    pub leftover: JoinHandle<Leftover>,
}

pub struct Leftover {
    pub content: Content,
    /// `None` if there was room only for the content.
    pub foresight: Option<Foresight>,
}

impl Version {
    pub async fn of_each(reader: &Reader, revisions: &[(&Layer, Revision)]) -> Result<Vec<Self>> {
        let keys = revisions.iter().map(|(layer, revision)| (layer.key, *revision)).collect();
        let changesets = reader.changesets_by_revision(keys).await?;
        let version = |&(layer, revision): &(&Layer, Revision)| Self {
            layer: layer.key,
            revision,
            written_at: changesets.get(&(layer.key, revision)).map(|it| it.created_at),
            erasures: layer.erasures,
        };
        Ok(revisions.iter().map(version).collect())
    }
}

impl Cache {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, state: Mutex::default() }
    }

    /// Whether it has a view of these revisions. Only [`Self::get`] can tell whether that is of the same changes.
    pub fn may_have(&self, revisions: &[(&Layer, Revision)]) -> bool {
        let wanted = || revisions.iter().map(|(layer, revision)| (layer.key, *revision));
        let is_it = |view: &CachedView| view.versions.iter().map(|it| (it.layer, it.revision)).eq(wanted());
        self.state().views.iter().any(is_it)
    }

    pub fn get(&self, versions: &[Version]) -> Option<Arc<Graph>> {
        let views = &mut self.state().views;
        let used = views.remove(views.iter().position(|view| view.versions == versions)?)?;
        Some(Arc::clone(&views.push_front_mut(used).graph))
    }

    /// A view of exactly these layers, at any revisions.
    pub fn last_used_of(&self, layers: &[LayerKey]) -> Option<Arc<Graph>> {
        let has_them = |view: &&CachedView| view.versions.iter().map(|version| &version.layer).eq(layers);
        self.state().views.iter().find(has_them).map(|view| Arc::clone(&view.graph))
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

    pub fn could_hold(&self, bytes: usize) -> bool {
        bytes <= self.max_bytes
    }

    /// Keeps what an ingest has left in its layer, if the views leave room for it.
    pub fn keep_written(&self, layer: WrittenLayer) {
        let older = self.take_any_written(layer.version.layer);
        self.state().written.push_back(layer);
        self.make_room(0);
        drop(older);
    }

    /// Hands that over to the next ingest, if the layer is still as it was left.
    pub fn take_written(&self, version: Version) -> Option<WrittenLayer> {
        let kept = self.take_any_written(version.layer)?;
        if kept.version == version {
            return Some(kept);
        }
        drop_later(kept);
        None
    }

    /// What the last ingests of the layers with these IDs have read. The latest is first.
    pub fn last_reads(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Arc<LastRead>> {
        let state = self.state();
        state
            .written
            .iter()
            .rev()
            .filter(|kept| is_wanted(&kept.id))
            .filter_map(|kept| kept.last_read.clone())
            .collect()
    }

    pub fn forget_written(&self, layer: LayerKey) {
        drop_later(self.take_any_written(layer));
    }

    fn take_any_written(&self, layer: LayerKey) -> Option<WrittenLayer> {
        let written = &mut self.state().written;
        written.remove(written.iter().position(|kept| kept.version.layer == layer)?)
    }

    /// Drops views, outdated ones first and then those that were used longest ago, until so many more bytes fit, and tells whether they do.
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
            // A small layer that is written all the time must not push out a large one that is current.
            let place = state.superseded_view().unwrap_or(state.views.len() - 1);
            dropped.extend(state.views.remove(place));
        }
        // Whoever reads after each write leaves views behind that hardly anyone wants again. An ingest has more use
        // for the room.
        while bytes_of(&state.views) + state.written_bytes() > allowed
            && let Some(place) = state.superseded_view()
        {
            dropped.extend(state.views.remove(place));
        }
        let room_left = allowed.saturating_sub(bytes_of(&state.views));
        let mut dropped_layers = Vec::new();
        while state.written_bytes() > room_left {
            dropped_layers.extend(state.written.pop_front());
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
        let state = self.state();
        bytes_of(&state.views) + state.written_bytes()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// The place of the view that was used longest ago, of those whose layers another has at later revisions. The view
    /// that was used last is never one.
    fn superseded_view(&self) -> Option<usize> {
        let supersedes = |later: &CachedView, view: &CachedView| {
            let is_as_late = |pair: EitherOrBoth<&Version>| {
                pair.both().is_some_and(|(theirs, ours)| theirs.layer == ours.layer && theirs.revision >= ours.revision)
            };
            later.versions != view.versions && later.versions.iter().zip_longest(&view.versions).all(is_as_late)
        };
        (1..self.views.len()).rfind(|place| self.views.iter().any(|later| supersedes(later, &self.views[*place])))
    }

    fn written_bytes(&self) -> usize {
        self.written.iter().map(|kept| kept.bytes).sum()
    }
}

/// A revision of a layer counts with what it does not share with the next. So this is never too low.
fn bytes_of<'a>(views: impl IntoIterator<Item = &'a CachedView> + Clone) -> usize {
    let all = views.clone().into_iter().flat_map(|view| view.versions.iter().zip(view.graph.layers()));
    let distinct = all.map(|(version, (_, content))| (version, content)).unique_by(|(_, content)| Arc::as_ptr(content));
    let sorted = distinct
        .sorted_by_key(|(version, content)| (version.layer, version.revision, Arc::as_ptr(content)))
        .collect_vec();

    let mut bytes = views.into_iter().map(|view| view.graph.own_bytes()).sum();
    for (place, (version, content)) in sorted.iter().enumerate() {
        bytes += match sorted.get(place + 1) {
            Some((next, later)) if next.layer == version.layer => content.bytes_beside(later),
            _ => content.bytes(),
        };
    }
    bytes
}

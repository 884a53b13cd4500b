//! Questions about a view, and about the past.

pub mod change_body;
pub mod changes;
pub mod cis;
pub mod ends;
mod export;
pub mod feed;
pub mod history;
mod lists;
mod origins;
pub mod relations;
mod search;
mod series;
pub mod silence;
pub mod survey;
pub mod table;
pub mod traverse;
pub mod views;

use std::sync::{Arc, OnceLock, Weak};

use foldhash::HashMap;
use stratigraph_model::{Changeset, LayerKey, LayerStatus, Revision, Sightings, Time, ViewLayer};
use stratigraph_query::Graph;
use stratigraph_query::kinds::Kinds;
use tokio::sync::{Mutex, OnceCell};

/// What a [`Viewer`](crate::Viewer) has loaded, so that the fields of one request share it.
#[derive(Default)]
pub struct AtHand {
    pub(crate) kinds: OnceCell<Arc<Kinds>>,
    now: OnceLock<Time>,
    latest_changesets: OnceCell<HashMap<(LayerKey, Revision), Changeset>>,
    layer_statuses: OnceCell<HashMap<LayerKey, LayerStatus>>,
    graphs: std::sync::Mutex<Vec<GraphAtHand>>,
    /// The last that were read in full. A scrape asks for them once for each kind.
    sightings: Mutex<Option<SightingsAtHand>>,
    /// So one request keeps only one core busy.
    turn_to_work: Mutex<()>,
}

/// The graph of the view that has these layers.
type GraphAtHand = (Vec<ViewLayer>, Weak<Graph>);

/// The last-seen times of each of these layers.
struct SightingsAtHand {
    layers: Vec<ViewLayer>,
    times: Arc<[Sightings]>,
}

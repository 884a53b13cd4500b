//! Joins and parts the records of all layers by their keys: on request, or on a schedule.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::Utc;
use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{Error, Layer, LayerKey, Result, Revision, Time};
use stratigraph_plan::{self as plan, Doubt, KeyedLayer, Regrouping};
use stratigraph_store::Reader;
use tokio::sync::Mutex;

use crate::access::Monitor;
use crate::jobs::{Job, Lease};
use crate::writing::write::Purpose;
use crate::{Admin, Caller, LayerChange, Service, compute, off_workers};

/// A count of the regroupings that wait is kept for so many times as long as it took, whatever changes meanwhile.
const KEPT_FOR: u32 = 20;
/// One that took less than this is made again after any change.
const CHEAP: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Reconciled {
    pub regroupings: Vec<Regrouping>,
    pub doubts: Vec<Doubt>,
    pub layers: Vec<LayerChange>,
}

/// The last count of the regroupings that wait.
#[derive(Default)]
pub struct WaitingRegroupings(Arc<Mutex<Option<Count>>>);

struct Count {
    regroupings: usize,
    of_layers: Vec<LayerState>,
    kept_until: Instant,
}

/// An ingest may change a layer's keys and nothing else.
#[derive(PartialEq)]
struct LayerState {
    key: LayerKey,
    revision: Revision,
    last_ingest: Option<u128>,
}

/// The run that `serve --reconcile` asks for.
pub struct ScheduledReconcile {
    next_slot: Option<Time>,
}

impl Admin {
    pub async fn reconcile(&self, dry_run: bool) -> Result<Reconciled> {
        let write = self.begin(dry_run).await?;
        if write.layers.iter().all(|layer| layer.key_lists.is_empty()) {
            return Ok(Reconciled::default());
        }
        let keyed = keyed_layers(write.reader(), &write.layers).await?;
        let decisions = write.reader().decisions().await?;
        // At most, each record with keys becomes a CI of its own.
        let first_new = write.reserve_ids(keyed.iter().map(|it| it.notes.len()).sum()).await?;
        let plan = compute(move || Ok(plan::reconcile(&keyed, &decisions, first_new))).await?;

        let mut unmade: HashSet<_> = plan.regroupings.iter().filter(|it| it.is_new).map(|it| it.ci).collect();
        let mut plans = Vec::new();
        for (layer, moves) in write.layers.iter().zip(&plan.moves) {
            let Some(mut planned) = write.plan_moves(layer, moves).await? else { continue };
            planned.create(moves.0.values().copied().filter(|ci| unmade.remove(ci)).collect());
            plans.push(planned);
        }
        if let Some(writer) = write.writer() {
            writer.forget_prompts().await?;
        }
        write.finish(&mut plans, Purpose::Reconcile { merges: &plan.merges }).await?;
        let layers = plans.into_iter().map(LayerChange::from).collect();
        Ok(Reconciled { regroupings: plan.regroupings, doubts: plan.doubts, layers })
    }
}

impl Monitor {
    /// How many CIs `reconcile` would regroup. Counting reads all records, so a large inventory's count may be old.
    pub async fn waiting_regroupings(&self) -> Result<usize> {
        let viewer = self.viewer();
        let layers = viewer.layers().await?.iter().map(|layer| Layer::clone(layer)).collect_vec();
        if layers.iter().all(|layer| layer.key_lists.is_empty()) {
            return Ok(0);
        }
        let state = |it: &Layer| LayerState { key: it.key, revision: it.revision, last_ingest: it.last_ingest };
        let of_layers = layers.iter().map(state).collect_vec();
        let mut last = Arc::clone(&viewer.service().regroupings.0).lock_owned().await;
        if let Some(count) = last.as_ref().filter(|it| it.of_layers == of_layers || Instant::now() < it.kept_until) {
            return Ok(count.regroupings);
        }
        // The planner cannot be stopped, so the count goes on without its request, and is kept for the next.
        let viewer = Arc::clone(viewer);
        let counting = off_workers(async move {
            let start = Instant::now();
            let reader = viewer.reader().await?;
            let keyed = keyed_layers(reader, &layers).await?;
            let decisions = reader.decisions().await?;
            let regroupings = plan::reconcile(&keyed, &decisions, reader.provisional_key().await?).regroupings.len();
            let kept_until = Instant::now() + start.elapsed().saturating_sub(CHEAP) * KEPT_FOR;
            *last = Some(Count { regroupings, of_layers, kept_until });
            Ok(regroupings)
        });
        tokio::spawn(counting).await.map_err(Error::internal)??
    }
}

impl Job for ScheduledReconcile {
    const POLL: Duration = Duration::from_millis(250);

    async fn due(service: &Service, since_last_poll: Range<Time>) -> Result<Vec<Self>> {
        let due = service.reconcile_schedule.iter().filter(|schedule| schedule.slot_in(&since_last_poll).is_some());
        Ok(due.map(|schedule| Self { next_slot: schedule.next_after(since_last_poll.end) }).collect())
    }

    fn name(&self) -> String {
        "reconcile".to_owned()
    }

    async fn run(&mut self, lease: &Lease) -> Result<Duration> {
        let done = lease.service().session(Caller::admin("schedule")).admin()?.reconcile(false).await?;
        tracing::info!(regroupings = done.regroupings.len(), doubts = done.doubts.len(), "reconciled");
        // This keeps a server whose clock is a little behind from running it again, and ends well before the next time.
        let until_next = self.next_slot.and_then(|slot| (slot - Utc::now()).to_std().ok()).unwrap_or_default();
        Ok((until_next / 2).min(Duration::from_secs(60)))
    }
}

async fn keyed_layers(reader: &Reader, layers: &[Layer]) -> Result<Vec<KeyedLayer>> {
    let mut keyed = Vec::new();
    for layer in layers {
        let records = reader.all_records(layer.key).await?;
        keyed.push(KeyedLayer { layer: layer.clone(), records, notes: reader.all_key_notes(layer).await? });
    }
    Ok(keyed)
}

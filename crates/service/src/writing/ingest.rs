//! The one ingest, behind every route.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::{SubsecRound, Utc};
use futures_util::future::BoxFuture;
use itertools::Itertools;
use stratigraph_model::{
    ALL_LAYERS, Candidate, Cause, Changeset, Counts, Delta, Error, Layer, LayerSettings, Message, Payload, PreviewId,
    Result, Scope, StoredIssue, Time,
};
use stratigraph_plan::{self as plan, Fingerprint, JoinNote, Move, Outline, Placement, Plan};
use stratigraph_store::{Indexer, is_worth_looking_up, names_to_index};

use super::kept_layer::KeptLayer;
use super::planning::{Admitted, Ingest};
use super::write::{IngestRecord, LayerPlan, Purpose, Write};
use crate::administration::layers::find;
use crate::{IngestOptions, LayerWriter, compute, drop_later, off_workers};

pub struct Report {
    pub layer: Arc<Layer>,
    pub dry_run: bool,
    /// Its source was not read in full.
    pub is_partial: bool,
    pub changeset: Option<Changeset>,
    /// Only for a dry run.
    pub preview: Option<PreviewId>,
    pub counts: Counts,
    pub delta: Delta,
    pub issues: Vec<StoredIssue>,
    pub candidates: Arc<Vec<Candidate>>,
    pub placements: Vec<Placement>,
    pub joins: Vec<JoinNote>,
    pub moves: Vec<Move>,
}

/// What an ingest has written, or in a dry run would write.
struct Stored {
    layer_plan: LayerPlan,
    identity_names: BTreeSet<String>,
    is_partial: bool,
}

impl Report {
    fn new(ingest: Ingest, plan: Plan, stored: Stored) -> Self {
        let candidates = Arc::clone(&ingest.payload.cis);
        drop_later(ingest.payload);
        let LayerPlan { layer, delta, counts, issues, changeset, preview, .. } = stored.layer_plan;
        Self {
            layer: Arc::new(layer),
            dry_run: ingest.options.dry_run,
            is_partial: stored.is_partial,
            changeset,
            preview,
            counts,
            delta,
            issues: issues.raised,
            candidates,
            placements: plan.placements,
            joins: plan.joins,
            moves: plan.moves,
        }
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        drop_later((std::mem::take(&mut self.candidates), std::mem::take(&mut self.delta)));
    }
}

impl LayerWriter {
    /// Replaces what the payload covers of the layer. A source that could not make a payload passes
    /// its error, so that the failed run is recorded like any other.
    pub async fn ingest(&self, mut options: IngestOptions, payload: Result<Payload>) -> Result<Report> {
        self.spell_out_read_layers(&mut options).await?;
        let writer = self.clone().held_to(options.preview);
        // As a task of its own it ends, and is recorded, even if the client hangs up.
        let task = tokio::spawn(off_workers(async move {
            let started_at = Utc::now();
            let result = match writer.admit(&mut options, payload).await {
                Ok(admitted) => writer.try_ingest(&options, admitted, started_at).await,
                Err(error) => Err(error),
            };
            writer.note_outcome(&options, started_at, &result).await;
            result
        }));
        task.await.map_err(Error::internal)??
    }

    fn try_ingest<'a>(
        &'a self,
        options: &'a IngestOptions,
        admitted: Admitted,
        started_at: Time,
    ) -> BoxFuture<'a, Result<Report>> {
        Box::pin(async move {
            let mut write = self.begin(&options.read_layer_ids(self.layer()), options.dry_run).await?;
            self.create_layer_if_asked(&mut write, options).await?;
            let ingest = self.prepare(&write, options, admitted).await?;

            let mut kept = KeptLayer::take(&self.service().cache, &ingest, write.reader()).await?;
            let mut plan = ingest.plan(&write, &mut kept).await?;
            self.session().hold_items(&ingest.payload, Some(plan.issues.len()))?;

            let stored = store(write, &ingest, &mut plan, started_at).await?;
            kept.put_back(&ingest, &mut plan, &stored.layer_plan).await;
            self.index_read_layers(&ingest, &stored.identity_names).await;
            Ok(Report::new(ingest, plan, stored))
        })
    }

    /// Refuses a payload that is faulty, or for which there is no room. The options then have all that it says too.
    async fn admit(&self, options: &mut IngestOptions, payload: Result<Payload>) -> Result<Admitted> {
        let mut payload = options.combine_with(self.layer(), payload?)?;
        options.check(self.layer())?;
        let checking = compute(move || {
            payload.check()?;
            payload.settle();
            Ok(Arc::new(payload))
        });
        let payload = checking.await?;
        options.extent = payload.coverage.extent.clone();
        options.observed_at = payload.observed_at;
        // Many tiny items take more memory than their bytes tell, so they count against `--max-pending` too.
        self.session().hold_items(&payload, None)?;

        // These two need no layer, and so are made before the locks are taken, each on a core of its own.
        let [to_outline, to_hash] = [Arc::clone(&payload), Arc::clone(&payload)];
        let outlining = compute(move || Ok(Arc::new(Outline::of(&to_outline))));
        let hashing = compute(move || Ok(Fingerprint::of(&to_hash)));
        let (outline, fingerprint) = tokio::try_join!(outlining, hashing)?;
        Ok(Admitted { payload, outline, fingerprint })
    }

    async fn create_layer_if_asked(&self, write: &mut Write<'_>, options: &IngestOptions) -> Result<()> {
        if !options.create_layer || find(&write.layers, self.layer()).is_ok() {
            return Ok(());
        }
        let admin = self.session().admin();
        let admin = admin.map_err(|error| error.at(format_args!("creating the layer {}", self.layer())))?;
        write.create_layer(&admin, new_layer(self.layer(), options)).await
    }

    /// Puts all layers, in the order of the default view, in place of [`ALL_LAYERS`].
    async fn spell_out_read_layers(&self, options: &mut IngestOptions) -> Result<()> {
        let Some(position) = options.read_layers.iter().flatten().position(|id| id == ALL_LAYERS) else {
            return Ok(());
        };
        let viewer = self.session().viewer();
        let mut ranks = viewer.layers().await?.iter().map(|layer| layer.rank()).collect_vec();
        if ranks.iter().all(|(_, id)| id != self.layer()) {
            ranks.push(new_layer(self.layer(), options).rank());
            ranks.sort();
        }
        options.read_layers.get_or_insert_default().splice(position..=position, ranks.into_iter().map(|(_, id)| id));
        Ok(())
    }

    async fn note_outcome(&self, options: &IngestOptions, started_at: Time, result: &Result<Report>) {
        let layer = self.layer();
        let dry_run = options.dry_run;
        let seconds = (Utc::now() - started_at).as_seconds_f64();
        match result {
            Ok(report) => {
                let changes = report.counts.total();
                let issues = report.issues.len();
                tracing::info!(layer, dry_run, seconds, changes, issues, "ingested");
                if !dry_run {
                    self.service().metrics.count_ingest(layer, seconds, changes, report.is_partial);
                }
            }
            Err(error) => {
                tracing::warn!(layer, dry_run, seconds, error = error.to_string(), "ingest failed");
                // An outdated dry run is no failure of the source.
                if !dry_run && error.cause != Cause::OutdatedPreview {
                    // One that came too late is older than the run that overtook it, and must not pass for the latest.
                    let time = options
                        .observed_at
                        .filter(|_| error.cause == Cause::Late)
                        .unwrap_or(started_at)
                        .min(started_at);
                    // Its own failure is logged, and must not hide the first.
                    self.service().record_failure(layer, &options.extent, time, &error.message()).await.ok();
                }
            }
        }
    }

    /// Lets the next such ingest look its CIs up in the other layers that it reads.
    async fn index_read_layers(&self, ingest: &Ingest<'_>, names: &BTreeSet<String>) {
        if ingest.options.dry_run {
            return;
        }
        for layer in ingest.read_layers.iter().filter(|layer| layer.key != ingest.layer.key) {
            // The ingest is done; without the index, the next is only slower.
            self.index_names(layer, names).await.ok();
        }
    }

    async fn index_names(&self, layer: &Layer, names: &BTreeSet<String>) -> Result<()> {
        if names_to_index(layer, names, Indexer::Reader).is_empty() {
            return Ok(());
        }
        let writer = self.service().store.write(&[&layer.id], &[]).await?;
        let mut layer = find(&writer.layers().await?, &layer.id)?.clone();
        writer.index_names(&mut layer, names, Indexer::Reader).await?;
        writer.save_layer(&layer).await?;
        Ok(writer.commit().await?)
    }
}

/// Applies the plan, with all that is recorded beside it.
async fn store(write: Write<'_>, ingest: &Ingest<'_>, plan: &mut Plan, started_at: Time) -> Result<Stored> {
    let Ingest { options, payload, read_layers, fingerprint, .. } = ingest;
    let mut layer = ingest.layer.clone();
    layer.job_scope = options.job_scope.clone().or(layer.job_scope);
    layer.record_settings = options.record_settings.clone().or(layer.record_settings);
    let mut layer_plan = write.plan_layer(layer, payload, plan).await?;
    let identity_names = identity_names(payload, &layer_plan.layer, read_layers);
    let shortfall = plan.shortfall.as_deref().map(Message::of_foreign_text);
    let record = IngestRecord {
        started_at,
        extent: &payload.coverage.extent,
        seen_at: write.seen_at(payload),
        shortfall: shortfall.as_ref(),
        fingerprint: *fingerprint,
        read_layers,
        identity_names: &identity_names,
        observed_at: payload.observed_at,
        observed: std::mem::take(&mut plan.observed),
    };
    write.finish(std::slice::from_mut(&mut layer_plan), Purpose::Ingest(record)).await?;
    Ok(Stored { layer_plan, identity_names, is_partial: shortfall.is_some() })
}

impl Write<'_> {
    /// Takes the delta and the issues out of the plan, and adds what else the ingest stores: last-seen times and keys.
    async fn plan_layer(&self, mut layer: Layer, payload: &Payload, plan: &mut Plan) -> Result<LayerPlan> {
        if let Some(scope) = payload.coverage.scope().filter(|scope| scope.labels().next().is_some()) {
            layer.scope_attributes.insert(scope.attribute.to_string());
        }
        layer.coined_names.add(&payload.mappings);
        let mut planned = LayerPlan::new(layer, plan.counts, std::mem::take(&mut plan.delta));
        // An ingest whose candidates do not find their own CIs has seen nothing.
        if let Some(visits) = &plan.visits {
            planned.sightings =
                self.plan_sightings(&planned.layer, &payload.coverage.extent, visits, self.seen_at(payload)).await?;
            planned.keys = self.plan_keys(&mut planned.layer, payload, &plan.placements).await?;
            planned.moves = plan.moves.iter().map(Move::to_record).collect();
            planned.claims = std::mem::take(&mut plan.claims);
            planned.prompts = std::mem::take(&mut plan.prompts);
            planned.unread_cis = std::mem::take(&mut plan.unread_cis);
        }
        if payload.cis.is_empty() && plan.shortfall.is_none() {
            planned.ended.extend(payload.coverage.scope().into_iter().flat_map(Scope::topics));
        }
        planned.issues = self.plan_issues(&planned.layer, std::mem::take(&mut plan.issues), &plan.examined).await?;
        Ok(planned)
    }

    fn seen_at(&self, payload: &Payload) -> Time {
        payload.observed_at.map_or(self.now, |time| time.trunc_subsecs(6).min(self.now))
    }
}

/// The attributes and keys by which the next such ingest can look its CIs up.
fn identity_names(payload: &Payload, write_layer: &Layer, read_layers: &[Layer]) -> BTreeSet<String> {
    let mut names = plan::identity_names(&payload.cis);
    // Indexing keys takes longer than all the rest of a first load, so it waits for an ingest that has use for it.
    if is_worth_looking_up(payload.cis.len(), &read_layers.iter().chain([write_layer]).collect_vec()) {
        names.extend(plan::key_names(&payload.cis));
    }
    names
}

/// The write layer, as the ingest creates it.
fn new_layer(id: &str, options: &IngestOptions) -> Layer {
    let settings = LayerSettings {
        remember_days: options.remember_days,
        max_removal_percent: options.layer_removal_percent,
        ..LayerSettings::default()
    };
    Layer { id: id.to_owned(), settings, ..Layer::default() }
}

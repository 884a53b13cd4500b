//! The one ingest, behind every route.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::{SubsecRound, Utc};
use itertools::Itertools;
use stratigraph_model::{
    ALL_LAYERS, Candidate, Changeset, Counts, Delta, Error, Layer, LayerSettings, Payload, Result, StoredIssue, Time,
};
use stratigraph_plan::{self as plan, JoinNote, Placement, Plan};
use stratigraph_store::{Indexer, Reader, is_worth_looking_up, names_to_index};

use super::planning::Ingest;
use super::write::{IngestRecord, LayerPlan, Locks, Purpose, Write};
use crate::administration::layers::find;
use crate::reading::views::Version;
use crate::{IngestOptions, Session, compute, drop_later};

/// The `remember_days` of layers that are created for integrations and scans, whose hosts come and go.
pub const SCAN_MEMORY_DAYS: u16 = 30;

pub struct Report {
    pub layer: Arc<Layer>,
    pub dry_run: bool,
    /// Its source was not read in full.
    pub is_partial: bool,
    pub changeset: Option<Changeset>,
    pub counts: Counts,
    pub delta: Delta,
    pub issues: Vec<StoredIssue>,
    pub candidates: Arc<Vec<Candidate>>,
    pub placements: Vec<Placement>,
    pub joins: Vec<JoinNote>,
}

impl Drop for Report {
    fn drop(&mut self) {
        drop_later((std::mem::take(&mut self.candidates), std::mem::take(&mut self.delta)));
    }
}

impl Session {
    /// Replaces what the payload covers of the write layer. A source that could not make a payload passes
    /// its error, so that the failed run is recorded like any other.
    pub async fn ingest(&self, mut options: IngestOptions, payload: Result<Payload>) -> Result<Report> {
        self.check_write(&options.write_layer)?;
        self.spell_out_read_layers(&mut options).await?;
        let session = self.fresh();
        // As a task of its own it ends, and is recorded, even if the client hangs up.
        let task = tokio::spawn(async move {
            let started_at = Utc::now();
            let result = match payload.and_then(|payload| options.combine_with(payload)) {
                Ok(payload) => session.try_ingest(&options, payload, started_at).await,
                Err(error) => Err(error),
            };
            session.note_outcome(&options, started_at, &result).await;
            result
        });
        task.await.map_err(Error::internal)?
    }

    async fn try_ingest(&self, options: &IngestOptions, mut payload: Payload, started_at: Time) -> Result<Report> {
        options.check()?;
        let payload = compute(move || {
            payload.check()?;
            payload.coverage.settle(&payload.cis);
            Ok(Arc::new(payload))
        })
        .await?;

        // Many tiny items take more memory than their bytes tell, so they count against `--max-pending` too.
        self.hold_items(&payload, None)?;

        let read = options.read_layer_ids();
        let mut write = self.begin(Locks::Layer { write: &options.write_layer, read: &read }, options.dry_run).await?;
        if options.create_layer && find(&write.layers, &options.write_layer).is_err() {
            self.check_admin().map_err(|error| error.at(format_args!("creating the layer {}", options.write_layer)))?;
            write.create_layer(new_layer(options)).await?;
        }
        let ingest = self.prepare(&write, options, payload).await?;
        // A source that sends its whole layer will do so again, so the layer stays in memory in between.
        let keeps_layer = ingest.payload.coverage.is_whole() && !options.dry_run;
        let version = if keeps_layer { Some(version_of(&ingest.layer, write.reader()).await?) } else { None };
        let cached_content = version.and_then(|version| self.service.cache.take_written(version));
        let (mut plan, fingerprint) = ingest.plan(&write, cached_content).await?;
        let Ingest { payload, mut layer, read_layers, .. } = ingest;
        self.hold_items(&payload, Some(plan.issues.len()))?;

        layer.job_scope = options.job_scope.clone().or(layer.job_scope);
        let mut planned = write.plan_layer(layer, &payload, &mut plan).await?;
        let identity_names = identity_names(&payload, &planned.layer, &read_layers);
        let shortfall = payload.shortfall();
        let record = IngestRecord {
            started_at,
            shortfall: shortfall.as_deref(),
            fingerprint,
            read_layers: &read_layers,
            identity_names: &identity_names,
            observed_at: payload.observed_at,
            observed: plan.observed,
        };
        write.finish(std::slice::from_mut(&mut planned), Purpose::Ingest(record)).await?;
        let written_at = planned.changeset.as_ref().map(|changeset| changeset.created_at);
        let version = version.map(|old| Version {
            revision: planned.layer.revision,
            written_at: written_at.or(old.written_at),
            ..old
        });
        let cache = Arc::clone(&self.service.cache);
        // Measuring a large layer takes a while, and so does freeing one that is not kept.
        let keeping = compute(move || {
            if let Some((version, content)) = version.zip(plan.content) {
                cache.keep_written(version, content);
            }
            Ok(())
        });
        keeping.await.ok();

        for layer in read_layers.iter().filter(|layer| layer.key != planned.layer.key && !options.dry_run) {
            // The ingest is done; without the index, the next is only slower.
            self.index_names(layer, &identity_names).await.ok();
        }
        let report = Report {
            layer: Arc::new(planned.layer),
            dry_run: options.dry_run,
            is_partial: shortfall.is_some(),
            changeset: planned.changeset,
            counts: planned.counts,
            delta: planned.delta,
            issues: planned.issues.raised,
            candidates: Arc::clone(&payload.cis),
            placements: plan.placements,
            joins: plan.joins,
        };
        drop_later(payload);
        Ok(report)
    }

    /// Puts all layers, in the order of the default view, in place of [`ALL_LAYERS`].
    async fn spell_out_read_layers(&self, options: &mut IngestOptions) -> Result<()> {
        let Some(position) = options.read_layers.iter().flatten().position(|id| id == ALL_LAYERS) else {
            return Ok(());
        };
        let session = self.fresh();
        let mut ranks = session.layers().await?.iter().map(|layer| layer.rank()).collect_vec();
        if ranks.iter().all(|(_, id)| *id != options.write_layer) {
            ranks.push(new_layer(options).rank());
            ranks.sort();
        }
        options.read_layers.get_or_insert_default().splice(position..=position, ranks.into_iter().map(|(_, id)| id));
        Ok(())
    }

    async fn note_outcome(&self, options: &IngestOptions, started_at: Time, result: &Result<Report>) {
        let layer = &options.write_layer;
        let dry_run = options.dry_run;
        let seconds = (Utc::now() - started_at).as_seconds_f64();
        match result {
            Ok(report) => {
                let changes = report.counts.total();
                let issues = report.issues.len();
                tracing::info!(layer, dry_run, seconds, changes, issues, "ingested");
                if !dry_run {
                    self.service.metrics.count_ingest(layer, seconds, changes, report.is_partial);
                }
            }
            Err(error) => {
                tracing::warn!(layer, dry_run, seconds, error = error.message, "ingest failed");
                if !dry_run {
                    // Its own failure is logged, and must not hide the first.
                    self.service.record_failure(layer, started_at, &error.message).await.ok();
                }
            }
        }
    }

    /// Lets the next ingest that reads this layer look these names up in it.
    async fn index_names(&self, layer: &Layer, names: &BTreeSet<String>) -> Result<()> {
        if names_to_index(layer, names, Indexer::Reader).is_empty() {
            return Ok(());
        }
        let writer = self.service.store.write(&[&layer.id], &[]).await?;
        let mut layer = find(&writer.layers().await?, &layer.id)?.clone();
        writer.index_names(&mut layer, names, Indexer::Reader).await?;
        writer.save_layer(&layer).await?;
        Ok(writer.commit().await?)
    }
}

impl Write<'_> {
    /// Takes the delta and the issues out of the plan, and adds what else the ingest stores: last-seen times and keys.
    async fn plan_layer(&self, mut layer: Layer, payload: &Payload, plan: &mut Plan) -> Result<LayerPlan> {
        if let Some(scope) = payload.coverage.scope().filter(|scope| scope.labels().next().is_some()) {
            layer.scope_attributes.insert(scope.attribute.to_string());
        }
        let mut sightings = Default::default();
        let mut keys = Default::default();
        // An ingest whose candidates do not find their own CIs has seen nothing.
        if let Some(visits) = &plan.visits {
            let seen_at = payload.observed_at.map_or(self.now, |time| time.trunc_subsecs(6).min(self.now));
            sightings = self.plan_sightings(&layer, &payload.coverage.extent, visits, seen_at).await?;
            keys = self.plan_keys(&mut layer, payload, &plan.placements).await?;
        }
        let issues = self.plan_issues(&layer, std::mem::take(&mut plan.issues), &plan.examined).await?;
        let delta = std::mem::take(&mut plan.delta);
        Ok(LayerPlan { layer, delta, counts: plan.counts, sightings, issues, keys, changeset: None })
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

async fn version_of(layer: &Layer, reader: &Reader) -> Result<Version> {
    let changesets = reader.changesets_by_revision(vec![(layer.key, layer.revision)]).await?;
    let written_at = changesets.into_values().next().map(|changeset| changeset.created_at);
    Ok(Version { layer: layer.key, revision: layer.revision, written_at })
}

/// The write layer, as the ingest creates it.
fn new_layer(options: &IngestOptions) -> Layer {
    let settings = LayerSettings {
        remember_days: options.remember_days,
        max_removal_percent: options.layer_removal_percent,
        ..LayerSettings::default()
    };
    Layer { id: options.write_layer.clone(), settings, ..Layer::default() }
}

//! The one ingest, behind every route.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::{SubsecRound, TimeDelta, Utc};
use foldhash::HashMap;
use itertools::Itertools;

use super::uploads::check_job_scope;
use super::write::{IngestRecord, LayerPlan, Locks, Purpose, Write};
use crate::model::{
    ALL_LAYERS, Candidate, Changeset, CiId, Code, Content, Counts, Delta, Error, Layer, LayerSettings, Name, Payload,
    Result, StoredIssue, Time,
};
use crate::plan::{
    self, Fingerprint, Guards, JoinNote, NamedCi, Observed, Outline, Placed, Placement, Plan, RemovalLimit, Snapshot,
};
use crate::service::administration::layers::find;
use crate::service::reading::views::Version;
use crate::service::{IngestOptions, Session, compute, drop_later};
use crate::store::{Indexer, Reader, SnapshotRequest, is_worth_looking_up};

/// The `remember_days` of layers that are created for integrations and scans, whose hosts come and go.
pub const SCAN_MEMORY_DAYS: u16 = 30;

/// Up to this many candidates take a few milliseconds to place.
const SMALL_INGEST: usize = 2000;

/// A later `observedAt` comes from a wrong clock, and would make every true one look old until then.
const MAX_CLOCK_LEAD: TimeDelta = TimeDelta::days(1);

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

/// An ingest whose layers are found and locked.
struct Ingest<'a> {
    options: &'a IngestOptions,
    payload: Arc<Payload>,
    layer: Layer,
    read_layers: Vec<Layer>,
    named: HashMap<Name, NamedCi>,
    first_new: CiId,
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

        self.hold_items(&payload, None)?;

        let read = options.read_layer_ids();
        let mut write = self.begin(Locks::Layer { write: &options.write_layer, read: &read }, options.dry_run).await?;
        if options.create_layer && find(&write.layers, &options.write_layer).is_err() {
            self.check_admin().map_err(|error| error.at(format_args!("creating the layer {}", options.write_layer)))?;
            write.create_layer(new_layer(options)).await?;
        }
        let ingest = self.prepare(&write, options, payload).await?;
        // A source that sends its whole layer will do so again, so the layer stays in memory in between.
        let repeats = ingest.payload.coverage.is_whole() && !options.dry_run;
        let version = if repeats { Some(version_of(&ingest.layer, write.reader()).await?) } else { None };
        let at_hand = version.and_then(|version| self.service.cache.take_written(version));
        let (plan, fingerprint) = ingest.plan(&write, at_hand).await?;
        let Ingest { payload, mut layer, read_layers, .. } = ingest;
        self.hold_items(&payload, Some(plan.issues.len()))?;

        layer.job_scope = options.job_scope.clone().or(layer.job_scope);
        if let Some(scope) = payload.coverage.scope().filter(|scope| scope.labels().next().is_some()) {
            layer.scope_attributes.insert(scope.attribute.to_string());
        }
        let seen_at = payload.observed_at.map_or(write.now, |time| time.trunc_subsecs(6).min(write.now));
        let sightings = match &plan.visits {
            Some(visits) => write.plan_sightings(&layer, &payload.coverage.extent, visits, seen_at).await?,
            None => Default::default(),
        };
        let keys = match plan.visits {
            Some(_) => write.plan_keys(&mut layer, &payload, &plan.placements).await?,
            None => Default::default(),
        };
        let issues = write.plan_issues(&layer, plan.issues, &plan.examined).await?;
        let mut planned =
            LayerPlan { layer, delta: plan.delta, counts: plan.counts, sightings, issues, keys, changeset: None };
        let mut identity_names = plan::identity_names(&payload.cis);
        // Indexing keys takes longer than all the rest of a first load, so it waits for an ingest that has use for it.
        if is_worth_looking_up(payload.cis.len(), &read_layers.iter().chain([&planned.layer]).collect_vec()) {
            identity_names.extend(plan::key_names(&payload.cis));
        }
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
        if let Some((before, content)) = version.zip(plan.content) {
            let written_at = planned.changeset.as_ref().map(|it| it.created_at).or(before.written_at);
            let after = Version { revision: planned.layer.revision, written_at, ..before };
            self.service.cache.keep_written(after, content);
        }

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

    async fn prepare<'a>(
        &self,
        write: &Write<'_>,
        options: &'a IngestOptions,
        payload: Arc<Payload>,
    ) -> Result<Ingest<'a>> {
        let layer = find(&write.layers, &options.write_layer)?.clone();
        if layer.settings.is_manual {
            let message = format!("the layer {} is manual: it takes edits, and an ingest would wipe them", layer.id);
            return Err(Error::new(Code::Conflict, message));
        }
        options.job_scope.iter().try_for_each(|scope| check_job_scope(&layer, scope))?;
        let read_layers =
            options.read_layer_ids().into_iter().map(|id| find(&write.layers, id).cloned()).try_collect()?;
        let first_new = write.keys(payload.cis.len()).await?;
        let mut named = self.named_cis(write, &payload, first_new).await?;
        if let Some(writer) = write.writer()
            && named.values().any(|named| matches!(named, NamedCi::Vacant(_)))
        {
            // Another layer of the same export may be creating those CIs right now.
            writer.lock_vacant_ids().await?;
            named = self.named_cis(write, &payload, first_new).await?;
        }
        Ok(Ingest { options, payload, layer, read_layers, named, first_new })
    }

    async fn named_cis(&self, write: &Write<'_>, payload: &Payload, first_new: CiId) -> Result<HashMap<Name, NamedCi>> {
        let named = plan::named_cis(&payload.cis);
        let ids = named.iter().map(|(_, ci)| *ci).collect_vec();
        let known = self.known_cis(write.reader(), &write.layers, &ids).await?;
        let unknown = ids.into_iter().filter(|ci| !known.contains_key(ci)).collect_vec();
        let hidden = write.reader().creators(&unknown).await?;
        let describe = |ci: CiId| match known.get(&ci) {
            Some(current) => Some(NamedCi::Known(*current)),
            None if hidden.contains_key(&ci) => Some(NamedCi::Hidden),
            // An ID from the future will be handed out to some other CI.
            None => (CiId::MIN < ci && ci < first_new).then_some(NamedCi::Vacant(ci)),
        };
        Ok(named.into_iter().filter_map(|(text, ci)| Some((text.clone(), describe(ci)?))).collect())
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
        if layer.names_to_index(names, Indexer::Reader).is_empty() {
            return Ok(());
        }
        let writer = self.service.store.write(&[&layer.id], &[]).await?;
        let mut layer = find(&writer.layers().await?, &layer.id)?.clone();
        writer.index_names(&mut layer, names, Indexer::Reader).await?;
        writer.save_layer(&layer).await?;
        writer.commit().await
    }
}

impl Ingest<'_> {
    async fn plan(&self, write: &Write<'_>, at_hand: Option<Content>) -> Result<(Plan, Fingerprint)> {
        let reader = write.reader();
        // What a layer remembers may be far more than a small ingest covers, and only a new CI has use for it. For a
        // large ingest, loading it at once costs less than placing twice.
        let is_large = self.payload.coverage.is_whole() && self.payload.cis.len().max(self.layer.size) > SMALL_INGEST;
        let payload = Arc::clone(&self.payload);
        let fingerprinting = compute(move || Ok(Fingerprint::of(&payload)));
        let placing = async {
            let payload = Arc::clone(&self.payload);
            let outlining = compute(move || Ok(Arc::new(Outline::of(&payload))));
            let (outline, snapshot) = tokio::try_join!(outlining, self.snapshot(reader, is_large, at_hand))?;
            let (snapshot, placed) = self.place(snapshot, &outline).await?;
            Ok((outline, snapshot, placed))
        };
        // Only the guards need the fingerprint, so it is made on another core meanwhile.
        let (fingerprint, (outline, mut snapshot, mut placed)) = tokio::try_join!(fingerprinting, placing)?;
        if !is_large && placed.has_newcomer() && self.layer.settings.remember_days > 0 {
            (snapshot, placed) = self.place(self.snapshot(reader, true, None).await?, &outline).await?;
        }
        if !snapshot.has_whole_layer {
            reader.load_needs(&self.layer, placed.needs(&self.payload), &mut snapshot.stored).await?;
        }
        let guards = self.guards(fingerprint);
        let payload = Arc::clone(&self.payload);
        let plan = compute(move || {
            let plan = placed.plan(&snapshot, &payload, &outline, &guards);
            drop_later((snapshot, outline));
            plan
        })
        .await?;
        // This goes first, as the guards' advice is to send the payload again.
        if let Some(time) = self.payload.observed_at {
            self.check_not_late(write, time, &plan.observed).await?;
        }
        plan.refusal.clone().map_or(Ok((plan, fingerprint)), Err)
    }

    async fn snapshot(&self, reader: &Reader, remembers: bool, at_hand: Option<Content>) -> Result<Snapshot> {
        let Self { payload, layer, read_layers, named, first_new, .. } = self;
        let request = SnapshotRequest {
            write_layer: layer,
            read_layers,
            payload,
            named,
            first_new: *first_new,
            remembers,
            at_hand,
        };
        reader.snapshot(request).await
    }

    async fn place(&self, snapshot: Snapshot, outline: &Arc<Outline>) -> Result<(Snapshot, Placed)> {
        let payload = Arc::clone(&self.payload);
        let outline = Arc::clone(outline);
        compute(move || plan::place(&snapshot, &payload, &outline).map(|placed| (snapshot, placed))).await
    }

    fn guards(&self, fingerprint: Fingerprint) -> Guards {
        let Self { options, layer, .. } = self;
        let requested = options.max_removal_percent.map(|percent| RemovalLimit::OfCovered { percent });
        let setting = layer.settings.max_removal_percent.map(|percent| match options.limits_scope {
            true => RemovalLimit::OfCovered { percent },
            false => RemovalLimit::OfLayer { percent, size: layer.content_size },
        });
        // Whoever wrote the file or the data behind it may tighten the limit, but not lift it.
        let of_payload = self.payload.safeguards.max_removal_percent.map(|percent| RemovalLimit::OfCovered { percent });
        Guards {
            write_layer: layer.id.clone(),
            is_repeat: layer.last_ingest == Some(fingerprint.on(layer, &self.read_layers)),
            strict: options.strict,
            needs_a_ci: options.needs_a_ci,
            removal_limits: requested.or(setting).into_iter().chain(of_payload).collect(),
            dry_run: options.dry_run,
        }
    }

    async fn check_not_late(&self, write: &Write<'_>, observed_at: Time, observed: &Observed) -> Result<()> {
        if observed_at > write.now + MAX_CLOCK_LEAD {
            return Err(Error::invalid(format_args!(
                "observedAt: {observed_at:?} is more than a day in the future; check the clock of the source"
            )));
        }
        match write.reader().latest_observation(&self.layer, observed).await? {
            Some(latest) if latest > observed_at => Err(Error::new(
                Code::Conflict,
                format_args!(
                    "observedAt: this ingest is of {observed_at:?}, and one of {latest:?} has already been applied \
                     to what it covers. Nothing was changed. Sending it again will not help; read the source anew"
                ),
            )),
            _ => Ok(()),
        }
    }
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

//! The one ingest, behind every door.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::Utc;
use foldhash::HashMap;
use itertools::Itertools;

use super::layers::{check_percent, find};
use super::{Session, compute, drop_later};
use crate::model::{
    ALL_LAYERS, Candidate, Changeset, CiId, Code, Counts, Delta, Error, Layer, LayerSettings, Name, Payload, Result,
    StoredIssue, Time, check_layer_id,
};
use crate::plan::{self, Fingerprint, Guards, Placement, Plan};
use crate::store::Reader;

/// The `remember_days` of layers that are created for integrations and scans, whose hosts come and go.
pub const SCAN_MEMORY_DAYS: u16 = 30;

/// So many new rows change what the database should expect of its tables.
const BULK: usize = 5000;

#[derive(Clone, Debug, Default)]
pub struct IngestOptions {
    pub write_layer: String,
    /// The write layer alone, if none are given.
    pub read_layers: Option<Vec<String>>,
    pub create_layer: bool,
    /// The setting of a layer that this ingest creates.
    pub remember_days: u16,
    pub dry_run: bool,
    pub strict: bool,
    /// Fails if no candidate gets a CI.
    pub needs_a_ci: bool,
    pub max_removal_percent: Option<f64>,
}

pub struct Report {
    pub layer: Arc<Layer>,
    pub dry_run: bool,
    pub changeset: Option<Changeset>,
    pub counts: Counts,
    pub delta: Delta,
    pub issues: Vec<StoredIssue>,
    pub candidates: Arc<Vec<Candidate>>,
    pub placements: Vec<Placement>,
}

impl Drop for Report {
    fn drop(&mut self) {
        drop_later((std::mem::take(&mut self.candidates), std::mem::take(&mut self.delta)));
    }
}

/// An ingest whose layers are found.
struct Ingest<'a> {
    options: &'a IngestOptions,
    payload: Payload,
    /// It is known once the ingest is planned.
    fingerprint: Fingerprint,
    layer: Layer,
    read_layers: Vec<Layer>,
}

impl Session {
    /// Replaces the write layer's content with the payload. A source that could not make one passes
    /// its error, so that the failed run is recorded like any other.
    pub async fn ingest(&self, mut options: IngestOptions, payload: Result<Payload>) -> Result<Report> {
        self.check_write(&options.write_layer)?;
        self.spell_out(&mut options.read_layers).await?;
        let session = self.fresh();
        // As a task of its own it ends, and is recorded, even if the client hangs up.
        let task = tokio::spawn(async move {
            let started_at = Utc::now();
            let result = session.try_ingest(&options, payload, started_at).await;
            let (layer, dry_run, seconds) =
                (&options.write_layer, options.dry_run, (Utc::now() - started_at).as_seconds_f64());
            match &result {
                Ok(report) => {
                    tracing::info!(
                        layer,
                        dry_run,
                        seconds,
                        changes = report.counts.total(),
                        issues = report.issues.len(),
                        "ingested"
                    );
                    if !dry_run {
                        session.service.metrics.count_ingest(layer, seconds, report.counts.total());
                    }
                }
                Err(error) => {
                    tracing::warn!(layer, dry_run, seconds, error = error.message, "ingest failed");
                    if !dry_run {
                        // Its own failure is logged, and must not hide the first.
                        session.record_failure(layer, started_at, error).await.ok();
                    }
                }
            }
            result
        });
        task.await.map_err(Error::internal)?
    }

    /// Puts all layers, in the order of the default view, in place of [`ALL_LAYERS`].
    async fn spell_out(&self, ids: &mut Option<Vec<String>>) -> Result<()> {
        if let Some(ids) = ids
            && let Some(position) = ids.iter().position(|id| id == ALL_LAYERS)
        {
            ids.splice(position..=position, self.fresh().layers().await?.iter().map(|layer| layer.id.clone()));
        }
        Ok(())
    }

    async fn try_ingest(&self, options: &IngestOptions, payload: Result<Payload>, started_at: Time) -> Result<Report> {
        options.check()?;
        let payload = compute(move || payload.and_then(|payload| payload.check().map(|()| payload))).await?;
        if options.dry_run {
            return self.rehearse(options, payload).await;
        }

        let (writer, mut layers) = self.lock(&options.write_layer, &options.read_layer_ids()).await?;
        if let Some(missing) = self.layer_to_create(options, &layers)? {
            layers.push(writer.create_layer(missing).await?);
        }
        let mut ingest = Ingest::new(options, payload, &layers)?;
        let named = self.named_cis(&writer, &layers, &ingest.payload).await?;
        let first_new = writer.reserve_keys(ingest.payload.cis.len()).await?;
        let (mut plan, counts) = ingest.plan(&writer, named, first_new).await?;

        let candidates = Arc::clone(&ingest.payload.cis);
        let names = plan::identity_names(&candidates);
        writer.index_names(&mut ingest.layer, &names).await?;
        if !plan.delta.is_empty() {
            writer.apply(&mut ingest.layer, &plan.delta).await?;
        }
        ingest.layer.last_ingest = Some(ingest.standing());
        writer.save_layer(&ingest.layer).await?;

        let raised = std::mem::take(&mut plan.issues);
        let first_key = if raised.is_empty() { CiId::MIN } else { writer.reserve_keys(raised.len()).await? };
        let update = writer.compare_issues(ingest.layer.key, raised, first_key, Utc::now()).await?;
        let issues = writer.update_issues(update).await?;
        let changeset = match plan.delta.is_empty() {
            true => None,
            false => Some(writer.add_changeset(&ingest.layer, counts, &self.caller.name).await?),
        };
        writer.add_run(ingest.layer.key, started_at, Ok(changeset.as_ref())).await?;
        writer.commit().await?;

        if counts.cis_created + counts.relations_added > BULK {
            let store = self.service.store.clone();
            tokio::spawn(async move { store.refresh_statistics().await });
        }
        for layer in ingest.read_layers.iter().filter(|layer| layer.key != ingest.layer.key) {
            // The ingest is done; without the index, the next is only slower.
            self.index_names(layer, &names).await.ok();
        }
        Ok(ingest.report(plan, counts, changeset, issues))
    }

    /// A dry run reads one snapshot, and takes no lock.
    async fn rehearse(&self, options: &IngestOptions, payload: Payload) -> Result<Report> {
        let reader = self.service.store.read().await?;
        let mut layers = self.readable_layers(&reader).await?;
        layers.extend(self.layer_to_create(options, &layers)?);
        let mut ingest = Ingest::new(options, payload, &layers)?;
        let named = self.named_cis(&reader, &layers, &ingest.payload).await?;
        let first_new = reader.provisional_key().await?;
        let (mut plan, counts) = ingest.plan(&reader, named, first_new).await?;
        let update =
            reader.compare_issues(ingest.layer.key, std::mem::take(&mut plan.issues), first_new, Utc::now()).await?;
        Ok(ingest.report(plan, counts, None, update.open))
    }

    fn layer_to_create(&self, options: &IngestOptions, layers: &[Layer]) -> Result<Option<Layer>> {
        if !options.create_layer || find(layers, &options.write_layer).is_ok() {
            return Ok(None);
        }
        self.check_admin().map_err(|error| error.at(format_args!("creating the layer {}", options.write_layer)))?;
        let settings = LayerSettings { remember_days: options.remember_days, ..LayerSettings::default() };
        Ok(Some(Layer { id: options.write_layer.clone(), settings, ..Layer::default() }))
    }

    async fn named_cis(&self, reader: &Reader, layers: &[Layer], payload: &Payload) -> Result<HashMap<Name, CiId>> {
        let named = plan::named_cis(&payload.cis);
        let known = self.known_cis(reader, layers, &named.iter().map(|(_, ci)| *ci).collect_vec()).await?;
        Ok(named.into_iter().filter_map(|(text, ci)| Some((text.clone(), *known.get(&ci)?))).collect())
    }

    async fn record_failure(&self, layer: &str, started_at: Time, error: &Error) -> Result<()> {
        let writer = self.service.store.write(&[], &[layer]).await?;
        let key = find(&writer.layers().await?, layer)?.key;
        self.service.metrics.count_failure(layer);
        writer.add_run(key, started_at, Err(error)).await?;
        writer.commit().await
    }

    /// Lets the next ingest that reads this layer look these names up in it.
    async fn index_names(&self, layer: &Layer, names: &BTreeSet<&str>) -> Result<()> {
        if layer.names_to_index(names).is_empty() {
            return Ok(());
        }
        let writer = self.service.store.write(&[&layer.id], &[]).await?;
        let mut layer = find(&writer.layers().await?, &layer.id)?.clone();
        writer.index_names(&mut layer, names).await?;
        writer.save_layer(&layer).await?;
        writer.commit().await
    }
}

impl IngestOptions {
    fn check(&self) -> Result<()> {
        if self.create_layer {
            check_layer_id(&self.write_layer)?;
        }
        if self.read_layers.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::invalid("readLayers: it is empty; leave it out to read the write layer alone"));
        }
        check_percent(self.max_removal_percent)
    }

    fn read_layer_ids(&self) -> Vec<&str> {
        let ids = self.read_layers.as_deref().unwrap_or(std::slice::from_ref(&self.write_layer));
        ids.iter().map(String::as_str).unique().collect()
    }
}

impl<'a> Ingest<'a> {
    fn new(options: &'a IngestOptions, payload: Payload, layers: &[Layer]) -> Result<Self> {
        let layer = find(layers, &options.write_layer)?.clone();
        if layer.settings.is_manual {
            let message = format!("the layer {} is manual: it takes edits, and an ingest would wipe them", layer.id);
            return Err(Error::new(Code::Conflict, message));
        }
        let read_layers = options.read_layer_ids().into_iter().map(|id| find(layers, id).cloned()).try_collect()?;
        Ok(Self { options, payload, fingerprint: Fingerprint::default(), layer, read_layers })
    }

    /// The payload's fingerprint on its layers as they now stand.
    fn standing(&self) -> u128 {
        let current = self.read_layers.iter().map(|each| if each.key == self.layer.key { &self.layer } else { each });
        self.fingerprint.on([&self.layer].into_iter().chain(current))
    }

    async fn plan(&mut self, reader: &Reader, named: HashMap<Name, CiId>, first_new: CiId) -> Result<(Plan, Counts)> {
        let payload = self.payload.clone();
        let snapshot = reader.snapshot(&self.layer, &self.read_layers, &self.payload.cis, named, first_new);
        let (fingerprint, snapshot) = tokio::try_join!(compute(move || Ok(Fingerprint::of(&payload))), snapshot)?;
        self.fingerprint = fingerprint;
        let guards = Guards {
            write_layer: self.layer.id.clone(),
            is_repeat: self.layer.last_ingest == Some(self.standing()),
            strict: self.options.strict,
            needs_a_ci: self.options.needs_a_ci,
            max_removal_percent: self.options.max_removal_percent.or(self.layer.settings.max_removal_percent),
            dry_run: self.options.dry_run,
        };
        let payload = self.payload.clone();
        compute(move || {
            let plan = plan::plan(&snapshot, &payload, &guards)?;
            let counts = plan.delta.counts();
            drop_later(snapshot);
            Ok((plan, counts))
        })
        .await
    }

    fn report(self, plan: Plan, counts: Counts, changeset: Option<Changeset>, issues: Vec<StoredIssue>) -> Report {
        Report {
            layer: Arc::new(self.layer),
            dry_run: self.options.dry_run,
            changeset,
            counts,
            delta: plan.delta,
            issues,
            candidates: self.payload.cis,
            placements: plan.placements,
        }
    }
}

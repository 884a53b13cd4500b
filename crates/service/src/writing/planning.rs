//! Loads what an ingest needs under its locks, and has the planner work out its changes.

use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{
    Cause, CiId, Code, Content, Error, Layer, Name, Payload, RemovalLimit, Result, SourceKind, Time,
};
use stratigraph_plan::{
    self as plan, Fingerprint, Guards, LayerSize, Limit, NamedCi, Observed, Outline, Placed, Plan, Snapshot, Standing,
};
use stratigraph_store::{Reader, SnapshotRequest};

use super::uploads::check_job_scope;
use super::write::Write;
use crate::administration::layers::find;
use crate::{IngestOptions, LayerWriter, compute, drop_later};

/// Up to this many candidates take a few milliseconds to place.
const SMALL_INGEST: usize = 2000;

/// A later `observedAt` comes from a wrong clock, and would make every true one look old until then.
const MAX_CLOCK_LEAD: TimeDelta = TimeDelta::days(1);

/// An ingest whose layers are found and locked.
pub struct Ingest<'a> {
    pub options: &'a IngestOptions,
    pub payload: Arc<Payload>,
    pub layer: Layer,
    pub read_layers: Vec<Layer>,
    named: HashMap<Name, NamedCi>,
    first_new: CiId,
}

impl LayerWriter {
    pub(super) async fn prepare<'a>(
        &self,
        write: &Write<'_>,
        options: &'a IngestOptions,
        payload: Arc<Payload>,
    ) -> Result<Ingest<'a>> {
        let layer = find(&write.layers, self.layer())?.clone();
        if layer.settings.is_manual {
            let message = format!("the layer {} is manual: it takes edits, and an ingest would wipe them", layer.id);
            return Err(Error::new(Code::Conflict, message));
        }
        options.job_scope.iter().try_for_each(|scope| check_job_scope(&layer, scope))?;
        let read_layers = options
            .read_layer_ids(self.layer())
            .into_iter()
            .map(|id| find(&write.layers, id).cloned())
            .try_collect()?;
        let first_new = write.reserve_ids(payload.cis.len()).await?;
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
        let known = self.session().known_cis(write.reader(), &write.layers, &ids).await?;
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
}

impl Ingest<'_> {
    /// `cached_content` is all of the write layer, if that is in memory already.
    pub async fn plan(&self, write: &Write<'_>, cached_content: Option<Content>) -> Result<(Plan, Fingerprint)> {
        let reader = write.reader();
        // What a layer remembers may be far more than a small ingest covers, and only a new CI has use for it. For a
        // large ingest, loading it at once costs less than placing twice.
        let is_large = self.payload.coverage.is_whole() && self.payload.cis.len().max(self.layer.size) > SMALL_INGEST;
        let payload = Arc::clone(&self.payload);
        let fingerprinting = compute(move || Ok(Fingerprint::of(&payload)));
        let placing = async {
            let payload = Arc::clone(&self.payload);
            let outlining = compute(move || Ok(Arc::new(Outline::of(&payload))));
            let (outline, snapshot) = tokio::try_join!(outlining, self.snapshot(reader, is_large, cached_content))?;
            let (snapshot, placed) = self.place(snapshot, &outline).await?;
            Ok((outline, snapshot, placed))
        };
        // Only the guards need the fingerprint, so it is made on another core meanwhile.
        let (fingerprint, (outline, mut snapshot, mut placed)) = tokio::try_join!(fingerprinting, placing)?;
        if !is_large && placed.has_newcomer() && self.remember_days() > 0 {
            let loaded = snapshot.has_whole_layer.then_some(snapshot.stored);
            (snapshot, placed) = self.place(self.snapshot(reader, true, loaded).await?, &outline).await?;
        }
        if !placed.restless_cis().is_empty() {
            let standing = reader.standing(&self.layer, &self.read_layers, placed.restless_cis()).await?;
            (snapshot, placed) = self.place_with_moves(snapshot, &outline, standing).await?;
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

    async fn snapshot(&self, reader: &Reader, remembers: bool, cached_content: Option<Content>) -> Result<Snapshot> {
        let Self { payload, layer, read_layers, named, first_new, .. } = self;
        let request = SnapshotRequest {
            write_layer: layer,
            read_layers,
            payload,
            named,
            first_new: *first_new,
            remember_days: if remembers { self.remember_days() } else { 0 },
            cached_content,
        };
        Ok(reader.snapshot(request).await?)
    }

    async fn place(&self, snapshot: Snapshot, outline: &Arc<Outline>) -> Result<(Snapshot, Placed)> {
        let payload = Arc::clone(&self.payload);
        let outline = Arc::clone(outline);
        compute(move || plan::place(&snapshot, &payload, &outline).map(|placed| (snapshot, placed))).await
    }

    async fn place_with_moves(
        &self,
        snapshot: Snapshot,
        outline: &Arc<Outline>,
        standing: Standing,
    ) -> Result<(Snapshot, Placed)> {
        let payload = Arc::clone(&self.payload);
        let outline = Arc::clone(outline);
        compute(move || plan::place_with_moves(&snapshot, &payload, &outline, &standing).map(|it| (snapshot, it))).await
    }

    fn remember_days(&self) -> u16 {
        self.layer.settings.remember_days.unwrap_or(self.options.source.policy().remember_days)
    }

    fn guards(&self, fingerprint: Fingerprint) -> Guards {
        let Self { options, layer, payload, .. } = self;
        // Whoever wrote the file or the data behind it may tighten the limit, but not lift it.
        let of_payload = payload.safeguards.max_removal_percent.map(RemovalLimit::Percent).map(Limit::of_covered);
        Guards {
            write_layer: layer.id.clone(),
            source: options.source,
            is_repeat: layer.last_ingest == Some(fingerprint.on(layer, &self.read_layers)),
            strict: options.strict,
            needs_a_ci: options.source.policy().needs_a_ci && !options.allow_empty,
            removal_limits: self.removal_limit().into_iter().chain(of_payload).collect(),
            dry_run: options.dry_run,
        }
    }

    /// The request's, or else the layer's, or else that of the source's policy.
    fn removal_limit(&self) -> Option<Limit> {
        let Self { options, layer, payload, .. } = self;
        if let Some(percent) = options.max_removal_percent {
            return Some(Limit::of_covered(RemovalLimit::Percent(percent)));
        }
        let is_emptied_on_purpose = options.allow_empty && payload.cis.is_empty();
        let of_policy = options.source.policy().removal_limit.filter(|_| !is_emptied_on_purpose);
        let rule = layer.settings.max_removal_percent.map(RemovalLimit::Percent).or(of_policy)?;
        // A patch covers little else than what it removes. The writer of a raw payload vouches for its scope.
        let is_of_layer = payload.coverage.is_patch() || options.source == SourceKind::Raw;
        Some(Limit { rule, of_layer: is_of_layer.then(|| LayerSize::of(layer)) })
    }

    async fn check_not_late(&self, write: &Write<'_>, observed_at: Time, observed: &Observed) -> Result<()> {
        if observed_at > write.now + MAX_CLOCK_LEAD {
            return Err(Error::invalid(format_args!(
                "{observed_at:?} is more than a day in the future; check the clock of the source"
            ))
            .at("observedAt"));
        }
        match write.reader().latest_observation(&self.layer, observed).await? {
            Some(latest) if latest > observed_at => Err(Error::new(
                Code::Conflict,
                format_args!(
                    "this ingest is of {observed_at:?}, and one of {latest:?} has already been applied \
                     to what it covers. Nothing was changed. Sending it again will not help; read the source anew"
                ),
            )
            .because(Cause::Late)
            .at("observedAt")),
            _ => Ok(()),
        }
    }
}

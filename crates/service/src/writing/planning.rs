//! Loads what an ingest needs under its locks, and has the planner work out its changes.

use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{
    Cause, CiId, Code, Content, Error, Layer, Name, Payload, RemovalLimit, Result, Scope, SourceKind, Time,
};
use stratigraph_plan::{
    self as plan, Fingerprint, Foresight, Guards, LayerSize, Limit, NamedCi, Observed, Outline, Placed, Plan, Snapshot,
    Standing,
};
use stratigraph_store::{Reader, SnapshotRequest};

use super::kept_layer::KeptLayer;
use super::uploads::check_job_scope;
use super::write::Write;
use crate::administration::layers::find;
use crate::{IngestOptions, LayerWriter, compute, drop_later};

/// Up to this many candidates take a few milliseconds to place.
const SMALL_INGEST: usize = 2000;

/// A later `observedAt` comes from a wrong clock, and would make every true one look old until then.
const MAX_CLOCK_LEAD: TimeDelta = TimeDelta::days(1);

/// By so many different attributes may the ingests of one layer be scoped. Every request reads their names.
const MAX_SCOPE_ATTRIBUTES: usize = 32;

/// A payload that is checked and settled.
pub struct Admitted {
    pub payload: Arc<Payload>,
    pub outline: Arc<Outline>,
    pub fingerprint: Fingerprint,
}

/// An ingest whose layers are found and locked.
pub struct Ingest<'a> {
    pub options: &'a IngestOptions,
    pub payload: Arc<Payload>,
    pub outline: Arc<Outline>,
    pub fingerprint: Fingerprint,
    pub layer: Layer,
    pub read_layers: Vec<Layer>,
    named: HashMap<Name, NamedCi>,
    first_new: CiId,
}

/// A payload's candidates with their CIs, and what they were placed by.
struct Placing {
    snapshot: Snapshot,
    placed: Placed,
}

/// What a snapshot has besides the write layer.
#[derive(Clone, Copy)]
struct Sources {
    memory: bool,
    other_layers: bool,
}

impl LayerWriter {
    pub(super) async fn prepare<'a>(
        &self,
        write: &Write<'_>,
        options: &'a IngestOptions,
        Admitted { payload, outline, fingerprint }: Admitted,
    ) -> Result<Ingest<'a>> {
        let layer = find(&write.layers, self.layer())?.clone();
        if layer.settings.is_manual {
            let message = format!("the layer {} is manual: it takes edits, and an ingest would wipe them", layer.id);
            return Err(Error::new(Code::Conflict, message));
        }
        payload.coverage.scope().map_or(Ok(()), |scope| check_scope_attributes(&layer, scope))?;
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
        Ok(Ingest { options, payload, outline, fingerprint, layer, read_layers, named, first_new })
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
    /// Takes the content out of `kept`.
    pub async fn plan(&self, write: &Write<'_>, kept: &mut KeptLayer) -> Result<Plan> {
        let reader = write.reader();
        let Placing { mut snapshot, mut placed } =
            self.place(reader, kept.content.take(), kept.foresight.clone()).await?;
        // `kept` hands the foresight on to the next ingest, and must be its only holder by then.
        snapshot.foresight = None;
        self.load_claims(reader, &mut placed).await?;
        if !snapshot.has_whole_layer {
            reader.load_needs(&self.layer, placed.needs(&self.payload), &mut snapshot.stored).await?;
        }
        let guards = self.guards();
        let payload = Arc::clone(&self.payload);
        let outline = Arc::clone(&self.outline);
        let plan = compute(move || {
            let plan = placed.plan(&snapshot, &payload, &outline, &guards);
            drop_later(snapshot);
            plan
        })
        .await?;
        // This goes first, as the guards' advice is to send the payload again.
        if let Some(time) = self.payload.observed_at {
            self.check_not_late(write, time, &plan.observed).await?;
        }
        plan.refusal.clone().map_or(Ok(plan), Err)
    }

    /// Loads little at first, and places again whenever that shows that more is needed.
    async fn place(
        &self,
        reader: &Reader,
        cached_content: Option<Content>,
        foresight: Option<Arc<Foresight>>,
    ) -> Result<Placing> {
        let Self { payload, layer, read_layers, .. } = self;
        let is_large = payload.coverage.is_whole() && payload.cis.len().max(layer.size) > SMALL_INGEST;
        let sources = Sources {
            // What a layer remembers may be far more than a small ingest covers, and only a new CI has use for it. For
            // a large ingest, loading it at once costs less than placing twice.
            memory: is_large,
            // Reading the others takes longer than all the rest of a large ingest that has no use for them.
            other_layers: self.other_layers().is_empty() || !is_large || payload.cis.len() > layer.size,
        };
        let snapshot =
            Snapshot { foresight: foresight.clone(), ..self.snapshot(reader, sources, cached_content).await? };
        let all = Sources { memory: true, other_layers: true };
        let mut placing = match self.place_on(snapshot, None).await {
            Ok(placing) if self.has_enough(reader, sources, &placing).await? => placing,
            Ok(Placing { snapshot, .. }) => {
                let loaded = snapshot.has_whole_layer.then_some(snapshot.stored);
                let snapshot = Snapshot { foresight, ..self.snapshot(reader, all, loaded).await? };
                self.place_on(snapshot, None).await?
            }
            Err(error) if sources.other_layers => return Err(error),
            // Two candidates that clash may each find a CI of their own in the other layers.
            Err(_) => self.place_on(self.snapshot(reader, all, None).await?, None).await?,
        };
        if !placing.placed.restless_cis().is_empty() {
            let standing = reader.standing(layer, read_layers, placing.placed.restless_cis()).await?;
            placing = self.place_on(placing.snapshot, Some(standing)).await?;
        }
        Ok(placing)
    }

    /// Whether the payload has no use for what was left out of the snapshot.
    async fn has_enough(&self, reader: &Reader, sources: Sources, placing: &Placing) -> Result<bool> {
        let Placing { snapshot, placed } = placing;
        if !sources.other_layers {
            let is_routine = placed.is_routine(snapshot, &self.payload);
            return Ok(is_routine && reader.lack_identities(&self.other_layers(), &self.payload.cis).await?);
        }
        Ok(sources.memory || !placed.has_newcomer() || self.remember_days() == 0)
    }

    fn other_layers(&self) -> Vec<&Layer> {
        self.read_layers.iter().filter(|layer| layer.key != self.layer.key).collect()
    }

    async fn snapshot(&self, reader: &Reader, sources: Sources, cached_content: Option<Content>) -> Result<Snapshot> {
        let Self { payload, layer, read_layers, named, first_new, .. } = self;
        let request = SnapshotRequest {
            write_layer: layer,
            read_layers: if sources.other_layers { read_layers } else { std::slice::from_ref(layer) },
            payload,
            named,
            first_new: *first_new,
            remember_days: if sources.memory { self.remember_days() } else { 0 },
            cached_content,
        };
        Ok(reader.snapshot(request).await?)
    }

    /// Records move only with their `standing`.
    async fn place_on(&self, snapshot: Snapshot, standing: Option<Standing>) -> Result<Placing> {
        let payload = Arc::clone(&self.payload);
        let outline = Arc::clone(&self.outline);
        compute(move || {
            let placed = match standing {
                Some(standing) => plan::place_with_moves(&snapshot, &payload, &outline, &standing)?,
                None => plan::place(&snapshot, &payload, &outline)?,
            };
            Ok(Placing { snapshot, placed })
        })
        .await
    }

    /// Tells the planner which scopes report the shared things that this one sends, or has sent.
    async fn load_claims(&self, reader: &Reader, placed: &mut Placed) -> Result<()> {
        let Some(label) = self.payload.coverage.scope().and_then(Scope::only_topic) else { return Ok(()) };
        let own = reader.claims(&self.layer, Some(label)).await?.into_iter().map(|(_, claim)| claim).collect_vec();
        let questions = placed.note_claims(label, &own);
        placed.note_other_claims(reader.other_claims(&self.layer, label, questions).await?);
        Ok(())
    }

    fn remember_days(&self) -> u16 {
        self.layer.settings.remember_days.unwrap_or(self.options.source.policy().remember_days)
    }

    fn guards(&self) -> Guards {
        let Self { options, layer, payload, fingerprint, .. } = self;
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

fn check_scope_attributes(layer: &Layer, scope: &Scope) -> Result<()> {
    let known = &layer.scope_attributes;
    if known.len() < MAX_SCOPE_ATTRIBUTES || known.contains(scope.attribute.as_str()) {
        return Ok(());
    }
    let message = format!("the layer has been scoped by {MAX_SCOPE_ATTRIBUTES} other attributes; use one of those");
    Err(Error::new(Code::LimitExceeded, message).at("scope.attribute"))
}

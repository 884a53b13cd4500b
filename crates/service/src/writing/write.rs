//! The one path of every write to a layer's content: lock, load, plan, apply, record.
//!
//! A handle's `begin` locks. The caller loads from [`Write::reader`] and plans, which gives a [`LayerPlan`] for each
//! layer. [`Write::finish`] applies and records those. A dry run takes the same steps, on a snapshot and with no lock.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::{SubsecRound, Utc};
use foldhash::HashSet;
use futures_util::future::BoxFuture;
use itertools::Itertools;
use stratigraph_model::{
    ChangeCause, Changeset, CiId, Content, Counts, Delta, Examined, Extent, Issue, Layer, Message, Payload, PreviewId,
    RecordMove, Result, Time, Topic,
};
use stratigraph_plan::{
    self as plan, ClaimChanges, Fingerprint, IssueChanges, KeyChanges, Moves, Needs, NewIssues, Observed, Placement,
    PromptChanges, SightingChanges, UnreadCis, Visit,
};
use stratigraph_store::{Indexer, Reader, Writer};

use super::paces;
use crate::administration::erase::LayerErasure;
use crate::{Admin, Session, Viewer};

/// So many new rows change what the database should expect of its tables.
const BULK: usize = 5000;

pub struct Write<'a> {
    session: &'a Arc<Session>,
    access: Access,
    /// The ID of the dry run to which it is held.
    expected: Option<PreviewId>,
    /// The layers that the caller may read, as they are under the locks.
    pub layers: Vec<Layer>,
    /// To the microsecond, as times are stored.
    pub now: Time,
}

pub enum Access {
    Locked(Writer),
    DryRun(Arc<Reader>),
}

/// All that a write does to one layer.
pub struct LayerPlan {
    pub layer: Layer,
    pub delta: Delta,
    pub counts: Counts,
    pub sightings: SightingChanges,
    pub issues: IssueChanges,
    pub keys: KeyChanges,
    pub unread_cis: UnreadCis,
    /// The labels that no CI has any more, and whose runs are therefore not waited for.
    pub ended: Vec<Topic>,
    pub erasure: Option<LayerErasure>,
    pub moves: Vec<RecordMove>,
    pub prompts: PromptChanges,
    pub claims: ClaimChanges,
    /// For a revert, the number of the earliest changeset that it undoes.
    pub undoes: Option<i64>,
    /// Set by [`Write::finish`], unless nothing differs or it is a dry run.
    pub changeset: Option<Changeset>,
    /// Set by [`Write::finish`] in a dry run. All plans of one write have the same.
    pub preview: Option<PreviewId>,
}

/// What a write did to one layer, or in a dry run would do.
#[derive(Debug)]
pub struct LayerChange {
    pub layer: Arc<Layer>,
    pub delta: Delta,
    pub changeset: Option<Changeset>,
    pub preview: Option<PreviewId>,
    /// Only for the dry run of a correction: what follows from it that may not be meant.
    pub warnings: Vec<String>,
}

/// What kind of write it is, with what is recorded beside its changesets.
pub enum Purpose<'a> {
    Ingest(IngestRecord<'a>),
    Edit,
    Revert {
        /// The time of the changesets that it undoes.
        of_write: Time,
    },
    Merge {
        from: CiId,
        into: CiId,
    },
    Reconcile {
        merges: &'a Moves,
    },
    Split {
        ci: CiId,
        out_of: CiId,
    },
    Unmerge {
        ci: CiId,
        out_of: CiId,
    },
    Expiry,
    Erasure,
}

pub struct IngestRecord<'a> {
    pub started_at: Time,
    pub extent: &'a Extent,
    /// When its source was read, as far as we know.
    pub seen_at: Time,
    /// Why its source was not read in full, if it was not.
    pub shortfall: Option<&'a Message>,
    pub fingerprint: Fingerprint,
    pub read_layers: &'a [Layer],
    /// The attributes that its ID methods compare, which the layer will index.
    pub identity_names: &'a BTreeSet<String>,
    pub observed_at: Option<Time>,
    pub observed: Observed,
}

impl Purpose<'_> {
    fn cause(&self) -> ChangeCause {
        match self {
            Self::Ingest(_) => ChangeCause::Ingest,
            Self::Edit => ChangeCause::Edit,
            Self::Revert { .. } => ChangeCause::Revert,
            Self::Merge { .. } => ChangeCause::Merge,
            Self::Reconcile { .. } => ChangeCause::Reconcile,
            Self::Split { .. } => ChangeCause::Split,
            Self::Unmerge { .. } => ChangeCause::Unmerge,
            Self::Expiry => ChangeCause::Expiry,
            Self::Erasure => ChangeCause::Erasure,
        }
    }
}

impl<'a> Write<'a> {
    pub fn new(session: &'a Arc<Session>, access: Access, layers: Vec<Layer>, expected: Option<PreviewId>) -> Self {
        Self { session, access, expected, layers, now: Utc::now().trunc_subsecs(6) }
    }

    pub fn reader(&self) -> &Reader {
        match &self.access {
            Access::Locked(writer) => writer,
            Access::DryRun(reader) => reader,
        }
    }

    /// For questions about the view as it is before this write.
    pub fn viewer(&self) -> Arc<Viewer> {
        match &self.access {
            // Nothing has been written yet, and the locks keep what they cover as it is.
            Access::Locked(_) => self.session.viewer(),
            Access::DryRun(reader) => Arc::new(Viewer::within(Arc::clone(self.session), Arc::clone(reader))),
        }
    }

    /// `None` in a dry run.
    pub fn writer(&self) -> Option<&Writer> {
        match &self.access {
            Access::Locked(writer) => Some(writer),
            Access::DryRun(_) => None,
        }
    }

    /// The first of `count` IDs that are above all that exist. Those of a dry run are provisional.
    pub async fn reserve_ids(&self, count: usize) -> Result<CiId> {
        match &self.access {
            Access::Locked(writer) => Ok(writer.reserve_keys(count).await?),
            Access::DryRun(reader) => Ok(reader.provisional_key().await?),
        }
    }

    /// Only the admin may.
    pub async fn create_layer(&mut self, _: &Admin, layer: Layer) -> Result<()> {
        let layer = match self.writer() {
            Some(writer) => writer.create_layer(layer).await?,
            None => layer,
        };
        self.layers.push(layer);
        Ok(())
    }

    pub async fn load(&self, layer: &Layer, needs: Needs) -> Result<Content> {
        let mut part = Content::default();
        self.reader().load_needs(layer, needs, &mut part).await?;
        Ok(part)
    }

    /// The plan of a write that no source made. It raises no issue. It resolves those about the CIs that leave
    /// the layer, which no scope or patch would ever cover again, and those about the `ended` topics.
    pub async fn by_hand(
        &self,
        layer: &Layer,
        delta: Delta,
        visits: &[Visit],
        ended: HashSet<Topic>,
    ) -> Result<LayerPlan> {
        let mut plan = LayerPlan::new(layer.clone(), delta.counts(), delta);
        if !plan.delta.is_empty() && !layer.settings.is_manual {
            let departures = visits.iter().filter_map(Visit::departure).collect_vec();
            let topics = departures.iter().copied().map(Topic::ci).chain(ended.iter().copied()).collect();
            plan.unread_cis.examined = Some(departures);
            plan.ended = ended.into_iter().filter(|topic| topic.is_hashed()).collect();
            let examined = Examined::Part { topics, concerns: HashSet::default() };
            plan.issues = self.plan_issues(layer, Vec::new(), &examined).await?;
            plan.sightings = self.plan_sightings(layer, &Extent::Patch, visits, self.now).await?;
        }
        Ok(plan)
    }

    pub async fn plan_sightings(
        &self,
        layer: &Layer,
        extent: &Extent,
        visits: &[Visit],
        time: Time,
    ) -> Result<SightingChanges> {
        let of_visits = visits.iter().flat_map(|visit| visit.topics(&layer.scope_attributes));
        let topics = match extent {
            Extent::Whole => None,
            Extent::Scope(scope) => Some(of_visits.chain(scope.topics()).collect()),
            Extent::Patch => Some(of_visits.collect()),
        };
        let before = self.reader().sightings(layer, topics).await?;
        Ok(plan::sighting_changes(&before, extent, visits, time))
    }

    /// Adds new lists of keys to the layer.
    pub async fn plan_keys(
        &self,
        layer: &mut Layer,
        payload: &Payload,
        placements: &[Placement],
    ) -> Result<KeyChanges> {
        if layer.key_lists.is_empty() && payload.cis.iter().all(|candidate| candidate.keys.is_empty()) {
            return Ok(KeyChanges::default());
        }
        let before = if payload.coverage.is_whole() {
            self.reader().all_key_notes(layer).await?
        } else {
            self.reader()
                .key_notes(layer, &placements.iter().filter_map(|placement| placement.ci).collect_vec())
                .await?
        };
        Ok(plan::key_changes(&before, &mut layer.key_lists, payload, placements, self.now))
    }

    pub async fn plan_issues(&self, layer: &Layer, raised: Vec<Issue>, examined: &Examined) -> Result<IssueChanges> {
        let raised_topics = raised.iter().flat_map(|issue| &issue.concerns).map(|concern| concern.topic);
        let topics = examined.topics().map(|topics| topics.chain(raised_topics).collect_vec());
        let open = self.reader().open_issues(layer.key, topics).await?;
        let first_key = if raised.is_empty() { CiId::MIN } else { self.reserve_ids(raised.len()).await? };
        Ok(plan::issue_changes(open, raised, examined, &NewIssues { layer: layer.key, first_key, now: self.now }))
    }

    /// Stores the plans, all or none, with a changeset for each that changes its layer. A dry run stores nothing.
    pub fn finish(self, plans: &'a mut [LayerPlan], purpose: Purpose<'a>) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            self.expected.map_or(Ok(()), |expected| expected.check(preview_of(plans)))?;
            let Access::Locked(writer) = self.access else {
                let preview = self.expected.unwrap_or_else(|| preview_of(plans));
                plans.iter_mut().for_each(|plan| plan.preview = Some(preview));
                return Ok(());
            };
            for plan in plans.iter_mut() {
                apply(&writer, plan, &purpose, self.now).await?;
            }
            record(&writer, plans, &purpose, &self.session.caller().name).await?;
            writer.commit().await?;

            if plans.iter().any(|plan| plan.counts.cis_created + plan.counts.relations_added > BULK) {
                let store = self.session.service.store.clone();
                tokio::spawn(async move { store.refresh_statistics().await });
            }
            Ok(())
        })
    }
}

impl LayerPlan {
    /// One that stores nothing beside its delta.
    pub fn new(layer: Layer, counts: Counts, delta: Delta) -> Self {
        Self {
            layer,
            delta,
            counts,
            sightings: SightingChanges::default(),
            issues: IssueChanges::default(),
            keys: KeyChanges::default(),
            unread_cis: UnreadCis { examined: Some(Vec::new()), unread: Vec::new() },
            ended: Vec::new(),
            erasure: None,
            moves: Vec::new(),
            prompts: PromptChanges::default(),
            claims: ClaimChanges::default(),
            undoes: None,
            changeset: None,
            preview: None,
        }
    }

    /// An erasure has one even if all its values were past, as that is its record.
    fn has_changeset(&self) -> bool {
        !self.delta.is_empty() || self.erasure.is_some()
    }

    /// Makes this layer the creator of these new CIs.
    pub fn create(&mut self, mut cis: Vec<CiId>) {
        cis.sort_unstable();
        self.counts.cis_created = cis.len();
        self.delta.created = cis;
    }
}

impl From<LayerPlan> for LayerChange {
    fn from(plan: LayerPlan) -> Self {
        let LayerPlan { layer, delta, changeset, preview, .. } = plan;
        Self { layer: Arc::new(layer), delta, changeset, preview, warnings: Vec::new() }
    }
}

fn preview_of(plans: &[LayerPlan]) -> PreviewId {
    PreviewId::of(plans.iter().map(|plan| (plan.layer.id.as_str(), &plan.delta)))
}

async fn apply(writer: &Writer, plan: &mut LayerPlan, purpose: &Purpose<'_>, now: Time) -> Result<()> {
    let has_changeset = plan.has_changeset();
    let layer = &mut plan.layer;
    let ingest = if let Purpose::Ingest(ingest) = purpose { Some(ingest) } else { None };
    writer.index_names(layer, ingest.map_or(&BTreeSet::new(), |it| it.identity_names), Indexer::Writer).await?;
    if has_changeset {
        writer.apply(layer, &plan.delta, &plan.counts).await?;
        writer.add_moves(layer, &plan.moves).await?;
        writer.move_claims(layer, &plan.moves).await?;
    }
    if let Some(erasure) = &plan.erasure {
        erasure.apply(writer, layer).await?;
        plan.counts = Counts::default();
    }
    if let Some(ingest) = ingest {
        layer.last_ingest = Some(ingest.fingerprint.on(layer, ingest.read_layers));
        if let Some(time) = ingest.observed_at {
            writer.add_observation(layer, &ingest.observed, time).await?;
        }
        paces::note_ingest(writer, layer.key, ingest.extent, ingest.seen_at).await?;
    }
    writer.save_layer(layer).await?;
    writer.forget_paces(layer.key, std::mem::take(&mut plan.ended)).await?;
    writer.update_unread_cis(layer.key, &plan.unread_cis, now).await?;
    writer.update_sightings(layer, std::mem::take(&mut plan.sightings)).await?;
    writer.update_key_notes(layer, std::mem::take(&mut plan.keys)).await?;
    writer.update_claims(layer, &plan.claims).await?;
    writer.update_prompts(layer, &plan.prompts).await?;
    Ok(writer.update_issues(&plan.issues).await?)
}

/// This comes last, because all other writers wait from the first changeset's number until the commit.
async fn record(writer: &Writer, plans: &mut [LayerPlan], purpose: &Purpose<'_>, author: &str) -> Result<()> {
    let mut changed = plans.iter_mut().filter(|plan| plan.has_changeset()).collect_vec();
    if !changed.is_empty() || matches!(purpose, Purpose::Merge { .. } | Purpose::Unmerge { .. }) {
        let (first, time) = writer.next_changesets(changed.len()).await?;
        for (number, plan) in (first..).zip(&mut changed) {
            let changeset = Changeset {
                number,
                layer: plan.layer.key,
                revision: plan.layer.revision,
                created_at: time,
                author: author.to_owned(),
                counts: plan.counts,
                erased: plan.erasure.as_ref().map(|erasure| erasure.attribute.clone()),
                cause: Some(purpose.cause()),
                undoes: plan.undoes,
            };
            writer.add_changeset(plan.changeset.insert(changeset)).await?;
        }
        match purpose {
            Purpose::Merge { from, into } => writer.add_merge(*from, *into, time).await?,
            Purpose::Reconcile { merges } => writer.add_reconciled_merges(merges, time).await?,
            Purpose::Split { ci, out_of } | Purpose::Unmerge { ci, out_of } => {
                writer.add_parting(*ci, *out_of, time).await?
            }
            Purpose::Revert { of_write } => writer.revert_merges(*of_write, time).await?,
            Purpose::Ingest(_) | Purpose::Edit | Purpose::Expiry | Purpose::Erasure => {}
        }
    }
    if let Purpose::Ingest(ingest) = purpose {
        for plan in plans.iter() {
            writer.add_run(plan.layer.key, ingest.started_at, plan.changeset.as_ref(), ingest.shortfall).await?;
        }
    }
    Ok(())
}

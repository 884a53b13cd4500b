//! Removes the CIs that a source has long been silent about: on request, or by the layer's setting.
//!
//! A source that could not read a CI has not been silent about it. So what its runs have kept as a gap stays, and so
//! does a scope whose runs fail.

use std::ops::Range;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{
    Code, Content, Error, Layer, Pace, RemovalLimit, Result, Setting, SourcePart, Time, Topic, message, quoted,
};
use stratigraph_plan::{LayerSize, PromptChanges, Stale, Visit};
use stratigraph_store::Reader;

use crate::administration::layers::{check_percent, find};
use crate::jobs::{Job, Lease};
use crate::writing::write::Purpose;
use crate::{Caller, LayerChange, LayerWriter, Service, Viewer, compute};

/// An expiry reads all of its layer, and counts in days.
const REST: Duration = Duration::from_secs(3600);

pub struct Expiry {
    pub days: u16,
    pub dry_run: bool,
    /// In place of the layer's setting.
    pub max_removal_percent: Option<f64>,
}

pub struct Expired {
    pub ci_count: usize,
    /// How many others were not seen either, and stay because their source could not read them.
    pub spared_count: usize,
    pub change: LayerChange,
}

/// The expiry that a layer's setting asks for.
pub struct ScheduledExpiry {
    layer: Layer,
    days: u16,
}

impl LayerWriter {
    /// Removes from a layer the CIs that it has not seen for so many days, as one changeset.
    pub async fn expire(&self, expiry: Expiry) -> Result<Expired> {
        let write = self.begin(&[], expiry.dry_run).await?;
        check_percent(expiry.max_removal_percent)?;
        let layer = find(&write.layers, self.layer())?.clone();
        if layer.settings.is_manual {
            let fault = format!("the layer {} is manual, so no source reports its CIs", layer.id);
            return Err(Error::new(Code::Conflict, fault));
        }
        let cutoff = write.now - TimeDelta::days(expiry.days.into());
        let unread = unread_topics(write.reader(), &layer, cutoff, write.now).await?;
        let sightings = write.reader().sightings(&layer, None).await?;
        // If all has been seen since, nothing can expire, and the layer need not be read.
        let mut stored = Content::default();
        let mut claims = Vec::new();
        if sightings.times.values().any(|last_seen| *last_seen < cutoff) {
            stored = write.reader().content(layer.key).await?;
            claims = write.reader().claims(&layer, None).await?;
        }
        let size = LayerSize::of(&layer).without_shared(&stored);
        let stale = compute(move || Ok(Stale::find(&stored, &sightings, claims, cutoff, &unread))).await?;

        let percent = expiry.max_removal_percent.or(layer.settings.max_removal_percent);
        let limit = percent.map_or(RemovalLimit::OF_EXPIRY, RemovalLimit::Percent);
        if let Some(excess) = size.excess(limit, &stale.delta) {
            let advice = message![
                "If its source is running and these CIs are gone, expire once with ",
                Setting::MaxRemovalPercent,
                " 100"
            ];
            return Err(Error::saying(Code::RemovalLimit, message!["this ", excess, ". ", advice]));
        }
        let visits = stale.cis.iter().copied().map(Visit::gone).collect_vec();
        let mut plan = write.by_hand(&layer, stale.delta, &visits, stale.topics).await?;
        plan.claims = stale.claims;
        plan.prompts = PromptChanges::of_removal(&plan.delta);
        if !stale.cis.is_empty() {
            plan.layer.expired_before = layer.expired_before.max(Some(cutoff));
        }
        write.finish(std::slice::from_mut(&mut plan), Purpose::Expiry).await?;
        Ok(Expired { ci_count: stale.cis.len(), spared_count: stale.spared, change: plan.into() })
    }
}

/// The CIs and the labels that the source could not read. It fails if that is all of the layer.
async fn unread_topics(reader: &Reader, layer: &Layer, cutoff: Time, now: Time) -> Result<HashSet<Topic>> {
    let latest = reader.layer_statuses().await?.remove(&layer.key).and_then(|status| status.latest_run);
    // A scope that failed and was then retired stops counting, once it has been silent for as long as its CIs may be.
    let since = latest.as_ref().map_or(cutoff, |run| run.started_at.min(cutoff));
    let mut failing = reader.paces(layer.key, None).await?;
    failing.retain(|pace| pace.is_failing && pace.last_run_at >= since);

    let has_just_failed = latest.is_some_and(|run| run.error.is_some() && !run.is_partial);
    if let Some(failure) = blinding_failure(has_just_failed, &failing, now) {
        let fault = format!("nothing shows which CIs of {} are gone, as {failure}", layer.id);
        return Err(Error::new(Code::Conflict, fault));
    }
    let cis = reader.current_ids(&reader.unread_cis(layer.key, since).await?).await?;
    Ok(cis.into_values().map(Topic::ci).chain(failing.iter().map(|pace| pace.part.topic())).collect())
}

/// A failure that may concern any CI of the layer, with what to do about it.
fn blinding_failure(has_just_failed: bool, failing: &[Pace], now: Time) -> Option<String> {
    if has_just_failed {
        let advice = "Expire after a run that is ingested. If the source is retired, delete the layer";
        return Some(format!("the last run of its source failed. {advice}"));
    }
    failing.iter().find_map(|pace| match &pace.part {
        SourcePart::Whole => Some("the last run for the whole layer failed. Expire after one that is ingested".to_owned()),
        SourcePart::UnknownLabel { attribute } if now <= pace.overdue_at() => Some(format!(
            "a run failed before it showed its value of {}. Expire after {}, if that has not happened again. A run that \
             is given its scope's value holds up only that scope",
            quoted(attribute),
            pace.overdue_at().format("%F %R UTC")
        )),
        _ => None,
    })
}

impl Viewer {
    /// Why the expiry that the layer's setting asks for was last refused, if it was.
    pub async fn expiry_error(&self, layer: &Layer) -> Result<Option<String>> {
        let Some(days) = layer.settings.expire_after_days else { return Ok(None) };
        let reader = self.reader().await?;
        let Some(error) = reader.lease(&job_name(&layer.id)).await?.and_then(|lease| lease.error) else {
            return Ok(None);
        };
        // Once all is seen again, no further expiry runs that could clear it.
        Ok(reader.has_sighting_before(layer, days_ago(days)).await?.then_some(error))
    }
}

impl Job for ScheduledExpiry {
    const POLL: Duration = Duration::from_secs(2);
    const REST_AFTER_FAILURE: Duration = REST;

    async fn due(service: &Service, _: Range<Time>) -> Result<Vec<Self>> {
        let sources = service.store.check().await?.layers().await?.into_iter().filter(|it| !it.settings.is_manual);
        Ok(sources.filter_map(|layer| Some(Self { days: layer.settings.expire_after_days?, layer })).collect())
    }

    fn name(&self) -> String {
        job_name(&self.layer.id)
    }

    async fn has_work(&self, service: &Service) -> Result<bool> {
        Ok(service.store.read().await?.has_sighting_before(&self.layer, days_ago(self.days)).await?)
    }

    async fn run(&mut self, lease: &Lease) -> Result<Duration> {
        let writer = lease.service().session(Caller::admin("expiry")).writer(&self.layer.id)?;
        writer.expire(Expiry { days: self.days, dry_run: false, max_removal_percent: None }).await?;
        Ok(REST)
    }
}

pub fn job_name(layer: &str) -> String {
    format!("expiry {layer}")
}

fn days_ago(days: u16) -> Time {
    Utc::now() - TimeDelta::days(days.into())
}

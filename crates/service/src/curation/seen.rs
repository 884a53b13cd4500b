//! When sources last reported CIs, and the removal of those that they have long been silent about.

use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{CiId, Code, Error, Layer, Result, Setting, Time, View, topics_of};
use stratigraph_plan::{Stale, Visit, check_removals};

use crate::administration::layers::{check_percent, find};
use crate::writing::write::Purpose;
use crate::{LayerChange, LayerWriter, Viewer, compute};

/// A layer that has attributes or relations of a CI.
#[derive(Clone)]
pub struct Source {
    pub layer: Arc<Layer>,
    /// `None` for a manual layer, and in a view of the past.
    pub last_seen: Option<Time>,
}

pub struct Expiry {
    pub days: u16,
    pub dry_run: bool,
    /// In place of the layer's setting.
    pub max_removal_percent: Option<f64>,
}

pub struct Expired {
    pub ci_count: usize,
    pub change: LayerChange,
}

impl Viewer {
    /// For each of `cis`, its sources in the view's order.
    pub(crate) async fn sources(&self, view: &View, cis: &[CiId]) -> Result<HashMap<CiId, Vec<Source>>> {
        let reader = self.reader().await?;
        let mut sources: HashMap<CiId, Vec<Source>> = HashMap::default();
        for in_view in &view.layers {
            let layer = self.layer(in_view.key).await?;
            if view.as_of.is_some() {
                let alone = View { layers: vec![*in_view], as_of: view.as_of };
                for ci in reader.described_then(&alone, cis).await? {
                    sources.entry(ci).or_default().push(Source { layer: Arc::clone(&layer), last_seen: None });
                }
                continue;
            }
            let records = reader.described(&layer, cis).await?;
            if records.is_empty() {
                continue;
            }
            let topics = records.iter().flat_map(|(ci, record)| topics_of(&layer.scope_attributes, *ci, record));
            let sightings = reader.sightings(&layer, Some(topics.collect_vec())).await?;
            for (ci, record) in &records {
                let last_seen = sightings.last_seen(*ci, record).filter(|_| !layer.settings.is_manual);
                sources.entry(*ci).or_default().push(Source { layer: Arc::clone(&layer), last_seen });
            }
        }
        Ok(sources)
    }
}

impl LayerWriter {
    /// Removes from a layer the CIs that it has not seen for so many days, as one changeset.
    pub async fn expire(&self, expiry: Expiry) -> Result<Expired> {
        let id = self.layer();
        let write = self.begin(&[], expiry.dry_run).await?;
        check_percent(expiry.max_removal_percent)?;
        let layer = find(&write.layers, id)?.clone();
        if layer.settings.is_manual {
            return Err(Error::new(
                Code::Conflict,
                format_args!("the layer {id} is manual, so no source reports its CIs"),
            ));
        }
        let sightings = write.reader().sightings(&layer, None).await?;
        let stored = write.reader().content(layer.key).await?;
        let cutoff = write.now - TimeDelta::days(expiry.days.into());
        let stale = compute(move || Ok(Stale::find(&stored, &sightings, cutoff))).await?;

        let visits = stale.cis.iter().copied().map(Visit::gone).collect_vec();
        let mut plan = write.by_hand(&layer, stale.delta, &visits, stale.topics).await?;
        if let Some(percent) = expiry.max_removal_percent.or(layer.settings.max_removal_percent) {
            check_removals(&plan.counts, percent, layer.content_size, "the layer's").map_err(|excess| {
                let advice = "If its source is running and these CIs are gone, expire with a higher ";
                Error::new(Code::RemovalLimit, format_args!("this {excess}. {advice}")).then(Setting::MaxRemovalPercent)
            })?;
        }
        write.finish(std::slice::from_mut(&mut plan), Purpose::Expiry).await?;
        Ok(Expired { ci_count: stale.cis.len(), change: plan.into() })
    }
}

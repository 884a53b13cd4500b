//! When sources last reported CIs.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{CiId, Layer, Result, Time, View, topics_of};

use crate::Viewer;

/// A layer that has attributes or relations of a CI.
#[derive(Clone)]
pub struct Source {
    pub layer: Arc<Layer>,
    /// `None` for a manual layer, and in a view of the past.
    pub last_seen: Option<Time>,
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

//! What a request says about an ingest, beside its payload.

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{
    Error, Extent, Payload, PreviewId, RecordSettings, Result, SourceKind, Time, check_layer_id, quoted,
};

use crate::administration::layers::check_percent;

#[derive(Clone, Debug, Default)]
pub struct IngestOptions {
    pub source: SourceKind,
    /// The write layer alone, if none are given.
    pub read_layers: Option<Vec<String>>,
    pub create_layer: bool,
    /// These two are settings of a layer that this ingest creates.
    pub remember_days: Option<u16>,
    pub layer_removal_percent: Option<f64>,
    pub dry_run: bool,
    /// The ID of a dry run. The ingest is refused unless it does exactly what that has shown.
    pub preview: Option<PreviewId>,
    pub strict: bool,
    /// The source may have nothing, and then empties what it covers.
    pub allow_empty: bool,
    /// The fields that no record has any more are gone.
    pub remove_missing_fields: bool,
    pub max_removal_percent: Option<f64>,
    /// For a JupiterOne job, its scope or instance ID.
    pub job_scope: Option<String>,
    /// For an ingest of records, what the layer is to remember of it.
    pub record_settings: Option<Arc<RecordSettings>>,
    /// A payload may give these two as well.
    pub extent: Extent,
    pub observed_at: Option<Time>,
}

impl IngestOptions {
    /// Joins what the request and its payload each say. Neither overrides a safeguard of the other.
    pub(super) fn combine_with(&mut self, write_layer: &str, mut payload: Payload) -> Result<Payload> {
        let own = payload.safeguards.clone();
        self.dry_run |= own.dry_run;
        self.strict |= own.strict;
        check_percent(self.max_removal_percent)?;
        check_percent(self.layer_removal_percent)?;
        check_percent(own.max_removal_percent)?;
        if let Some(other) = own.write_layer.filter(|layer| layer != write_layer) {
            return Err(Error::invalid(format_args!(
                "the payload is meant for {}, and the request writes {}",
                quoted(&other),
                quoted(write_layer)
            ))
            .at("writeLayer"));
        }
        payload.coverage.extent = self.extent.clone().and(payload.coverage.extent)?;
        payload.observed_at = match (self.observed_at, payload.observed_at) {
            (Some(first), Some(second)) if first != second => {
                return Err(
                    Error::invalid("the request and its payload give different ones; give it once").at("observedAt")
                );
            }
            (first, second) => first.or(second),
        };
        if self.remove_missing_fields {
            payload.mappings.confirm_missing();
        }
        Ok(payload)
    }

    pub(crate) fn check(&self, write_layer: &str) -> Result<()> {
        if self.create_layer {
            check_layer_id(write_layer)?;
        }
        if self.read_layers.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::invalid("it is empty; leave it out to read the write layer alone").at("readLayers"));
        }
        Ok(())
    }

    pub(super) fn read_layer_ids<'a>(&'a self, write_layer: &'a str) -> Vec<&'a str> {
        match &self.read_layers {
            Some(ids) => ids.iter().map(String::as_str).unique().collect(),
            None => vec![write_layer],
        }
    }
}

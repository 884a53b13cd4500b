//! Records the runs that ended without an ingest, so that a dead source does not look healthy.

use chrono::Utc;
use stratigraph_model::{Error, Extent, Message, Result, Time};

use super::paces;
use crate::administration::layers::find;
use crate::{LayerWriter, Service};

const MAX_CAUSE_BYTES: usize = 16 << 10;

impl Service {
    /// Fails with `UNKNOWN_LAYER` if there is no layer to record it in. `extent` is what the run would have covered.
    pub(super) async fn record_failure(
        &self,
        layer: &str,
        extent: &Extent,
        started_at: Time,
        cause: &Message,
    ) -> Result<()> {
        let writer = self.store.write(&[], &[layer]).await?;
        let key = find(&writer.layers().await?, layer)?.key;
        self.metrics.count_failure(layer);
        paces::note_failure(&writer, key, extent, started_at).await?;
        writer.add_failed_run(key, started_at, &cause.truncated(MAX_CAUSE_BYTES)).await?;
        Ok(writer.commit().await?)
    }
}

impl LayerWriter {
    /// For an importer that could not make its payload.
    pub async fn report_failure(&self, extent: &Extent, cause: &str) -> Result<()> {
        if cause.trim().is_empty() {
            return Err(Error::invalid("it is empty; say why the run failed").at("error"));
        }
        self.service().record_failure(self.layer(), extent, Utc::now(), &Message::of_foreign_text(cause)).await
    }
}

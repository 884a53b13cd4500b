//! Tells which sources have stopped running. The rule is in [`Pace`].

use chrono::Utc;
use stratigraph_model::{Layer, Pace, Result, SourcePart};

use crate::Viewer;

#[derive(Default)]
pub struct Silence {
    /// The next run of the source, or of one of its scopes, is overdue.
    pub is_silent: bool,
    /// Those that are overdue, longest first.
    pub scopes: Vec<Pace>,
}

impl Viewer {
    pub async fn silence(&self, layer: &Layer) -> Result<Silence> {
        if layer.settings.is_manual {
            return Ok(Silence::default());
        }
        let mut paces = self.reader().await?.paces(layer.key, None).await?;
        paces.retain(|pace| pace.part.is_known());
        // A source that has only ever failed has no pace, and can still fall silent.
        if paces.is_empty() {
            let latest = self.layer_status(layer).await?.latest_run;
            paces.extend(latest.map(|run| Pace::new(SourcePart::Whole, run.started_at)));
        }
        let silent = Pace::silent(&paces, Utc::now());
        let scopes = silent.iter().filter(|pace| matches!(pace.part, SourcePart::Label { .. }));
        Ok(Silence { is_silent: !silent.is_empty(), scopes: scopes.map(|pace| (*pace).clone()).collect() })
    }
}

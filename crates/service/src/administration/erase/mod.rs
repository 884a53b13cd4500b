//! Takes an attribute out of the present and the history, for good.
//!
//! It leaves the present by an ordinary changeset. In the same transaction, each step that had one of its values is
//! rewritten as if that had never been there, so the changeset is left with no change, as the record.

mod history;
mod traces;

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;
use stratigraph_model::{Changeset, CiId, Content, Error, Layer, Result};
use stratigraph_plan::Visit;

pub use self::history::LayerErasure;
use self::history::{Family, Findings};
use self::traces::Traces;
use super::layers::find;
use crate::Admin;
use crate::writing::write::Purpose;

pub struct Erasure {
    pub attribute: String,
    /// Without one, all layers.
    pub layer: Option<String>,
    /// Without one, all CIs.
    pub ci: Option<CiId>,
    pub dry_run: bool,
}

#[derive(Default)]
pub struct Erased {
    /// Those that had a value.
    pub layers: Vec<Arc<Layer>>,
    pub ci_count: usize,
    /// Present and past ones.
    pub value_count: usize,
    /// The issues and runs that quoted one, or spoke of the attribute.
    pub message_count: usize,
    /// The other attributes of those CIs that have or had one of the values too.
    pub copies: BTreeSet<String>,
    pub changesets: Vec<Changeset>,
}

impl Admin {
    pub async fn erase(&self, erasure: Erasure) -> Result<Erased> {
        if erasure.attribute.is_empty() {
            return Err(Error::invalid("it is empty").at("attribute"));
        }
        let write = self.begin(erasure.dry_run).await?;
        let layers = match &erasure.layer {
            Some(id) => vec![find(&write.layers, id)?.clone()],
            None => write.layers.clone(),
        };
        let family = match erasure.ci {
            Some(ci) => Some(Family::of(write.reader(), ci).await?),
            None => None,
        };

        let mut findings = Findings::new(&erasure.attribute, family.as_ref());
        let mut plans = Vec::new();
        for layer in &layers {
            let Some((of_layer, delta)) = findings.examine(write.reader(), layer).await? else { continue };
            let visits = Visit::by_hand(&delta, &Content::default());
            let plan = plans.push_mut(write.by_hand(layer, delta, &visits, HashSet::default()).await?);
            // Resolving an issue writes it back, with whatever it quotes.
            plan.issues = Default::default();
            plan.erasure = Some(of_layer);
        }
        let Findings { cis, value_count, spellings, copies, .. } = findings;
        let traces = Traces::new(&erasure, family.as_ref(), spellings)?;
        let message_count = traces.erase_messages(self.service(), &write, &layers).await?;
        let aborted_jobs = traces.erase_holdings(&write, &plans).await?;
        write.finish(&mut plans, Purpose::Erasure).await?;

        for job in aborted_jobs {
            self.service().record_end(&job, chrono::Utc::now(), "its uploads had a value that was erased").await;
        }
        if !erasure.dry_run {
            let rewritten = self.service().store.rewrite_file().await.map_err(Error::from);
            rewritten
                .map_err(|error| error.then(". The values are erased, but the file still has them; erase again"))?;
        }
        let changesets = plans.iter_mut().filter_map(|plan| plan.changeset.take()).collect();
        let layers = plans.into_iter().map(|plan| Arc::new(plan.layer)).collect();
        Ok(Erased { layers, ci_count: cis.len(), value_count, message_count, copies, changesets })
    }
}

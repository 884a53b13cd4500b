//! Changes by hand.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::Session;
use super::layers::find;
use crate::model::{Changeset, Code, Error, Result};
use crate::plan::Edit;

impl Session {
    /// Makes one changeset, or none if nothing differs.
    pub async fn edit(&self, layer: &str, edit: &Edit) -> Result<Option<Changeset>> {
        let writer = self.service.store.write(&[layer], &[]).await?;
        let mut layer = find(&writer.layers().await?, layer)?.clone();
        let cis = edit.cis().unique().collect_vec();
        let existing = writer.existing_cis(&cis).await?;
        if let Some(ci) = cis.iter().find(|ci| !existing.contains(ci)) {
            return Err(Error::new(Code::NotFound, format_args!("there is no CI {ci}")));
        }
        let delta = edit.plan(&writer.content_of(&layer, &cis).await?)?;
        if delta.is_empty() {
            return Ok(None);
        }
        writer.index_names(&mut layer, &BTreeSet::new()).await?;
        writer.apply(&mut layer, &delta).await?;
        writer.save_layer(&layer).await?;
        let changeset = writer.add_changeset(&layer, delta.counts(), self.caller.name()).await?;
        writer.commit().await?;
        Ok(Some(changeset))
    }
}

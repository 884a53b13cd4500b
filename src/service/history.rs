//! One CI's history, and the difference between two views.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::{ChangeItem, Session};
use crate::model::{Change, Changeset, CiId, Delta, Result, View};

/// A changeset's number, and a position among its changes of the CI.
pub type HistoryCursor = (i64, usize);

impl Session {
    /// A page of the CI's changes, or of one attribute's, newest first; and the number of all.
    pub async fn history(
        &self,
        view: &View,
        ci: CiId,
        attribute: Option<&str>,
        after: Option<HistoryCursor>,
        limit: usize,
    ) -> Result<(Vec<(HistoryCursor, Changeset, ChangeItem)>, usize)> {
        let reader = self.reader().await?;
        let (mut deltas, layers) = (reader.ci_history(view, ci).await?, self.layers().await?);
        deltas.retain(|(key, revision), _| layers.iter().any(|layer| layer.key == *key && *revision > layer.pruned));
        let changesets = reader.changesets_by_revision(deltas.keys().copied().collect()).await?;
        let is_wanted = |change: &Change| {
            attribute.is_none_or(|name| matches!(change, Change::Attribute(_, it) if it.name == name))
        };
        let mut all = Vec::new();
        for (changeset, delta) in deltas.iter().filter_map(|(key, delta)| Some((changesets.get(key)?, delta))) {
            all.extend(
                delta
                    .changes()
                    .filter(is_wanted)
                    .enumerate()
                    .map(|(i, change)| ((changeset.number, i), changeset, change)),
            );
        }
        let rank = |(number, position): HistoryCursor| (Reverse(number), position);
        all.sort_by_key(|(cursor, ..)| rank(*cursor));

        let total = all.len();
        let page =
            all.into_iter().filter(|(cursor, ..)| after.is_none_or(|after| rank(*cursor) > rank(after))).take(limit);
        let (cursors, changesets, mut items): (Vec<_>, Vec<_>, Vec<ChangeItem>) =
            page.map(|(cursor, changeset, change)| (cursor, changeset.clone(), change.into())).multiunzip();
        self.add_names(&mut items).await?;
        Ok((itertools::izip!(cursors, changesets, items).collect(), total))
    }

    /// A page of what turns one view into the other, and the number of all such changes.
    pub async fn diff(
        self: &Arc<Self>,
        from: &View,
        to: &View,
        skip: usize,
        limit: usize,
    ) -> Result<(Vec<ChangeItem>, usize)> {
        let reader = self.reader().await?;
        let (old, new) = (reader.visible_content(from).await?, reader.visible_content(to).await?);
        let delta = super::compute(move || Ok(Delta::between(&old, &new))).await?;
        Ok((self.listed_changes(&delta, skip, limit).await?, delta.counts().total()))
    }
}

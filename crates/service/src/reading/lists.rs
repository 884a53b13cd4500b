//! Lists changesets, issues and runs. Their layers come from [`Viewer::scope`].

use itertools::Itertools;
use stratigraph_model::{
    Changeset, CiId, Error, Layer, LayerKey, LayerStatus, Page, RecordMove, Result, Run, StoredIssue,
};

use crate::{IssueFilter, RunFilter, Viewer};

impl Viewer {
    pub async fn changeset(&self, number: i64) -> Result<Option<Changeset>> {
        let scope = self.scope(None).await?;
        let mut found = self.reader().await?.changesets_by_number(vec![number]).await?;
        Ok(found.remove(&number).filter(|changeset| scope.contains(&changeset.layer)))
    }

    pub async fn moves(&self, changeset: &Changeset, ci: Option<CiId>, limit: usize) -> Result<Vec<RecordMove>> {
        Ok(self.reader().await?.moves(changeset, ci, limit).await?)
    }

    pub async fn count_moves(&self, changeset: &Changeset) -> Result<usize> {
        Ok(self.reader().await?.count_moves(changeset).await?)
    }

    /// One statement serves all layers.
    pub async fn latest_changeset(&self, layer: &Layer) -> Result<Option<Changeset>> {
        let layers = self.layers().await?;
        let revisions = || layers.iter().map(|layer| (layer.key, layer.revision)).collect();
        let load = async || self.reader().await?.changesets_by_revision(revisions()).await;
        let latest = self.at_hand.latest_changesets.get_or_try_init(load).await?;
        Ok(latest.values().find(|changeset| changeset.layer == layer.key).cloned())
    }

    /// Two statements serve all layers.
    pub async fn layer_status(&self, layer: &Layer) -> Result<LayerStatus> {
        let load = async || {
            let mut layer_statuses = self.reader().await?.layer_statuses().await?;
            let runs = layer_statuses.values_mut().filter_map(|status| status.latest_run.as_mut());
            self.conceal_cis(runs.filter_map(|run| run.error.as_mut()).collect_vec(), Vec::new()).await?;
            Ok::<_, Error>(layer_statuses)
        };
        let layer_statuses = self.at_hand.layer_statuses.get_or_try_init(load).await?;
        Ok(layer_statuses.get(&layer.key).cloned().unwrap_or_default())
    }

    pub async fn changesets(&self, scope: &[LayerKey], page: Page) -> Result<Vec<Changeset>> {
        Ok(self.reader().await?.changesets(scope, page).await?)
    }

    pub async fn count_changesets(&self, scope: &[LayerKey]) -> Result<usize> {
        Ok(self.reader().await?.count_changesets(scope).await?)
    }

    pub async fn issues(&self, filter: &IssueFilter, page: Page) -> Result<Vec<StoredIssue>> {
        if !self.may_know(filter.ci).await? {
            return Ok(Vec::new());
        }
        let mut issues = self.reader().await?.issues(filter, page).await?;
        let (messages, lists) = issues.iter_mut().map(|it| (&mut it.issue.message, &mut it.issue.cis)).unzip();
        self.conceal_cis(messages, lists).await?;
        Ok(issues)
    }

    pub async fn count_issues(&self, filter: &IssueFilter) -> Result<usize> {
        if self.may_know(filter.ci).await? { Ok(self.reader().await?.count_issues(filter).await?) } else { Ok(0) }
    }

    pub async fn runs(&self, filter: &RunFilter, page: Page) -> Result<Vec<Run>> {
        let mut runs = self.reader().await?.runs(filter, page).await?;
        self.conceal_cis(runs.iter_mut().filter_map(|run| run.error.as_mut()).collect_vec(), Vec::new()).await?;
        Ok(runs)
    }

    pub async fn count_runs(&self, filter: &RunFilter) -> Result<usize> {
        Ok(self.reader().await?.count_runs(filter).await?)
    }
}

//! Opens, keeps and resolves issues.

use foldhash::HashMap;
use itertools::Itertools;
use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use stratigraph_entity::AnyText;
use stratigraph_entity::issue::{Column, Entity, Model};

use super::{Reader, Writer, time_of};
use crate::model::{CiId, Error, Issue, IssueKind, LayerKey, Page, Result, StoredIssue, Time};

pub struct IssueFilter {
    pub layers: Vec<LayerKey>,
    pub kind: Option<IssueKind>,
    pub ci: Option<CiId>,
    pub resolved: bool,
}

/// How one ingest's issues relate to the layer's open ones.
pub struct IssueUpdate {
    /// The ingest's issues. One that recurs has its old key and `first_seen_at`.
    pub open: Vec<StoredIssue>,
    /// The rows that differ from what is stored.
    rows: Vec<Model>,
}

impl Reader {
    /// Oldest first.
    pub async fn issues(&self, filter: &IssueFilter, page: Page) -> Result<Vec<StoredIssue>> {
        let select = select(filter)
            .apply_if(page.after, |select, after| select.filter(Column::Key.gt(after)))
            .order_by_asc(Column::Key)
            .limit(page.limit as u64);
        select.all(&self.txn).await?.into_iter().map(from_row).collect()
    }

    pub async fn count_issues(&self, filter: &IssueFilter) -> Result<usize> {
        Ok(select(filter).count(&self.txn).await? as usize)
    }

    /// New issues take keys from `first_key` on.
    pub async fn compare_issues(
        &self,
        layer: LayerKey,
        raised: Vec<Issue>,
        first_key: CiId,
        now: Time,
    ) -> Result<IssueUpdate> {
        let filter = IssueFilter { layers: vec![layer], kind: None, ci: None, resolved: false };
        let stored = select(&filter).all(&self.txn).await?.into_iter();
        let mut stored: HashMap<_, Model> = stored.map(|row| ((row.kind.clone(), row.subject.clone()), row)).collect();
        let (mut open, mut rows) = (Vec::new(), Vec::new());
        for (position, issue) in raised.into_iter().enumerate() {
            let identity = (<&str>::from(issue.kind).to_owned(), AnyText(issue.subject));
            let old = stored.remove(&identity);
            let row = Model {
                key: old.as_ref().map_or(first_key.plus(position).0, |old| old.key),
                layer,
                kind: identity.0,
                subject: identity.1,
                message: AnyText(issue.message),
                cis: format!(" {} ", issue.cis.iter().map(|ci| ci.0).join(" ")),
                first_seen_at: old.as_ref().map_or(now.timestamp_micros(), |old| old.first_seen_at),
                resolved_at: None,
            };
            rows.extend((old.as_ref() != Some(&row)).then(|| row.clone()));
            open.push(from_row(row)?);
        }
        rows.extend(stored.into_values().map(|row| Model { resolved_at: Some(now.timestamp_micros()), ..row }));
        Ok(IssueUpdate { open, rows })
    }
}

impl Writer {
    /// Stores the update, and gives the issues that are now open.
    pub async fn update_issues(&self, update: IssueUpdate) -> Result<Vec<StoredIssue>> {
        self.upsert(update.rows).await?;
        Ok(update.open)
    }
}

fn select(filter: &IssueFilter) -> Select<Entity> {
    Entity::find()
        .filter(Column::Layer.is_in(filter.layers.iter().copied()))
        .filter(if filter.resolved { Column::ResolvedAt.is_not_null() } else { Column::ResolvedAt.is_null() })
        .apply_if(filter.kind, |select, kind| select.filter(Column::Kind.eq(<&str>::from(kind))))
        .apply_if(filter.ci, |select, ci| select.filter(Column::Cis.contains(format!(" {} ", ci.0))))
}

fn from_row(row: Model) -> Result<StoredIssue> {
    let cis = row.cis.split_whitespace().map(|key| key.parse().map(CiId)).try_collect().map_err(Error::internal)?;
    let kind = row.kind.parse().map_err(Error::internal)?;
    Ok(StoredIssue {
        key: row.key,
        layer: row.layer,
        issue: Issue { kind, subject: row.subject.0, message: row.message.0, cis },
        first_seen_at: time_of(row.first_seen_at),
        resolved_at: row.resolved_at.map(time_of),
    })
}

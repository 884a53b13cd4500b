//! Opens, keeps and resolves issues.

use std::collections::BTreeSet;

use itertools::Itertools;
use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use stratigraph_entity::issue::{Column, Entity, Model};
use stratigraph_entity::{AnyText, issue_topic};
use stratigraph_model::{CiId, Concern, Error, Issue, IssueKind, LayerKey, Page, StoredIssue, Topic};
use stratigraph_plan::IssueChanges;

use crate::{Reader, Result, Writer, time_of};

pub struct IssueFilter {
    pub layers: Vec<LayerKey>,
    pub kind: Option<IssueKind>,
    pub ci: Option<CiId>,
    pub resolved: bool,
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

    /// The layer's open issues about any of these topics, or all. Oldest first.
    pub async fn open_issues(&self, layer: LayerKey, topics: Option<Vec<Topic>>) -> Result<Vec<StoredIssue>> {
        let select = match topics {
            None => select(&IssueFilter { layers: vec![layer], kind: None, ci: None, resolved: false }),
            Some(topics) => {
                use issue_topic::Column::{Issue, Layer, Topic};
                let among = self.any_of(Topic, topics.into_iter().map(|topic| topic.0).unique());
                let keys =
                    issue_topic::Entity::find().select_only().column(Issue).filter(Layer.eq(layer)).filter(among);
                Entity::find().filter(Column::Key.in_subquery(keys.into_query()))
            }
        };
        let rows = select.all(&self.txn).await?;
        rows.into_iter().sorted_by_key(|row| row.key).map(from_row).collect()
    }
}

impl Writer {
    pub async fn update_issues(&self, changes: &IssueChanges) -> Result<()> {
        let topics = |concerns: &[Concern]| concerns.iter().map(|concern| concern.topic.0).collect::<BTreeSet<_>>();
        let mut gone = Vec::new();
        let mut come = Vec::new();
        for changed in &changes.changed {
            let StoredIssue { key, layer, issue, .. } = &changed.issue;
            let before = topics(&changed.old_concerns);
            let after = topics(&issue.concerns);
            gone.extend(before.difference(&after).map(|topic| [(*layer).into(), (*topic).into(), (*key).into()]));
            come.extend(after.difference(&before).map(|&topic| issue_topic::Model {
                layer: *layer,
                topic,
                issue: *key,
            }));
        }
        self.delete::<issue_topic::Entity, 3>(gone, &[]).await?;
        self.insert(come).await?;
        self.upsert(changes.changed.iter().map(|changed| to_row(&changed.issue)).collect_vec()).await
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
    let concerns = row.concerns.split_whitespace().map(read_concern).try_collect().map_err(Error::internal)?;
    Ok(StoredIssue {
        key: row.key,
        layer: row.layer,
        issue: Issue { kind, subject: row.subject.0, message: row.message.0, cis, concerns },
        first_seen_at: time_of(row.first_seen_at),
        resolved_at: row.resolved_at.map(time_of),
    })
}

fn to_row(StoredIssue { key, layer, issue, first_seen_at, resolved_at }: &StoredIssue) -> Model {
    Model {
        key: *key,
        layer: *layer,
        kind: <&str>::from(issue.kind).to_owned(),
        subject: AnyText(issue.subject.clone()),
        message: AnyText(issue.message.clone()),
        cis: format!(" {} ", issue.cis.iter().map(|ci| ci.0).join(" ")),
        concerns: issue.concerns.iter().map(write_concern).join(" "),
        first_seen_at: first_seen_at.timestamp_micros(),
        resolved_at: resolved_at.map(|time| time.timestamp_micros()),
    }
}

fn write_concern(concern: &Concern) -> String {
    [concern.topic].into_iter().chain(concern.attribute).map(|topic| topic.0).join("/")
}

fn read_concern(text: &str) -> Result<Concern, std::num::ParseIntError> {
    Ok(match text.split_once('/') {
        Some((topic, attribute)) => {
            Concern { topic: Topic(topic.parse()?), attribute: Some(Topic(attribute.parse()?)) }
        }
        None => Topic(text.parse()?).into(),
    })
}

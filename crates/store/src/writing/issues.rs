//! Opens, keeps and resolves issues.

use std::collections::BTreeSet;

use itertools::Itertools;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use stratigraph_entity::issue::{Column, Entity, Model};
use stratigraph_entity::{AnyText, issue_ci, issue_topic};
use stratigraph_model::{CiId, Concern, Error, Issue, IssueKind, LayerKey, Page, StoredIssue, Topic};
use stratigraph_plan::IssueChanges;

use crate::messages::{mentions_of, read_message, text_of};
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
        self.with_cis(select.all(&self.txn).await?).await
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
        let mut rows = select.all(&self.txn).await?;
        rows.sort_by_key(|row| row.key);
        self.with_cis(rows).await
    }

    /// A join would repeat each issue's message for each of its CIs.
    async fn with_cis(&self, rows: Vec<Model>) -> Result<Vec<StoredIssue>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let of_rows = self.any_of(issue_ci::Column::Issue, rows.iter().map(|row| row.key));
        let select = issue_ci::Entity::find().filter(of_rows).order_by_asc(issue_ci::Column::Position);
        let mut cis = select.all(&self.txn).await?.into_iter().map(|row| (row.issue, CiId(row.ci))).into_group_map();
        let issue = |row: Model| {
            let own = cis.remove(&row.key).unwrap_or_default();
            from_row(row, own)
        };
        rows.into_iter().map(issue).collect()
    }
}

impl Writer {
    pub async fn update_issues(&self, changes: &IssueChanges) -> Result<()> {
        self.update_issue_topics(changes).await?;
        self.update_issue_cis(changes).await?;
        self.upsert(changes.changed.iter().map(|changed| to_row(&changed.issue)).collect_vec()).await
    }

    async fn update_issue_cis(&self, changes: &IssueChanges) -> Result<()> {
        let mut gone = Vec::new();
        let mut come = Vec::new();
        for changed in changes.changed.iter().filter(|changed| changed.old_cis != changed.issue.issue.cis) {
            let StoredIssue { key, issue, .. } = &changed.issue;
            gone.extend((0..changed.old_cis.len() as i32).map(|position| [(*key).into(), position.into()]));
            come.extend((0..).zip(&issue.cis).map(|(position, ci)| issue_ci::Model {
                issue: *key,
                position,
                ci: ci.0,
            }));
        }
        self.delete::<issue_ci::Entity, 2>(gone, &[]).await?;
        self.insert(come).await
    }

    async fn update_issue_topics(&self, changes: &IssueChanges) -> Result<()> {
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
        self.insert(come).await
    }
}

fn select(filter: &IssueFilter) -> Select<Entity> {
    Entity::find()
        .filter(Column::Layer.is_in(filter.layers.iter().copied()))
        .filter(if filter.resolved { Column::ResolvedAt.is_not_null() } else { Column::ResolvedAt.is_null() })
        .apply_if(filter.kind, |select, kind| select.filter(Column::Kind.eq(<&str>::from(kind))))
        .apply_if(filter.ci, |select, ci| select.filter(concerns(ci)))
}

fn concerns(ci: CiId) -> Expr {
    let keys = issue_ci::Entity::find().select_only().column(issue_ci::Column::Issue);
    Column::Key.in_subquery(keys.filter(issue_ci::Column::Ci.eq(ci.0)).into_query())
}

fn from_row(row: Model, cis: Vec<CiId>) -> Result<StoredIssue> {
    let kind = row.kind.parse().map_err(Error::internal)?;
    let concerns = row.concerns.split_whitespace().map(read_concern).try_collect().map_err(Error::internal)?;
    Ok(StoredIssue {
        key: row.key,
        layer: row.layer,
        issue: Issue { kind, subject: row.subject.0, message: read_message(row.message, &row.mentions), cis, concerns },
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
        message: text_of(&issue.message),
        mentions: mentions_of(&issue.message),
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

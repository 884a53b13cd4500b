//! Which scopes report which shared CIs and relations.

use itertools::Itertools;
use sea_orm::sea_query::{Expr, any};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait, Select};
use stratigraph_entity::AnyText;
use stratigraph_entity::claim::{Column, Entity, Model};
use stratigraph_model::{CiId, Edge, EdgeName, Error, Layer, RecordMove, Revision, Topic};
use stratigraph_plan::{Claim, ClaimChanges, ClaimQuestions, Description, Moves, OtherClaims};

use crate::{Reader, Result, Writer};

/// As the revision in which a claim was dropped.
const HOLDS: Revision = 0;
const NO_HASH: i64 = 0;

impl Reader {
    /// Those of one label, or all of the layer's. Each comes with its label.
    pub async fn claims(&self, layer: &Layer, label: Option<Topic>) -> Result<Vec<(Topic, Claim)>> {
        let select = holding(layer).apply_if(label, |select, label| select.filter(Column::Label.eq(label.0)));
        select.all(&self.txn).await?.into_iter().map(from_row).collect()
    }

    /// Those that were dropped in this revision, or later.
    pub async fn dropped_claims(&self, layer: &Layer, since: Revision) -> Result<Vec<(Topic, Claim)>> {
        let select = Entity::find().filter(Column::Layer.eq(layer.key)).filter(Column::DroppedIn.gte(since));
        select.all(&self.txn).await?.into_iter().map(from_row).collect()
    }

    /// Those of the scopes with other labels than this.
    pub async fn other_claims(&self, layer: &Layer, label: Topic, questions: ClaimQuestions) -> Result<OtherClaims> {
        let mut others = OtherClaims::default();
        if questions.topics.is_empty() {
            return Ok(others);
        }
        let (function, topics) = self.key_list(questions.topics.into_iter().map(|topic| topic.0));
        // With the limit, PostgreSQL asks the index for each topic, and never reads the claims of all scopes.
        let sql = format!(
            "SELECT value.value FROM {function}($1) AS value WHERE (SELECT 1 FROM claim
             WHERE layer = $2 AND dropped_in = {HOLDS} AND topic = value.value AND label <> $3 LIMIT 1) = 1"
        );
        let rows = self.query(&sql, [topics, layer.key.into(), label.0.into()]).await?;
        others.topics = rows.iter().map(|row| row.try_get_by_index(0).map(Topic)).try_collect()?;

        let described = questions.described.iter().filter(|topic| others.topics.contains(topic));
        let described = described.map(|topic| topic.0).collect_vec();
        if !described.is_empty() {
            let select = holding(layer).filter(self.any_of(Column::Topic, described)).filter(Column::Label.ne(label.0));
            let select = select.select_only().columns([Column::Topic, Column::Names, Column::ValuesHash]).distinct();
            for (topic, names, values) in select.into_tuple::<(i64, AnyText, i64)>().all(&self.txn).await? {
                others.descriptions.entry(Topic(topic)).or_default().push(description(&names, values)?);
            }
        }
        Ok(others)
    }
}

impl Writer {
    /// The layer has its new revision by now.
    pub async fn update_claims(&self, layer: &Layer, changes: &ClaimChanges) -> Result<()> {
        let key =
            |(label, claim): &(Topic, Claim)| [layer.key.into(), HOLDS.into(), label.0.into(), claim.topic().0.into()];
        self.delete::<Entity, 4>(changes.dropped.iter().map(key).collect_vec(), &[]).await?;
        let dropped = changes.dropped.iter().map(|claim| to_row(layer, layer.revision, claim));
        let set = changes.set.iter().map(|claim| to_row(layer, HOLDS, claim));
        // Two CIs that are merged may both be claimed by one scope.
        let key = |row: &Model| (row.dropped_in, row.label, row.topic);
        self.upsert(dropped.chain(set).sorted_unstable_by_key(key).dedup_by(|a, b| key(a) == key(b)).collect_vec())
            .await?;

        if !changes.outdated.is_empty() {
            let update = Entity::update_many().col_expr(Column::ValuesHash, Expr::value(NO_HASH));
            let update = update.filter(Column::Layer.eq(layer.key)).filter(Column::DroppedIn.eq(HOLDS));
            let on_those = update.filter(self.any_of(Column::Topic, changes.outdated.iter().map(|topic| topic.0)));
            on_those.filter(Column::ValuesHash.ne(NO_HASH)).exec(&self.txn).await?;
        }
        Ok(())
    }

    /// Claims go where their records go. Where only a part of a record moves, both CIs are claimed.
    pub async fn move_claims(&self, layer: &Layer, moves: &[RecordMove]) -> Result<()> {
        if moves.is_empty() || layer.scope_attributes.is_empty() {
            return Ok(());
        }
        let left = moves.iter().map(|each| each.from).collect_vec();
        // Only this look-up has an index, and no relation is claimed unless its ends are.
        if holding(layer).filter(self.any_ci(Column::Topic, &left)).one(&self.txn).await?.is_none() {
            return Ok(());
        }
        let at_an_end = any![self.any_ci(Column::FromCi, &left), self.any_ci(Column::ToCi, &left)];
        let rows = holding(layer).filter(at_an_end).all(&self.txn).await?;
        let mut dropped: Vec<(Topic, Claim)> = rows.into_iter().map(from_row).try_collect()?;
        let destinations = Moves(moves.iter().map(|each| (each.from, each.to)).collect());
        let set = dropped.iter().map(|(label, claim)| (*label, claim.moved(&destinations))).collect();
        if moves.iter().any(|each| !each.is_whole) {
            dropped.clear();
        }
        self.update_claims(layer, &ClaimChanges { set, dropped, outdated: Vec::new() }).await
    }
}

fn holding(layer: &Layer) -> Select<Entity> {
    Entity::find().filter(Column::Layer.eq(layer.key)).filter(Column::DroppedIn.eq(HOLDS))
}

fn description(names: &AnyText, values: i64) -> Result<Description> {
    if names.0.is_empty() {
        return Ok(Description::default());
    }
    let names = serde_json::from_str(&names.0).map_err(Error::internal)?;
    Ok(Description { names, values: (values != NO_HASH).then_some(values) })
}

fn from_row(row: Model) -> Result<(Topic, Claim)> {
    let description = description(&row.names, row.values_hash)?;
    let (from, to) = (CiId(row.from_ci), CiId(row.to_ci));
    let claim = match row.name.as_str() {
        "" => Claim::Ci(from, description),
        name => Claim::Relation(Edge { from, name: EdgeName::read(name), to }, description),
    };
    Ok((Topic(row.label), claim))
}

fn to_row(layer: &Layer, dropped_in: Revision, (label, claim): &(Topic, Claim)) -> Model {
    let (from, name, to, Description { names, values }) = match claim {
        Claim::Ci(ci, description) => (ci, String::new(), ci, description),
        Claim::Relation(edge, description) => (&edge.from, edge.name.to_string(), &edge.to, description),
    };
    Model {
        layer: layer.key,
        dropped_in,
        label: label.0,
        topic: claim.topic().0,
        from_ci: from.0,
        name,
        to_ci: to.0,
        names: AnyText(if names.is_empty() { String::new() } else { serde_json::json!(names).to_string() }),
        values_hash: values.unwrap_or(NO_HASH),
    }
}

//! Which scopes report which shared CIs and relations.

use foldhash::HashSet;
use itertools::Itertools;
use sea_orm::sea_query::any;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryTrait};
use stratigraph_entity::claim::{Column, Entity, Model};
use stratigraph_model::{CiId, Edge, Layer, RecordMove, Topic};
use stratigraph_plan::{Claim, ClaimChanges, Description, Moves};

use crate::reading::edges::edge;
use crate::{Reader, Result, Writer};

impl Reader {
    /// Those of one label, or all of the layer's. Each comes with its label.
    pub async fn claims(&self, layer: &Layer, label: Option<Topic>) -> Result<Vec<(Topic, Claim)>> {
        let select = Entity::find().filter(Column::Layer.eq(layer.key));
        let select = select.apply_if(label, |select, label| select.filter(Column::Label.eq(label.0)));
        Ok(select.all(&self.txn).await?.into_iter().map(from_row).collect())
    }

    /// Those of the topics on which a scope with another label has a claim.
    pub async fn claimed_by_others(&self, layer: &Layer, label: Topic, topics: Vec<Topic>) -> Result<HashSet<Topic>> {
        if topics.is_empty() {
            return Ok(HashSet::default());
        }
        let (function, topics) = self.key_list(topics.into_iter().map(|topic| topic.0));
        // With the limit, PostgreSQL asks the index for each topic, and never reads the claims of all scopes.
        let sql = format!(
            "SELECT value.value FROM {function}($1) AS value
             WHERE (SELECT 1 FROM claim WHERE layer = $2 AND topic = value.value AND label <> $3 LIMIT 1) = 1"
        );
        let rows = self.query(&sql, [topics, layer.key.into(), label.0.into()]).await?;
        Ok(rows.iter().map(|row| row.try_get_by_index(0).map(Topic)).try_collect()?)
    }
}

impl Writer {
    pub async fn update_claims(&self, layer: &Layer, changes: &ClaimChanges) -> Result<()> {
        let key = |(label, claim): &(Topic, Claim)| [layer.key.into(), label.0.into(), claim.topic().0.into()];
        self.delete::<Entity, 3>(changes.dropped.iter().map(key).collect_vec(), &[]).await?;
        let rows = changes.set.iter().map(|(label, claim)| to_row(layer, *label, claim));
        // Two CIs that are merged may both be claimed by one scope.
        let rows = rows.sorted_unstable_by_key(|row| (row.label, row.topic));
        self.upsert(rows.dedup_by(|a, b| (a.label, a.topic) == (b.label, b.topic)).collect_vec()).await
    }

    /// Claims go where their records go. Where only a part of a record moves, both CIs are claimed.
    pub async fn move_claims(&self, layer: &Layer, moves: &[RecordMove]) -> Result<()> {
        if moves.is_empty() || layer.scope_attributes.is_empty() {
            return Ok(());
        }
        let left = moves.iter().map(|each| each.from).collect_vec();
        let at_an_end = any![self.any_ci(Column::FromCi, &left), self.any_ci(Column::ToCi, &left)];
        let rows = Entity::find().filter(Column::Layer.eq(layer.key)).filter(at_an_end).all(&self.txn).await?;
        let mut dropped = rows.into_iter().map(from_row).collect_vec();
        let destinations = Moves(moves.iter().map(|each| (each.from, each.to)).collect());
        let set = dropped.iter().map(|(label, claim)| (*label, claim.moved(&destinations))).collect();
        if moves.iter().any(|each| !each.is_whole) {
            dropped.clear();
        }
        self.update_claims(layer, &ClaimChanges { set, dropped }).await
    }
}

fn from_row(row: Model) -> (Topic, Claim) {
    let claim = match row.predicate.as_str() {
        "" => Claim::Ci(CiId(row.from_ci), Description { names: row.names_hash, values: row.values_hash }),
        _ => Claim::Relation(edge(row.from_ci, row.predicate, row.to_ci)),
    };
    (Topic(row.label), claim)
}

fn to_row(layer: &Layer, label: Topic, claim: &Claim) -> Model {
    let (Edge { from, predicate, to }, description) = match claim {
        Claim::Ci(ci, description) => (Edge { from: *ci, predicate: "".into(), to: *ci }, *description),
        Claim::Relation(edge) => (edge.clone(), Description { names: 0, values: 0 }),
    };
    Model {
        layer: layer.key,
        label: label.0,
        topic: claim.topic().0,
        from_ci: from.0,
        predicate: predicate.into(),
        to_ci: to.0,
        names_hash: description.names,
        values_hash: description.values,
    }
}

//! Changesets, and the changes in them.

use std::str::FromStr;

use foldhash::HashMap;
use itertools::Itertools;
use sea_orm::{
    ColumnTrait, EntityTrait, FromQueryResult, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
};
use stratigraph_entity::changeset::{Column, Entity, Model};
use stratigraph_entity::{AnyText, history};
use stratigraph_model::{
    Changeset, CiId, Counts, Edge, Layer, LayerKey, Page, Record, RecordChange, Revision, Time, View, ViewLayer,
};

use super::views::unpack;
use crate::edge_rows::EdgeReader;
use crate::{Reader, Result, Writer, time_of};

/// A point in history.
#[derive(Clone, Copy)]
pub enum Moment {
    AfterChangeset(i64),
    At(Time),
}

/// A changeset's ID, a time in RFC 3339, or a date, which stands for its start in UTC.
impl FromStr for Moment {
    type Err = chrono::ParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = || text.parse().or_else(|_| format!("{text}T00:00:00Z").parse());
        text.parse().map(Self::AfterChangeset).or_else(|_| time().map(Self::At))
    }
}

impl Reader {
    /// Newest first.
    pub async fn changesets(&self, layers: &[LayerKey], page: Page) -> Result<Vec<Changeset>> {
        let select = Entity::find()
            .filter(Column::Layer.is_in(layers.iter().copied()))
            .apply_if(page.after, |select, after| select.filter(Column::Number.lt(after)))
            .order_by_desc(Column::Number)
            .limit(page.limit as u64);
        Ok(select.all(&self.txn).await?.into_iter().map(from_row).collect())
    }

    /// Oldest first.
    pub async fn changesets_after(&self, layers: &[LayerKey], after: i64, limit: usize) -> Result<Vec<Changeset>> {
        let select =
            Entity::find().filter(Column::Layer.is_in(layers.iter().copied())).filter(Column::Number.gt(after));
        Ok(select
            .order_by_asc(Column::Number)
            .limit(limit as u64)
            .all(&self.txn)
            .await?
            .into_iter()
            .map(from_row)
            .collect())
    }

    pub async fn count_changesets_after(&self, layers: &[LayerKey], after: i64) -> Result<usize> {
        let select = Entity::find().filter(Column::Layer.is_in(layers.iter().copied()));
        Ok(select.filter(Column::Number.gt(after)).count(&self.txn).await? as usize)
    }

    pub async fn count_changesets(&self, layers: &[LayerKey]) -> Result<usize> {
        Ok(Entity::find().filter(Column::Layer.is_in(layers.iter().copied())).count(&self.txn).await? as usize)
    }

    pub async fn changesets_by_number(&self, numbers: Vec<i64>) -> Result<HashMap<i64, Changeset>> {
        let rows = Entity::find().filter(self.any_of(Column::Number, numbers)).all(&self.txn).await?;
        Ok(rows.into_iter().map(|row| (row.number, from_row(row))).collect())
    }

    /// All that one write made, as those share their time.
    pub async fn changesets_at(&self, time: Time) -> Result<Vec<Changeset>> {
        let select = Entity::find().filter(Column::CreatedAt.eq(time.timestamp_micros())).order_by_asc(Column::Number);
        Ok(select.all(&self.txn).await?.into_iter().map(from_row).collect())
    }

    pub async fn changesets_by_revision(
        &self,
        revisions: Vec<(LayerKey, Revision)>,
    ) -> Result<HashMap<(LayerKey, Revision), Changeset>> {
        // Each pair travels as one number, so that one parameter serves any number of layers.
        let pairs =
            revisions.into_iter().unique().map(|(layer, revision)| i64::from(layer) << 32 | i64::from(revision));
        let (function, pairs) = self.key_list(pairs);
        let sql = format!(
            "SELECT changeset.* FROM {function}($1) AS value CROSS JOIN changeset
             WHERE changeset.layer = value.value >> 32 AND changeset.revision = value.value & 4294967295"
        );
        let rows = self.query(&sql, [pairs]).await?;
        let rows: Vec<Model> = rows.iter().map(|row| Model::from_query_result(row, "")).try_collect()?;
        Ok(rows.into_iter().map(|row| ((row.layer, row.revision), from_row(row))).collect())
    }

    /// The layers as they were at that moment.
    pub async fn view_at(&self, layers: &[&Layer], time: Time) -> Result<View> {
        let next = self.revisions_after(time).await?;
        let at = |layer: &&Layer| {
            let past = next.get(&layer.key).map(|next| next - 1);
            past.map_or(Ok(()), |past| layer.check_kept(past)).map(|()| ViewLayer { key: layer.key, past })
        };
        Ok(View { layers: layers.iter().map(at).try_collect()?, as_of: Some(time) })
    }

    /// For each layer that has changed since that moment, its first revision after it.
    pub(crate) async fn revisions_after(&self, time: Time) -> Result<HashMap<LayerKey, Revision>> {
        let select = Entity::find()
            .select_only()
            .column(Column::Layer)
            .expr(Column::Revision.min())
            .filter(Column::CreatedAt.gt(time.timestamp_micros()))
            .group_by(Column::Layer);
        Ok(select.into_tuple::<(LayerKey, Revision)>().all(&self.txn).await?.into_iter().collect())
    }

    /// What the changeset did to the attributes of its first `limit` CIs from `from` on.
    pub async fn record_changes(&self, changeset: &Changeset, from: CiId, limit: usize) -> Result<Vec<RecordChange>> {
        let steps = history::Entity::find()
            .filter(history::Column::Layer.eq(changeset.layer))
            .filter(history::Column::Revision.eq(changeset.revision))
            .filter(history::Column::Ci.gte(from.0))
            .order_by_asc(history::Column::Ci)
            .limit(limit as u64);
        let steps = steps.all(&self.txn).await?;
        let cis = steps.iter().map(|step| CiId(step.ci)).collect_vec();
        let mut rows = self.rows(&View::of_revision(changeset.layer, changeset.revision), &cis).await?;
        let changes = steps.into_iter().map(|step| {
            let after = rows.remove(&(step.layer, CiId(step.ci))).unwrap_or_default();
            let before = after.undo(step.revision, &unpack(step.replaced)?);
            Ok(RecordChange { subject: CiId(step.ci), before: before.record, after: after.record })
        });
        changes.collect()
    }

    /// A slice of the relations that the changeset added or changed, followed by those that it removed.
    /// `with_attributes` may leave out those that had no attribute, before or after.
    pub async fn edge_changes(
        &self,
        changeset: &Changeset,
        with_attributes: bool,
        skip: usize,
        limit: usize,
    ) -> Result<Vec<RecordChange<Edge>>> {
        let columns = "from_ci, name, to_ci, packed";
        // A relation that has lost its last attribute looks like one that was added.
        let skips_bare = with_attributes && changeset.counts.relations_changed == 0;
        let wanted = if skips_bare { "AND length(packed) > 0" } else { "" };
        let [present, past] =
            ["relation", "past_relation"].map(|table| self.added_after(table, changeset.revision - 1));
        let ended = self.ended_relations();
        let order = "is_removal, from_ci, to_ci, name";
        let sql = format!(
            "SELECT page.*, (SELECT packed FROM past_relation AS earlier WHERE layer = $1 AND removed = $2
                 AND (earlier.from_ci, earlier.name, earlier.to_ci) = (page.from_ci, page.name, page.to_ci))
             FROM (SELECT 0 AS is_removal, {columns} FROM {present} {wanted} AND added = $2
                 UNION ALL SELECT 0, {columns} FROM {past} {wanted} AND added = $2
                 UNION ALL SELECT 1, {columns} FROM {ended} {wanted} AND removed = $2 AND NOT is_changed
                 ORDER BY {order} LIMIT $3 OFFSET $4) AS page
             ORDER BY {order}"
        );
        let values = [changeset.layer.into(), changeset.revision.into(), (limit as i64).into(), (skip as i64).into()];
        let mut reader = EdgeReader::default();
        let mut changes = Vec::new();
        for row in self.query(&sql, values).await? {
            let (is_removal, from, name, to, packed, earlier): (i32, _, String, _, _, Option<_>) =
                row.try_get_many_by_index()?;
            changes.push(RecordChange {
                subject: reader.edge_of(from, &name, to),
                before: earlier.map(|packed| reader.record(packed)).transpose()?.unwrap_or_default(),
                after: if is_removal == 1 { Record::default() } else { reader.record(packed)? },
            });
        }
        Ok(changes)
    }
}

impl Writer {
    /// Records a layer's new revision, with a number and the time from [`Self::next_changesets`].
    pub async fn add_changeset(&self, changeset: &Changeset) -> Result<()> {
        let Changeset { number, layer, revision, created_at, ref author, counts, ref erased, cause, undoes } =
            *changeset;
        let row = Model {
            number,
            layer,
            revision,
            created_at: created_at.timestamp_micros(),
            author: AnyText(author.to_owned()),
            cis_created: counts.cis_created as i64,
            attributes_added: counts.attributes_added as i64,
            attributes_changed: counts.attributes_changed as i64,
            attributes_removed: counts.attributes_removed as i64,
            relations_added: counts.relations_added as i64,
            relations_changed: counts.relations_changed as i64,
            relations_removed: counts.relations_removed as i64,
            erased: erased.clone().map(AnyText),
            cause: cause.map(|cause| <&str>::from(cause).to_owned()),
            undoes,
        };
        self.insert([row]).await
    }
}

pub fn from_row(row: Model) -> Changeset {
    Changeset {
        number: row.number,
        layer: row.layer,
        revision: row.revision,
        created_at: time_of(row.created_at),
        author: row.author.0,
        erased: row.erased.map(|name| name.0),
        cause: row.cause.and_then(|name| name.parse().ok()),
        undoes: row.undoes,
        counts: Counts {
            cis_created: row.cis_created as usize,
            attributes_added: row.attributes_added as usize,
            attributes_changed: row.attributes_changed as usize,
            attributes_removed: row.attributes_removed as usize,
            relations_added: row.relations_added as usize,
            relations_changed: row.relations_changed as usize,
            relations_removed: row.relations_removed as usize,
        },
    }
}

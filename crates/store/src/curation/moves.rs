//! The records that changesets have moved from one CI to another.

use itertools::Itertools;
use sea_orm::sea_query::any;
use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use stratigraph_entity::record_move::{Column, Entity, Model};
use stratigraph_entity::{AnyText, changeset};
use stratigraph_model::{ChangeCause, Changeset, CiId, Layer, RecordMove};
use stratigraph_plan::LaterChange;

use crate::reading::changesets;
use crate::{Reader, Result, Writer};

impl Reader {
    /// The first, by the CIs that they left. With `ci`, only those that left it or came to it.
    pub async fn moves(&self, changeset: &Changeset, ci: Option<CiId>, limit: usize) -> Result<Vec<RecordMove>> {
        let concerns_it = ci.map(|ci| any![Column::FromCi.eq(ci.0), Column::ToCi.eq(ci.0)]);
        let select = moves_of(changeset).apply_if(concerns_it, QueryFilter::filter);
        let select = select.order_by_asc(Column::FromCi).limit(limit as u64);
        Ok(select.all(&self.txn).await?.into_iter().map(from_row).collect())
    }

    pub async fn all_moves(&self, changeset: &Changeset) -> Result<Vec<RecordMove>> {
        Ok(moves_of(changeset).all(&self.txn).await?.into_iter().map(from_row).collect())
    }

    pub async fn count_moves(&self, changeset: &Changeset) -> Result<usize> {
        Ok(moves_of(changeset).count(&self.txn).await? as usize)
    }

    /// The layer's changesets after this one, other than those of ingests. Oldest first.
    pub async fn later_changes(&self, earlier: &Changeset) -> Result<Vec<LaterChange>> {
        use changeset::Column::{Cause, Layer, Revision};
        let select = changeset::Entity::find().filter(Layer.eq(earlier.layer)).filter(Revision.gt(earlier.revision));
        let select = select.filter(Cause.ne(<&str>::from(ChangeCause::Ingest))).order_by_asc(Revision);
        let later = select.all(&self.txn).await?.into_iter().map(changesets::from_row);

        let select =
            Entity::find().filter(Column::Layer.eq(earlier.layer)).filter(Column::Revision.gt(earlier.revision));
        let mut rows = select.all(&self.txn).await?.into_iter().into_group_map_by(|row| row.revision);
        let with_moves = |changeset: Changeset| {
            let moves = rows.remove(&changeset.revision).into_iter().flatten().map(from_row).collect();
            Some(LaterChange { cause: changeset.cause?, moves })
        };
        Ok(later.filter_map(with_moves).collect())
    }
}

impl Writer {
    /// Those of the layer's latest revision.
    pub async fn add_moves(&self, layer: &Layer, moves: &[RecordMove]) -> Result<()> {
        let row = |each: &RecordMove| Model {
            layer: layer.key,
            revision: layer.revision,
            from_ci: each.from.0,
            to_ci: each.to.0,
            is_whole: each.is_whole,
            reason: AnyText(each.reason.clone().unwrap_or_default()),
        };
        self.insert(moves.iter().map(row).collect_vec()).await
    }
}

fn moves_of(changeset: &Changeset) -> Select<Entity> {
    Entity::find().filter(Column::Layer.eq(changeset.layer)).filter(Column::Revision.eq(changeset.revision))
}

fn from_row(row: Model) -> RecordMove {
    let reason = Some(row.reason.0).filter(|reason| !reason.is_empty());
    RecordMove { from: CiId(row.from_ci), to: CiId(row.to_ci), is_whole: row.is_whole, reason }
}

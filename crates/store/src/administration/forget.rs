//! Deletes a layer, and prunes the past.

use sea_orm::sea_query::{IntoCondition, all};
use sea_orm::{ColumnTrait, Condition, EntityTrait, Iterable, QueryFilter, QuerySelect, QueryTrait, RelationTrait};
use stratigraph_entity::{claim, history, integration_run, issue, layer, past_lookup, past_relation, record_move, run};
use stratigraph_model::{Layer, Revision, Time};

use crate::{Result, Writer};

/// How much was pruned.
#[derive(Default)]
pub struct Pruned {
    pub changesets: usize,
    pub runs: usize,
    pub issues: usize,
}

impl Writer {
    pub async fn delete_layer(&self, layer: &Layer) -> Result<()> {
        self.delete_related(issue::Relation::Cis.def(), issue::Column::Layer.eq(layer.key)).await?;
        for owned in layer::Relation::iter() {
            self.delete_related(owned.def(), layer::Column::Key.eq(layer.key)).await?;
        }
        layer::Entity::delete_by_id(layer.key).exec(&self.txn).await?;
        Ok(())
    }

    /// The changesets' own rows stay, as present values refer to them.
    pub async fn prune(&self, layers: Vec<Layer>, before: Time) -> Result<Pruned> {
        let next = self.revisions_after(before).await?;
        let mut pruned = Pruned::default();
        for mut layer in layers {
            let last = next.get(&layer.key).map_or(layer.revision, |next| next - 1).max(layer.pruned);
            self.prune_revisions(&layer, last).await?;
            pruned.changesets += (last - std::mem::replace(&mut layer.pruned, last)) as usize;
            self.save_layer(&layer).await?;
        }
        let before = before.timestamp_micros();
        pruned.runs = self.prune_runs(before).await?;
        let is_long_resolved = issue::Column::ResolvedAt.lt(before);
        self.delete_related(issue::Relation::Cis.def(), is_long_resolved.clone()).await?;
        pruned.issues = self.delete_where::<issue::Entity>(is_long_resolved).await?;
        Ok(pruned)
    }

    /// Those that tell a source's state stay: its latest run, and its last success.
    async fn prune_runs(&self, before: i64) -> Result<usize> {
        let telling =
            self.telling_runs().await?.into_iter().flat_map(|runs| [runs.latest, runs.last_success]).flatten();
        let is_old =
            all![run::Column::StartedAt.lt(before), Condition::all().add(self.any_of(run::Column::Key, telling)).not()];
        let of_ingests = self.delete_where::<run::Entity>(is_old).await?;

        use integration_run::Column::{FinishedAt, Integration, Key};
        let latest = integration_run::Entity::find().select_only().expr(Key.max()).group_by(Integration).into_query();
        let is_old = all![FinishedAt.lt(before), Key.not_in_subquery(latest)];
        Ok(of_ingests + self.delete_where::<integration_run::Entity>(is_old).await?)
    }

    /// Forgets what the revisions up to `last` replaced.
    async fn prune_revisions(&self, layer: &Layer, last: Revision) -> Result<()> {
        let steps = all![history::Column::Layer.eq(layer.key), history::Column::Revision.lte(last)];
        self.delete_where::<history::Entity>(steps).await?;
        let departed = all![past_lookup::Column::Layer.eq(layer.key), past_lookup::Column::Removed.lte(last)];
        self.delete_where::<past_lookup::Entity>(departed).await?;
        let ended = all![past_relation::Column::Layer.eq(layer.key), past_relation::Column::Removed.lte(last)];
        self.delete_where::<past_relation::Entity>(ended).await?;
        let moves = all![record_move::Column::Layer.eq(layer.key), record_move::Column::Revision.lte(last)];
        self.delete_where::<record_move::Entity>(moves).await?;
        let dropped = all![claim::Column::Layer.eq(layer.key), claim::Column::DroppedIn.between(1, last)];
        self.delete_where::<claim::Entity>(dropped).await?;
        Ok(())
    }

    /// Gives the number of rows.
    async fn delete_where<E: EntityTrait>(&self, condition: impl IntoCondition) -> Result<usize> {
        Ok(E::delete_many().filter(condition).exec(&self.txn).await?.rows_affected as usize)
    }
}

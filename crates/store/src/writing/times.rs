//! When a source last reported each part of a layer, and the `observedAt` that it gave.

use itertools::Itertools;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait};
use stratigraph_entity::{observation, sighting};
use stratigraph_model::{Layer, Sightings, Time, Topic};
use stratigraph_plan::{Observed, SightingChanges};

use crate::{Reader, Result, Writer, time_of};

impl Reader {
    /// Those of these topics, or all of the layer's.
    pub async fn sightings(&self, layer: &Layer, topics: Option<Vec<Topic>>) -> Result<Sightings> {
        use sighting::Column;
        let among = topics.map(|topics| self.any_of(Column::Topic, topics.into_iter().map(|it| it.0).unique()));
        let select = sighting::Entity::find().filter(Column::Layer.eq(layer.key)).apply_if(among, QueryFilter::filter);
        let rows = select.all(&self.txn).await?;
        Ok(Sightings {
            scope_attributes: layer.scope_attributes.clone(),
            times: rows.into_iter().map(|row| (Topic(row.topic), time_of(row.seen_at))).collect(),
        })
    }

    /// Whether some part of the layer was last seen before that time. Without one, nothing can expire.
    pub async fn has_sighting_before(&self, layer: &Layer, time: Time) -> Result<bool> {
        use sighting::Column::{Layer, SeenAt};
        let select = sighting::Entity::find().filter(Layer.eq(layer.key)).filter(SeenAt.lt(time.timestamp_micros()));
        Ok(select.one(&self.txn).await?.is_some())
    }

    /// The latest `observedAt` of the topics that are to be checked.
    pub async fn latest_observation(&self, layer: &Layer, observed: &Observed) -> Result<Option<Time>> {
        use observation::Column;
        let among = observed.checked.as_ref().map(|topics| self.any_of(Column::Topic, topics.iter().map(|it| it.0)));
        let select = observation::Entity::find().select_only().expr(Column::ObservedAt.max());
        let select = select.filter(Column::Layer.eq(layer.key)).apply_if(among, QueryFilter::filter);
        Ok(select.into_tuple::<Option<i64>>().one(&self.txn).await?.flatten().map(time_of))
    }
}

impl Writer {
    pub async fn update_sightings(&self, layer: &Layer, changes: SightingChanges) -> Result<()> {
        let removed = changes.removed.into_iter().map(|topic| [layer.key.into(), topic.0.into()]);
        self.delete::<sighting::Entity, 2>(removed.collect_vec(), &[]).await?;
        let rows = changes.set.into_iter().sorted_unstable().map(|(topic, time)| sighting::Model {
            layer: layer.key,
            topic: topic.0,
            seen_at: time.timestamp_micros(),
        });
        self.upsert(rows.collect_vec()).await
    }

    pub async fn add_observation(&self, layer: &Layer, observed: &Observed, time: Time) -> Result<()> {
        // The time of a whole ingest is at least as late as all others, and so stands for them.
        if observed.checked.is_none() {
            observation::Entity::delete_many().filter(observation::Column::Layer.eq(layer.key)).exec(&self.txn).await?;
        }
        let observed_at = time.timestamp_micros();
        let rows =
            observed.stamped.iter().map(|topic| observation::Model { layer: layer.key, topic: topic.0, observed_at });
        self.upsert(rows.collect_vec()).await
    }
}

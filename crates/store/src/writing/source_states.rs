//! What the last runs have shown of a source: how often its parts come, and what it could not read.

use itertools::Itertools;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait};
use stratigraph_entity::{AnyText, pace, unread_ci};
use stratigraph_model::{CiId, Error, LayerKey, Pace, SourcePart, Time, Topic};
use stratigraph_plan::UnreadCis;

use crate::{Reader, Result, Writer, time_of};

impl Reader {
    /// Those of these parts, or all of the layer's.
    pub async fn paces(&self, layer: LayerKey, parts: Option<&[SourcePart]>) -> Result<Vec<Pace>> {
        let among = parts.map(|parts| self.any_of(pace::Column::Topic, parts.iter().map(|part| part.topic().0)));
        let select = pace::Entity::find().filter(pace::Column::Layer.eq(layer)).apply_if(among, QueryFilter::filter);
        select.all(&self.txn).await?.into_iter().map(from_row).collect()
    }

    /// Those that were last kept at this time or later.
    pub async fn unread_cis(&self, layer: LayerKey, since: Time) -> Result<Vec<CiId>> {
        use unread_ci::Column::{Ci, KeptAt, Layer};
        let select = unread_ci::Entity::find().select_only().column(Ci).filter(Layer.eq(layer));
        let keys = select.filter(KeptAt.gte(since.timestamp_micros())).into_tuple().all(&self.txn).await?;
        Ok(keys.into_iter().map(CiId).collect())
    }
}

impl Writer {
    pub async fn save_paces(&self, layer: LayerKey, paces: &[Pace]) -> Result<()> {
        self.upsert(paces.iter().map(|pace| to_row(layer, pace)).collect_vec()).await
    }

    pub async fn forget_paces(&self, layer: LayerKey, topics: impl IntoIterator<Item = Topic>) -> Result<()> {
        let keys = topics.into_iter().map(|topic| [layer.into(), topic.0.into()]).collect_vec();
        self.delete::<pace::Entity, 2>(keys, &[]).await.map(drop)
    }

    pub async fn update_unread_cis(&self, layer: LayerKey, changes: &UnreadCis, time: Time) -> Result<()> {
        use unread_ci::Column::{Ci, Layer};
        if changes.examined.as_ref().is_none_or(|cis| !cis.is_empty()) {
            let among = changes.examined.as_ref().map(|cis| self.any_ci(Ci, cis));
            let delete = unread_ci::Entity::delete_many().filter(Layer.eq(layer));
            delete.apply_if(among, QueryFilter::filter).exec(&self.txn).await?;
        }
        let kept_at = time.timestamp_micros();
        self.upsert(changes.unread.iter().map(|ci| unread_ci::Model { layer, ci: ci.0, kept_at }).collect_vec()).await
    }
}

fn from_row(row: pace::Model) -> Result<Pace> {
    let part = match row.attribute.0.as_str() {
        "" if Topic(row.topic) == Topic::LAYER => SourcePart::Whole,
        "" => SourcePart::Patches,
        attribute if Topic(row.topic) == Topic::attribute(attribute) => {
            SourcePart::UnknownLabel { attribute: attribute.into() }
        }
        attribute => SourcePart::Label { attribute: attribute.into(), value: row.label.0.into() },
    };
    let pauses = serde_json::from_str(&row.pauses).map_err(Error::internal)?;
    Ok(Pace { part, last_run_at: time_of(row.last_run_at), pauses, is_failing: row.is_failing })
}

fn to_row(layer: LayerKey, pace: &Pace) -> pace::Model {
    let (attribute, label) = match &pace.part {
        SourcePart::Label { attribute, value } => (attribute.to_string(), value.to_string()),
        SourcePart::UnknownLabel { attribute } => (attribute.to_string(), String::new()),
        SourcePart::Whole | SourcePart::Patches => Default::default(),
    };
    pace::Model {
        layer,
        topic: pace.part.topic().0,
        attribute: AnyText(attribute),
        label: AnyText(label),
        last_run_at: pace.last_run_at.timestamp_micros(),
        pauses: serde_json::json!(pace.pauses).to_string(),
        is_failing: pace.is_failing,
    }
}

//! Kinds.

use sea_orm::{EntityTrait, QuerySelect};
use stratigraph_entity::AnyText;
use stratigraph_entity::kind::{Column, Entity, Model};
use xxhash_rust::xxh3::xxh3_64;

use crate::kinds::spec::{KindSpec, Specs};
use crate::model::{Error, Result};
use crate::store::{Reader, Writer};

impl Reader {
    /// In order of name.
    pub async fn kinds(&self) -> Result<Specs> {
        let rows = Entity::find().all(&self.txn).await?.into_iter();
        let read = |row: Model| Ok((row.name, serde_json::from_str(&row.definition.0).map_err(Error::internal)?));
        let mut specs = rows.map(read).collect::<Result<Specs>>()?;
        specs.sort_keys();
        Ok(specs)
    }

    /// These are the same exactly when [`Self::kinds`] are.
    pub async fn kind_digests(&self) -> Result<Vec<i64>> {
        let mut digests: Vec<i64> =
            Entity::find().select_only().column(Column::Digest).into_tuple().all(&self.txn).await?;
        digests.sort_unstable();
        Ok(digests)
    }
}

impl Writer {
    pub async fn save_kind(&self, name: &str, spec: &KindSpec) -> Result<()> {
        let definition = serde_json::to_string(spec).map_err(Error::internal)?;
        let digest = xxh3_64(format!("{name} {definition}").as_bytes()).cast_signed();
        self.upsert([Model { name: name.to_owned(), digest, definition: AnyText(definition) }]).await
    }

    pub async fn delete_kind(&self, name: &str) -> Result<()> {
        Entity::delete_by_id(name).exec(&self.txn).await?;
        Ok(())
    }
}

//! Kinds.

use sea_orm::{EntityTrait, QuerySelect};
use stratigraph_entity::AnyText;
use stratigraph_entity::kind::{Column, Entity, Model};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Reader, Result, Writer};

/// A kind as it is stored. The store does not read its definition.
pub struct StoredKind {
    pub name: String,
    pub definition: String,
}

impl Reader {
    /// In order of name.
    pub async fn kinds(&self) -> Result<Vec<StoredKind>> {
        let mut rows = Entity::find().all(&self.txn).await?;
        rows.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(rows.into_iter().map(|row| StoredKind { name: row.name, definition: row.definition.0 }).collect())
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
    pub async fn save_kind(&self, StoredKind { name, definition }: StoredKind) -> Result<()> {
        let digest = xxh3_64(format!("{name} {definition}").as_bytes()).cast_signed();
        self.upsert([Model { name, digest, definition: AnyText(definition) }]).await
    }

    pub async fn delete_kind(&self, name: &str) -> Result<()> {
        Entity::delete_by_id(name).exec(&self.txn).await?;
        Ok(())
    }
}

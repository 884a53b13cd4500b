//! Kinds, and saved questions.

use itertools::Itertools;
use sea_orm::EntityTrait;
use stratigraph_entity::{AnyText, kind, question};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Reader, Result, Writer};

/// A kind or a question as it is stored. The store does not read its text.
pub struct Definition {
    pub name: String,
    pub text: String,
}

impl Reader {
    /// In order of name.
    pub async fn kinds(&self) -> Result<Vec<Definition>> {
        let rows = kind::Entity::find().all(&self.txn).await?;
        Ok(by_name(rows.into_iter().map(|row| Definition { name: row.name, text: row.definition.0 })))
    }

    /// In order of name.
    pub async fn questions(&self) -> Result<Vec<Definition>> {
        let rows = question::Entity::find().all(&self.txn).await?;
        Ok(by_name(rows.into_iter().map(|row| Definition { name: row.name, text: row.definition.0 })))
    }

    /// It is the same exactly when [`Self::kinds`] and [`Self::questions`] are.
    pub async fn kinds_digest(&self) -> Result<u64> {
        let rows = self.query("SELECT digest FROM kind UNION ALL SELECT digest FROM question", []).await?;
        let digests: Vec<i64> = rows.iter().map(|row| row.try_get_by_index(0)).try_collect()?;
        Ok(xxh3_64(&digests.into_iter().sorted_unstable().flat_map(i64::to_be_bytes).collect_vec()))
    }
}

impl Writer {
    pub async fn save_kind(&self, kind: Definition) -> Result<()> {
        self.upsert([kind::Model { digest: kind.digest(), name: kind.name, definition: AnyText(kind.text) }]).await
    }

    pub async fn save_question(&self, it: Definition) -> Result<()> {
        self.upsert([question::Model { digest: it.digest(), name: it.name, definition: AnyText(it.text) }]).await
    }

    pub async fn delete_kind(&self, name: &str) -> Result<()> {
        kind::Entity::delete_by_id(name).exec(&self.txn).await?;
        Ok(())
    }

    pub async fn delete_question(&self, name: &str) -> Result<()> {
        question::Entity::delete_by_id(name).exec(&self.txn).await?;
        Ok(())
    }
}

impl Definition {
    fn digest(&self) -> i64 {
        xxh3_64(format!("{} {}", self.name, self.text).as_bytes()).cast_signed()
    }
}

fn by_name(all: impl Iterator<Item = Definition>) -> Vec<Definition> {
    all.sorted_by(|a, b| a.name.cmp(&b.name)).collect()
}

//! Tokens. A secret is long and random, so a plain hash of it is enough.

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};
use sha2::{Digest, Sha256};
use stratigraph_entity::AnyText;
use stratigraph_entity::token::{Column, Entity, Model};
use stratigraph_model::{Error, Grants, Token};

use crate::{Reader, Result, Writer, time_of};

impl Reader {
    /// Oldest first.
    pub async fn tokens(&self) -> Result<Vec<Token>> {
        Entity::find().order_by_asc(Column::CreatedAt).all(&self.txn).await?.into_iter().map(from_row).collect()
    }

    pub async fn token_with_secret(&self, secret: &str) -> Result<Option<Token>> {
        Entity::find().filter(Column::Hash.eq(hash(secret))).one(&self.txn).await?.map(from_row).transpose()
    }

    pub async fn has_token(&self, id: &str) -> Result<bool> {
        Ok(Entity::find_by_id(id).one(&self.txn).await?.is_some())
    }
}

impl Writer {
    pub async fn add_token(&self, token: &Token, secret: &str) -> Result<()> {
        let only = &token.grants.only;
        let row = Model {
            id: token.id.clone(),
            hash: hash(secret),
            name: AnyText(token.name.clone()),
            read: token.grants.read.join(" "),
            write: token.grants.write.join(" "),
            conditions: (!only.is_empty()).then(|| serde_json::json!(only).to_string()),
            created_at: token.created_at.timestamp_micros(),
            expires_at: token.expires_at.map(|time| time.timestamp_micros()),
        };
        self.insert([row]).await
    }

    pub async fn delete_token(&self, id: &str) -> Result<bool> {
        Ok(Entity::delete_by_id(id).exec(&self.txn).await?.rows_affected > 0)
    }
}

fn hash(secret: &str) -> String {
    format!("{:x}", Sha256::digest(secret))
}

fn from_row(row: Model) -> Result<Token> {
    let [read, write] = [row.read, row.write].map(|ids| ids.split_whitespace().map(str::to_owned).collect());
    let only = row.conditions.as_deref().map(serde_json::from_str).transpose().map_err(Error::internal)?;
    Ok(Token {
        id: row.id,
        name: row.name.0,
        grants: Grants { is_admin: false, read, write, only: only.unwrap_or_default() },
        created_at: time_of(row.created_at),
        expires_at: row.expires_at.map(time_of),
    })
}

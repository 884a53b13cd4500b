//! Tokens.

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};
use chrono::{DateTime, Utc};
use stratigraph_model::{self as model, Grants};

use crate::graphql::{FieldResult, session, viewer};

#[derive(Default)]
pub struct TokenQuery;

#[derive(Default)]
pub struct TokenMutation;

/// What a new token may do.
#[derive(InputObject)]
struct TokenInput {
    /// Who holds it. This is the author of its changesets.
    name: String,
    /// The IDs of the layers that it may read, or `*`.
    #[graphql(default)]
    read: Vec<String>,
    /// The IDs of the layers that it may write and read, or `*`.
    #[graphql(default)]
    write: Vec<String>,
    /// For a team: conditions such as `Host:team=shop`. It then changes only the CIs that pass one, and cannot ingest.
    only: Option<Vec<String>>,
    /// When it stops working. By default never.
    expires_at: Option<DateTime<Utc>>,
}

/// A token that was just made.
#[derive(SimpleObject)]
struct NewToken {
    /// By this it is revoked.
    id: ID,
    /// Send it as `Authorization: Bearer SECRET`. It is shown only this once.
    secret: String,
}

/// A key to some layers.
#[derive(SimpleObject)]
struct Token {
    /// By this it is revoked.
    id: ID,
    /// Who holds it.
    name: String,
    /// The layers that it may read.
    read: Vec<String>,
    /// The layers that it may write and read.
    write: Vec<String>,
    /// If there are any, it changes only the CIs that pass one of these conditions.
    only: Vec<String>,
    /// When it was made.
    created_at: DateTime<Utc>,
    /// When it stops working.
    expires_at: Option<DateTime<Utc>>,
}

#[Object]
impl TokenQuery {
    /// The tokens that are not revoked, oldest first. For the admin.
    async fn tokens(&self, ctx: &Context<'_>) -> FieldResult<Vec<Token>> {
        let token = |model::Token { id, name, grants, created_at, expires_at }| Token {
            id: ID(id),
            name,
            read: grants.read,
            write: grants.write,
            only: grants.only,
            created_at,
            expires_at,
        };
        Ok(session(ctx).admin()?.tokens(&viewer(ctx)).await?.into_iter().map(token).collect())
    }
}

#[Object]
impl TokenMutation {
    /// Makes a token. For the admin.
    async fn create_token(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Its name and grants.")] input: TokenInput,
    ) -> FieldResult<NewToken> {
        let grants =
            Grants { is_admin: false, read: input.read, write: input.write, only: input.only.unwrap_or_default() };
        let (id, secret) = session(ctx).admin()?.create_token(input.name, grants, input.expires_at).await?;
        Ok(NewToken { id: ID(id), secret })
    }

    /// Makes a token stop working at once. False if there is no such token. For the admin.
    async fn revoke_token(&self, ctx: &Context<'_>, #[graphql(desc = "The token's ID.")] id: ID) -> FieldResult<bool> {
        Ok(session(ctx).admin()?.revoke_token(&id).await?)
    }
}

//! Makes, finds and revokes tokens.

use chrono::Utc;
use stratigraph_model::{ALL_LAYERS, Error, Grants, Result, Time, Token, check_count, check_layer_id, check_length};
use uuid::Uuid;

use super::MAX_LISTED;
use crate::access::team::Team;
use crate::{Admin, Caller, Service, Viewer};

const PREFIX: &str = "sg_";
const MAX_AUTHOR_BYTES: usize = 200;
const MAX_CONDITIONS: usize = 100;
const MAX_CONDITION_BYTES: usize = 1000;

impl Service {
    /// Who has this secret, if anyone still does.
    pub async fn token_holder(&self, secret: &str) -> Result<Option<Caller>> {
        if !secret.starts_with(PREFIX) {
            return Ok(None);
        }
        let token = self.store.check().await?.token_with_secret(secret).await?;
        Ok(token.map(Caller::from).filter(|caller| !caller.has_expired()))
    }
}

impl Admin {
    pub async fn tokens(&self, viewer: &Viewer) -> Result<Vec<Token>> {
        Ok(viewer.reader().await?.tokens().await?)
    }

    /// Gives its ID and its secret. Its layers need not exist yet.
    pub async fn create_token(
        &self,
        name: String,
        grants: Grants,
        expires_at: Option<Time>,
    ) -> Result<(String, String)> {
        self.check_team(&grants).await.map_err(|error| error.at("only"))?;
        let writer = self.lock(&[]).await?;
        if name.trim().is_empty() || name.len() > MAX_AUTHOR_BYTES {
            return Err(Error::invalid(format_args!("it must have from 1 to {MAX_AUTHOR_BYTES} bytes")).at("name"));
        }
        check_count(grants.read.len(), MAX_LISTED).map_err(|error| error.at("read"))?;
        check_count(grants.write.len(), MAX_LISTED).map_err(|error| error.at("write"))?;
        grants.read.iter().chain(&grants.write).filter(|id| *id != ALL_LAYERS).try_for_each(|id| check_layer_id(id))?;
        let token = Token { id: Uuid::new_v4().to_string(), name, grants, created_at: Utc::now(), expires_at };
        let secret = format!("{PREFIX}{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        writer.add_token(&token, &secret).await?;
        writer.commit().await?;
        Ok((token.id, secret))
    }

    async fn check_team(&self, Grants { write, only, .. }: &Grants) -> Result<()> {
        if only.is_empty() {
            return Ok(());
        }
        if write.is_empty() {
            return Err(Error::invalid("it limits what a token writes, so name a layer to write too"));
        }
        check_count(only.len(), MAX_CONDITIONS)?;
        only.iter().try_for_each(|text| check_length(text, MAX_CONDITION_BYTES))?;
        // Each is tried alone, as a team makes do with those of its conditions that fit.
        let viewer = self.session().viewer();
        for condition in only.chunks(1) {
            Team::new(condition, &viewer).await?;
        }
        Ok(())
    }

    /// False if there is no such token.
    pub async fn revoke_token(&self, id: &str) -> Result<bool> {
        let writer = self.lock(&[]).await?;
        let Ok(id) = Uuid::try_parse(id) else { return Ok(false) };
        let existed = writer.delete_token(&id.to_string()).await?;
        writer.commit().await?;
        Ok(existed)
    }
}

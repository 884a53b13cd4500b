//! The one place that decides what a caller may see and do.
//!
//! All data belongs to layers, and a session learns of layers only here: from [`Session::layers`] to
//! read, and from [`Session::lock`] to write. A layer that the caller may not read is in neither, so
//! to all other code it does not exist.

use std::sync::Arc;

use chrono::Utc;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{ALL_LAYERS, CiId, Code, Error, Grants, Layer, Result, Time, Token, View, quoted};
use stratigraph_store::{Reader, Writer};

use super::Session;

/// Somebody whose request has been admitted.
#[derive(Clone, Debug)]
pub struct Caller {
    /// The author of its changesets.
    pub name: String,
    pub grants: Grants,
    pub expires_at: Option<Time>,
    /// The ID of its token, if that can be revoked.
    pub token: Option<String>,
}

impl Caller {
    pub fn admin(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            grants: Grants { is_admin: true, ..Grants::default() },
            expires_at: None,
            token: None,
        }
    }

    pub fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|end| end <= Utc::now())
    }
}

impl From<Token> for Caller {
    fn from(Token { id, name, grants, expires_at, .. }: Token) -> Self {
        Self { name, grants, expires_at, token: Some(id) }
    }
}

/// A lock that writes to all layers hold alone, and all other writes share. So it also keeps out a write to a layer
/// that does not exist yet.
const EVERY_LAYER: &str = "(every layer)";

impl Session {
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// The layers that the caller may read, by priority and then by ID.
    pub async fn layers(&self) -> Result<&[Arc<Layer>]> {
        let load = async || Ok(self.readable_layers(self.reader().await?).await?.into_iter().map(Arc::new).collect());
        self.layers.get_or_try_init(load).await.map(Vec::as_slice)
    }

    /// Starts a write to one layer. Gives the layers that the caller may read, as they are under the locks.
    pub(super) async fn lock(&self, write: &str, read: &[&str]) -> Result<(Writer, Vec<Layer>)> {
        self.check_write(write)?;
        let read = read.iter().copied().filter(|id| self.may_read(id)).chain([EVERY_LAYER]).collect_vec();
        let writer = self.service.store.write(&[write], &read).await?;
        let layers = self.readable_layers(&writer).await?;
        Ok((writer, layers))
    }

    /// Starts one of the admin's writes, to all layers.
    pub(super) async fn lock_all(&self) -> Result<(Writer, Vec<Layer>)> {
        let mut ids: Vec<String> = Vec::new();
        loop {
            let writer = self.lock_as_admin(&ids.iter().map(String::as_str).chain([EVERY_LAYER]).collect_vec()).await?;
            let layers = writer.layers().await?;
            // Their names are known only once they are read, and one may be created meanwhile.
            if layers.iter().all(|layer| ids.contains(&layer.id)) {
                return Ok((writer, layers));
            }
            ids = layers.into_iter().map(|layer| layer.id).collect();
        }
    }

    pub(super) async fn lock_as_admin(&self, layers: &[&str]) -> Result<Writer> {
        self.check_admin()?;
        Ok(self.service.store.write(layers, &[]).await?)
    }

    pub(super) async fn readable_layers(&self, reader: &Reader) -> Result<Vec<Layer>> {
        Ok(reader.layers().await?.into_iter().filter(|layer| self.may_read(&layer.id)).collect())
    }

    /// The present ID of each of `cis` that one of the caller's `layers` has made or shows. IDs can be guessed.
    pub(super) async fn known_cis(
        &self,
        reader: &Reader,
        layers: &[Layer],
        cis: &[CiId],
    ) -> Result<HashMap<CiId, CiId>> {
        let mut current = reader.current_ids(cis).await?;
        if !self.may_read(ALL_LAYERS) && !current.is_empty() {
            let view = View::present(layers);
            let ids = current.values().copied().unique().collect_vec();
            let mut unknown = reader.creators(&ids).await?;
            unknown.retain(|_, creator| !view.keys().contains(creator));
            reader.members_among(&view, &ids).await?.iter().for_each(|(ci, _)| _ = unknown.remove(ci));
            current.retain(|_, ci| !unknown.contains_key(ci));
        }
        Ok(current)
    }

    pub(super) async fn may_know(&self, ci: Option<CiId>) -> Result<bool> {
        Ok(self.unknown_cis(Vec::from_iter(ci)).await?.is_empty())
    }

    /// Takes the CIs that the caller may not know out of messages and lists. An ingest may have read layers
    /// that a reader of its issues may not.
    pub(super) async fn conceal_cis(&self, messages: Vec<&mut String>, lists: Vec<&mut Vec<CiId>>) -> Result<()> {
        let in_messages = messages.iter().flat_map(|message| CiId::all_in(message));
        let named = in_messages.chain(lists.iter().flat_map(|list| list.iter().copied())).unique().collect_vec();
        let unknown = self.unknown_cis(named).await?;
        for message in messages {
            for ci in CiId::all_in(message).filter(|ci| unknown.contains(ci)).collect_vec() {
                *message = message.replace(&ci.to_string(), "(a CI of another layer)");
            }
        }
        lists.into_iter().for_each(|list| list.retain(|ci| !unknown.contains(ci)));
        Ok(())
    }

    async fn unknown_cis(&self, cis: Vec<CiId>) -> Result<HashSet<CiId>> {
        if self.may_read(ALL_LAYERS) || cis.is_empty() {
            return Ok(HashSet::default());
        }
        let layers = self.layers().await?.iter().map(|layer| Layer::clone(layer)).collect_vec();
        let known = self.known_cis(self.reader().await?, &layers, &cis).await?;
        Ok(cis.into_iter().filter(|ci| !known.contains_key(ci)).collect())
    }

    pub(super) fn may_read(&self, layer: &str) -> bool {
        self.caller.grants.may_read(layer)
    }

    pub fn may_write_any(&self) -> bool {
        self.caller.grants.is_admin || !self.caller.grants.write.is_empty()
    }

    /// The answer is the same whether or not the layer exists.
    pub fn check_write(&self, layer: &str) -> Result<()> {
        allow(self.caller.grants.may_write(layer), || format!("this token may not write the layer {}", quoted(layer)))
    }

    pub(super) fn check_reads_all(&self) -> Result<()> {
        allow(self.may_read(ALL_LAYERS), || "this needs a token that may read all layers".to_owned())
    }

    pub(super) fn check_admin(&self) -> Result<()> {
        allow(self.caller.grants.is_admin, || "only the admin may do this".to_owned())
    }

    /// For a connection that outlives the check of its first request.
    pub async fn check_still_admitted(&self) -> Result<()> {
        let is_revoked = match &self.caller.token {
            Some(id) => !self.service.store.check().await?.has_token(id).await?,
            None => false,
        };
        match is_revoked || self.caller.has_expired() {
            true => Err(Error::new(Code::Unauthenticated, "the token has expired or was revoked")),
            false => Ok(()),
        }
    }
}

fn allow(is_allowed: bool, reason: impl FnOnce() -> String) -> Result<()> {
    if is_allowed { Ok(()) } else { Err(Error::new(Code::Forbidden, reason())) }
}

//! The one place that decides what a caller may see and do.
//!
//! A [`Session`] hands out handles, and holding one proves the right:
//!
//! | Handle | Its holder may |
//! |---|---|
//! | [`Viewer`] | Read one moment of the layers that it may read |
//! | [`Monitor`] | Read all layers |
//! | [`LayerEditor`] | Change one layer by hand, perhaps only for its team's CIs |
//! | [`LayerWriter`] | Write all of one layer |
//! | [`Admin`] | Do everything |
//!
//! All data belongs to layers, and a handle learns of layers only here. One that the caller may not read is never
//! among them, so to all other code it does not exist.

mod caller;
pub(crate) mod team;
mod viewer;
mod writers;

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{ALL_LAYERS, CiId, Code, Error, Layer, Result, View, quoted};
use stratigraph_store::Reader;

pub use self::caller::Caller;
pub use self::viewer::{Monitor, Viewer};
pub use self::writers::{Admin, LayerEditor, LayerWriter};
use crate::Service;
use crate::resources::Allotment;

/// One admitted request or connection. It holds no snapshot and no lock.
pub struct Session {
    pub(crate) service: Service,
    caller: Caller,
    /// Work that outlives the request keeps this.
    pub(crate) allotment: Allotment,
}

impl Service {
    pub fn session(&self, caller: Caller) -> Arc<Session> {
        Arc::new(Session { service: self.clone(), caller, allotment: Allotment::new(self) })
    }
}

impl Session {
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// One of the same caller, with a budget of its own.
    pub fn for_next_request(&self) -> Arc<Self> {
        self.service.session(self.caller.clone())
    }

    /// Each is a new one, which sees all writes before its first read.
    pub fn viewer(self: &Arc<Self>) -> Arc<Viewer> {
        Arc::new(Viewer::new(Arc::clone(self)))
    }

    pub fn monitor(self: &Arc<Self>) -> Result<Monitor> {
        if !self.may_read(ALL_LAYERS) {
            return Err(Error::new(Code::Forbidden, "this needs a token that may read all layers"));
        }
        Ok(Monitor::new(self.viewer()))
    }

    /// The answer is the same whether or not the layer exists.
    pub fn writer(self: &Arc<Self>, layer: &str) -> Result<LayerWriter> {
        if self.may_ingest_into(layer) {
            return Ok(LayerWriter::new(Arc::clone(self), layer));
        }
        let only = self.conditions_for(layer)?;
        let limit = "so it cannot ingest or expire";
        let message = format!("this token changes only the CIs that pass {}, {limit}", team::listed(&only));
        Err(Error::new(Code::Forbidden, message))
    }

    /// The answer is the same whether or not the layer exists.
    pub fn editor(self: &Arc<Self>, layer: &str) -> Result<LayerEditor> {
        Ok(LayerEditor::new(LayerWriter::new(Arc::clone(self), layer), self.conditions_for(layer)?))
    }

    fn conditions_for(&self, layer: &str) -> Result<Vec<String>> {
        let refusal =
            || Error::new(Code::Forbidden, format_args!("this token may not write the layer {}", quoted(layer)));
        self.caller.conditions_for(layer).ok_or_else(refusal)
    }

    pub fn admin(self: &Arc<Self>) -> Result<Admin> {
        if !self.caller.is_admin() {
            return Err(Error::new(Code::Forbidden, "only the admin may do this"));
        }
        Ok(Admin::new(Arc::clone(self)))
    }

    /// A team may not, as an ingest could change more than the CIs that pass its conditions.
    pub(crate) fn may_ingest_into(&self, layer: &str) -> bool {
        self.caller.conditions_for(layer).is_some_and(|only| only.is_empty())
    }

    pub fn may_write_any(&self) -> bool {
        self.caller.grants.iter().any(|grants| grants.is_admin || !grants.write.is_empty())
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

    pub(crate) fn may_read(&self, layer: &str) -> bool {
        self.caller.grants.iter().any(|grants| grants.may_read(layer))
    }

    async fn readable_layers(&self, reader: &Reader) -> Result<Vec<Layer>> {
        Ok(reader.layers().await?.into_iter().filter(|layer| self.may_read(&layer.id)).collect())
    }

    /// The present ID of each of `cis` that one of the caller's `layers` has made or shows. IDs can be guessed.
    pub(crate) async fn known_cis(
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
}

//! The handles for reading.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{ALL_LAYERS, Budget, CiId, Layer, Message, Part, Result};
use stratigraph_store::Reader;
use tokio::sync::OnceCell;

use super::Session;
use crate::Service;
use crate::reading::AtHand;

/// Reads the layers that its caller may read. All its reads see the moment of its first.
pub struct Viewer {
    session: Arc<Session>,
    reader: OnceCell<Arc<Reader>>,
    layers: OnceCell<Vec<Arc<Layer>>>,
    pub(crate) at_hand: AtHand,
}

/// Proves that its caller may read all layers.
pub struct Monitor(Arc<Viewer>);

impl Viewer {
    pub(super) fn new(session: Arc<Session>) -> Self {
        Self { session, reader: OnceCell::new(), layers: OnceCell::new(), at_hand: AtHand::default() }
    }

    /// One that reads in a dry run's snapshot.
    pub(crate) fn within(session: Arc<Session>, reader: Arc<Reader>) -> Self {
        Self { reader: OnceCell::new_with(Some(reader)), ..Self::new(session) }
    }

    /// One of the same moment that reads all layers, whatever its caller may. Only a verdict may come out of it.
    pub(super) async fn of_all_layers(&self) -> Result<Self> {
        let reader = Arc::clone(self.shared_reader().await?);
        let layers = reader.layers().await?.into_iter().map(Arc::new).collect();
        Ok(Self { layers: OnceCell::new_with(Some(layers)), ..Self::within(Arc::clone(&self.session), reader) })
    }

    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    /// The layers that the caller may read, by priority and then by ID.
    pub async fn layers(&self) -> Result<&[Arc<Layer>]> {
        let load = async || {
            let layers = self.session.readable_layers(self.reader().await?).await?;
            Ok(layers.into_iter().map(Arc::new).collect())
        };
        self.layers.get_or_try_init(load).await.map(Vec::as_slice)
    }

    pub fn budget(&self) -> &Budget {
        self.session.budget()
    }

    pub(crate) fn service(&self) -> &Service {
        &self.session.service
    }

    pub(crate) async fn reader(&self) -> Result<&Reader> {
        Ok(self.shared_reader().await?)
    }

    async fn shared_reader(&self) -> Result<&Arc<Reader>> {
        Ok(self.reader.get_or_try_init(async || self.service().store.read().await.map(Arc::new)).await?)
    }

    pub(crate) async fn may_know(&self, ci: Option<CiId>) -> Result<bool> {
        Ok(self.unknown_cis(Vec::from_iter(ci)).await?.is_empty())
    }

    /// Takes the CIs that the caller may not know out of messages and lists. An ingest may have read layers
    /// that a reader of its issues may not.
    pub(crate) async fn conceal_cis(&self, messages: Vec<&mut Message>, lists: Vec<&mut Vec<CiId>>) -> Result<()> {
        let in_messages = messages.iter().flat_map(|message| message.cis());
        let named = in_messages.chain(lists.iter().flat_map(|list| list.iter().copied())).unique().collect_vec();
        let unknown = self.unknown_cis(named).await?;
        let conceal = |part: &Part| match part {
            Part::Ci(ci) if unknown.contains(ci) => Some("(a CI of another layer)".to_owned()),
            _ => None,
        };
        for message in messages {
            *message = message.reworded(conceal);
        }
        lists.into_iter().for_each(|list| list.retain(|ci| !unknown.contains(ci)));
        Ok(())
    }

    async fn unknown_cis(&self, cis: Vec<CiId>) -> Result<HashSet<CiId>> {
        if self.session.may_read(ALL_LAYERS) || cis.is_empty() {
            return Ok(HashSet::default());
        }
        let layers = self.layers().await?.iter().map(|layer| Layer::clone(layer)).collect_vec();
        let known = self.session.known_cis(self.reader().await?, &layers, &cis).await?;
        Ok(cis.into_iter().filter(|ci| !known.contains_key(ci)).collect())
    }
}

impl Monitor {
    pub(super) fn new(viewer: Arc<Viewer>) -> Self {
        Self(viewer)
    }

    pub(crate) fn viewer(&self) -> &Arc<Viewer> {
        &self.0
    }
}

//! The handles for writing, and the locks that they take.

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{Code, Error, Layer, PreviewId, Result};
use stratigraph_store::Writer;

use super::Session;
use super::team::Team;
use crate::Service;
use crate::administration::layers::find;
use crate::resources::locked;
use crate::writing::write::{Access, LayerPlan, Write};

/// A lock that writes to all layers hold alone, and all other writes share. So it also keeps out a write to a layer
/// that does not exist yet.
const EVERY_LAYER: &str = "(every layer)";

/// Proves that its caller may write one layer, which need not exist.
#[derive(Clone)]
pub struct LayerWriter {
    session: Arc<Session>,
    layer: String,
    preview: Option<PreviewId>,
}

/// Proves that its caller may change one layer by hand, at least for the CIs of its team.
pub struct LayerEditor {
    /// It never leaves this handle, as it would allow more.
    writer: LayerWriter,
    /// The conditions of the team. Without any, all CIs are its own.
    only: Vec<String>,
}

/// Proves that its caller may do everything.
pub struct Admin {
    session: Arc<Session>,
    preview: Option<PreviewId>,
}

impl LayerWriter {
    pub(super) fn new(session: Arc<Session>, layer: &str) -> Self {
        Self { session, layer: layer.to_owned(), preview: None }
    }

    /// Its write is refused unless it does exactly what the dry run with this ID has shown.
    #[must_use]
    pub(crate) fn held_to(self, preview: Option<PreviewId>) -> Self {
        Self { preview, ..self }
    }

    /// The layer's ID.
    pub fn layer(&self) -> &str {
        &self.layer
    }

    pub(crate) fn session(&self) -> &Arc<Session> {
        &self.session
    }

    pub(crate) fn service(&self) -> &Service {
        &self.session.service
    }

    /// Starts a write to its layer, during which the layers to `read` stay as they are.
    pub(crate) async fn begin(&self, read: &[&str], dry_run: bool) -> Result<Write<'_>> {
        if dry_run {
            return begin_dry_run(&self.session, self.preview).await;
        }
        let others = read.iter().copied().filter(|id| *id != self.layer).collect_vec();
        self.check_exist(&others).await?;
        let read = others.into_iter().chain([EVERY_LAYER]).collect_vec();
        let writer = self.service().store.write(&[&self.layer], &read).await?;
        let layers = self.session.readable_layers(&writer).await?;
        Ok(Write::new(&self.session, Access::Locked(writer), layers, self.preview))
    }

    /// PostgreSQL has room for some thousands of locks, for all its clients together, so none is taken for a made-up
    /// name. A layer that has been deleted since it was last seen is missed under the locks.
    async fn check_exist(&self, ids: &[&str]) -> Result<()> {
        let seen = || locked(&self.service().seen_layers);
        let is_known = |id: &&str| self.session.may_read(id) && seen().contains(*id);
        if ids.iter().all(is_known) {
            return Ok(());
        }
        let mut layers = self.service().store.read().await?.layers().await?;
        *seen() = layers.iter().map(|layer| layer.id.clone()).collect();
        layers.retain(|layer| self.session.may_read(&layer.id));
        ids.iter().try_for_each(|id| find(&layers, id).map(drop))
    }
}

impl LayerEditor {
    pub(super) fn new(writer: LayerWriter, only: Vec<String>) -> Self {
        Self { writer, only }
    }

    /// Its write is refused unless it does exactly what the dry run with this ID has shown.
    #[must_use]
    pub fn held_to(self, preview: Option<PreviewId>) -> Self {
        Self { writer: self.writer.held_to(preview), ..self }
    }

    /// The layer's ID.
    pub fn layer(&self) -> &str {
        self.writer.layer()
    }

    pub(crate) fn session(&self) -> &Arc<Session> {
        self.writer.session()
    }

    /// For a write that turns out to concern all layers.
    pub(crate) fn admin(&self) -> Result<Admin> {
        Ok(self.session().admin()?.held_to(self.writer.preview))
    }

    /// Starts a write to its layer. Its plan must go through [`Self::permit`].
    pub(crate) async fn begin(&self, dry_run: bool) -> Result<Write<'_>> {
        // A team is judged on a snapshot of the other layers. An ingest that is under way counts as coming later.
        self.writer.begin(&[], dry_run).await
    }

    /// How many of its team's CIs a plan that is permitted would give away.
    pub(crate) async fn count_handed_over(&self, write: &Write<'_>, plan: &LayerPlan) -> Result<usize> {
        if self.only.is_empty() {
            return Ok(0);
        }
        Team::new(&self.only, &write.viewer()).await?.count_handed_over(plan).await
    }

    /// Refuses a plan that changes a CI of another team.
    pub(crate) async fn permit(&self, write: &Write<'_>, plan: &LayerPlan) -> Result<()> {
        if self.only.is_empty() {
            return Ok(());
        }
        let team = Team::new(&self.only, &write.viewer()).await;
        let is_unfit = |error: &Error| error.code == Code::InvalidInput;
        let forbidden =
            |error: Error| Error::saying(Code::Forbidden, error.message()).at("this token can change nothing");
        team.map_err(|error| if is_unfit(&error) { forbidden(error) } else { error })?.check(plan).await
    }
}

impl Admin {
    pub(super) fn new(session: Arc<Session>) -> Self {
        Self { session, preview: None }
    }

    /// Its write is refused unless it does exactly what the dry run with this ID has shown.
    #[must_use]
    pub fn held_to(self, preview: Option<PreviewId>) -> Self {
        Self { preview, ..self }
    }

    pub(crate) fn session(&self) -> &Arc<Session> {
        &self.session
    }

    pub(crate) fn service(&self) -> &Service {
        &self.session.service
    }

    /// Starts a write to all layers.
    pub(crate) async fn begin(&self, dry_run: bool) -> Result<Write<'_>> {
        if dry_run {
            return begin_dry_run(&self.session, self.preview).await;
        }
        let (writer, layers) = self.lock_all().await?;
        Ok(Write::new(&self.session, Access::Locked(writer), layers, self.preview))
    }

    /// Gives the layers as they are under their locks.
    pub(crate) async fn lock_all(&self) -> Result<(Writer, Vec<Layer>)> {
        let mut ids: Vec<String> = Vec::new();
        loop {
            let writer = self.lock(&ids.iter().map(String::as_str).chain([EVERY_LAYER]).collect_vec()).await?;
            let layers = writer.layers().await?;
            // Their names are known only once they are read, and one may be created meanwhile.
            if layers.iter().all(|layer| ids.contains(&layer.id)) {
                return Ok((writer, layers));
            }
            ids = layers.into_iter().map(|layer| layer.id).collect();
        }
    }

    /// Starts a change of settings, under the locks with these names.
    pub(crate) async fn lock(&self, names: &[&str]) -> Result<Writer> {
        Ok(self.service().store.write(names, &[]).await?)
    }
}

async fn begin_dry_run(session: &Arc<Session>, preview: Option<PreviewId>) -> Result<Write<'_>> {
    let reader = session.service.store.read().await?;
    let layers = session.readable_layers(&reader).await?;
    Ok(Write::new(session, Access::DryRun(Arc::new(reader)), layers, preview))
}

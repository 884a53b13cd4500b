//! Keeps JMESPath contexts.

use std::sync::Arc;

use stratigraph_model::{
    ALL_LAYERS, Code, Context, Error, Result, check_context_id, check_count, check_layer_id, quoted,
};
use stratigraph_sources::{File, Format, context};

use crate::administration::MAX_LISTED;
use crate::{Admin, LayerWriter, Service, Session, Viewer};

impl Admin {
    pub async fn contexts(&self, viewer: &Viewer) -> Result<Vec<Context>> {
        Ok(viewer.reader().await?.contexts().await?)
    }

    pub async fn context(&self, id: &str) -> Result<Context> {
        find_context(self.service(), id).await?.ok_or_else(|| no_context(id))
    }

    /// Its layers need not exist yet.
    pub async fn save_context(&self, context: Context) -> Result<()> {
        let writer = self.lock(&[]).await?;
        check_context_id(&context.id)?;
        check_count(context.read_layers.len(), MAX_LISTED).map_err(|error| error.at("readLayers"))?;
        let named = context.read_layers.iter().filter(|id| *id != ALL_LAYERS).chain([&context.write_layer]);
        named.into_iter().try_for_each(|id| check_layer_id(id))?;
        context::compile(&context.expression)?;
        writer.save_context(context).await?;
        Ok(writer.commit().await?)
    }

    pub async fn delete_context(&self, id: &str) -> Result<Context> {
        let context = self.context(id).await?;
        let writer = self.lock(&[]).await?;
        writer.delete_context(&context).await?;
        writer.commit().await?;
        Ok(context)
    }

    pub async fn preview_context(&self, expression: String, format: Format, files: Vec<File>) -> Result<String> {
        self.session().convert(move |budget| context::preview(&expression, format, &files, budget)).await
    }
}

impl Session {
    /// A context, and the writer of its layer. Whoever may not use a context's layers does not learn of it.
    pub(super) async fn context_and_writer(self: &Arc<Self>, id: &str) -> Result<(Context, LayerWriter)> {
        let may_read = |layer: &String| layer == ALL_LAYERS || self.may_read(layer);
        let found = find_context(&self.service, id).await?.filter(|it| it.read_layers.iter().all(may_read));
        let context = found.ok_or_else(|| no_context(id))?;
        let writer = self.writer(&context.write_layer).map_err(|_| no_context(id))?;
        Ok((context, writer))
    }
}

/// IDs match in any letter case.
async fn find_context(service: &Service, id: &str) -> Result<Option<Context>> {
    let all = service.store.read().await?.contexts().await?;
    Ok(all.into_iter().find(|context| context.id.eq_ignore_ascii_case(id)))
}

fn no_context(id: &str) -> Error {
    Error::new(Code::NotFound, format_args!("there is no context {}", quoted(id)))
}

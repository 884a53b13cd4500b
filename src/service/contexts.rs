//! Keeps JMESPath contexts.

use super::{Session, compute};
use crate::model::{ALL_LAYERS, Code, Context, Error, Result, check_context_id, check_layer_id, quoted};
use crate::sources::{File, Format, context};

impl Session {
    pub async fn contexts(&self) -> Result<Vec<Context>> {
        self.reader().await?.contexts().await
    }

    /// IDs match in any letter case.
    pub async fn context(&self, id: &str) -> Result<Context> {
        let found = self.fresh().contexts().await?.into_iter().find(|context| context.id.eq_ignore_ascii_case(id));
        found.ok_or_else(|| Error::new(Code::NotFound, format_args!("there is no context {}", quoted(id))))
    }

    /// Its layers need not exist yet.
    pub async fn save_context(&self, context: Context) -> Result<()> {
        check_context_id(&context.id)?;
        let named = context.read_layers.iter().filter(|id| *id != ALL_LAYERS).chain([&context.write_layer]);
        named.into_iter().try_for_each(|id| check_layer_id(id))?;
        context::compile(&context.expression)?;
        let writer = self.service.store.write(&[], &[]).await?;
        writer.save_context(context).await?;
        writer.commit().await
    }

    pub async fn delete_context(&self, id: &str) -> Result<Context> {
        let context = self.context(id).await?;
        let writer = self.service.store.write(&[], &[]).await?;
        writer.delete_context(&context).await?;
        writer.commit().await.map(|()| context)
    }

    pub async fn preview_context(&self, expression: String, format: Format, files: Vec<File>) -> Result<String> {
        compute(move || context::preview(&expression, format, &files)).await
    }
}

//! Keeps JMESPath contexts.

use stratigraph_model::{ALL_LAYERS, Code, Context, Error, Result, check_context_id, check_layer_id, quoted};
use stratigraph_sources::{File, Format, context};

use crate::{Session, compute};

impl Session {
    pub async fn contexts(&self) -> Result<Vec<Context>> {
        self.check_admin()?;
        Ok(self.reader().await?.contexts().await?)
    }

    pub async fn context(&self, id: &str) -> Result<Context> {
        self.check_admin()?;
        self.usable_context(id).await
    }

    /// IDs match in any letter case. Whoever may not use a context's layers does not learn of it.
    pub(super) async fn usable_context(&self, id: &str) -> Result<Context> {
        let may_read = |layer: &String| layer == ALL_LAYERS || self.may_read(layer);
        let is_usable = |it: &Context| self.check_write(&it.write_layer).is_ok() && it.read_layers.iter().all(may_read);
        let all = self.fresh().reader().await?.contexts().await?;
        let found = all.into_iter().find(|context| context.id.eq_ignore_ascii_case(id)).filter(is_usable);
        found.ok_or_else(|| Error::new(Code::NotFound, format_args!("there is no context {}", quoted(id))))
    }

    /// Its layers need not exist yet.
    pub async fn save_context(&self, context: Context) -> Result<()> {
        let writer = self.lock_as_admin(&[]).await?;
        check_context_id(&context.id)?;
        let named = context.read_layers.iter().filter(|id| *id != ALL_LAYERS).chain([&context.write_layer]);
        named.into_iter().try_for_each(|id| check_layer_id(id))?;
        context::compile(&context.expression)?;
        writer.save_context(context).await?;
        Ok(writer.commit().await?)
    }

    pub async fn delete_context(&self, id: &str) -> Result<Context> {
        let context = self.context(id).await?;
        let writer = self.lock_as_admin(&[]).await?;
        writer.delete_context(&context).await?;
        Ok(writer.commit().await.map(|()| context)?)
    }

    pub async fn preview_context(&self, expression: String, format: Format, files: Vec<File>) -> Result<String> {
        self.check_admin()?;
        compute(move || context::preview(&expression, format, &files)).await
    }
}

//! JMESPath contexts.

use sea_orm::EntityTrait;
use stratigraph_entity::AnyText;
use stratigraph_entity::context::{Entity, Model};
use stratigraph_model::Context;

use crate::{Reader, Result, Writer};

impl Reader {
    /// In order of ID.
    pub async fn contexts(&self) -> Result<Vec<Context>> {
        let mut rows = Entity::find().all(&self.txn).await?;
        rows.sort_by(|a, b| a.key.cmp(&b.key));
        let contexts = rows.into_iter().map(|row| Context {
            id: row.id,
            expression: row.expression.0,
            write_layer: row.write_layer,
            read_layers: row.read_layers.split_whitespace().map(str::to_owned).collect(),
        });
        Ok(contexts.collect())
    }
}

impl Writer {
    pub async fn save_context(&self, context: Context) -> Result<()> {
        let Context { id, expression, write_layer, read_layers } = context;
        let key = id.to_ascii_lowercase();
        let read_layers = read_layers.join(" ");
        self.upsert([Model { key, id, expression: AnyText(expression), write_layer, read_layers }]).await
    }

    pub async fn delete_context(&self, context: &Context) -> Result<()> {
        Entity::delete_by_id(context.id.to_ascii_lowercase()).exec(&self.txn).await?;
        Ok(())
    }
}

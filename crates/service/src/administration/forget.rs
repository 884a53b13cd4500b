//! Deletes layers, and prunes the past.

use stratigraph_model::{CiId, Code, Error, Result, Setting, Time, View, message};

use super::layers::find;
use crate::{Admin, Pruned};

impl Admin {
    pub async fn delete_layer(&self, id: &str, with_content: bool) -> Result<()> {
        let writer = self.lock(&[id]).await?;
        let layer = find(&writer.layers().await?, id)?.clone();
        if !with_content && !writer.possible_members(&View::present([&layer]), CiId::MIN, 1).await?.is_empty() {
            let advice = message![Setting::WithContent, " deletes it all the same, for good"];
            return Err(Error::new(Code::Conflict, format_args!("the layer {id} is not empty; ")).then(advice));
        }
        writer.delete_layer(&layer).await?;
        self.service().cache.forget_written(layer.key);
        Ok(writer.commit().await?)
    }

    pub async fn prune(&self, before: Time, dry_run: bool) -> Result<Pruned> {
        let (writer, layers) = self.lock_all().await?;
        let pruned = writer.prune(layers, before).await?;
        if !dry_run {
            writer.commit().await?;
        }
        Ok(pruned)
    }
}

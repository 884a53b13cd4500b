//! Deletes layers, and prunes the past.

use chrono::{TimeDelta, Utc};
use stratigraph_model::{CiId, Code, Error, Result, Setting, Time, View, message};

use super::layers::find;
use super::webhooks::check_delivered;
use crate::curation::expiry;
use crate::jobs::lock_of;
use crate::{Admin, Pruned};

/// A client that means "now" has a clock of its own.
const MAX_CLOCK_LEAD: TimeDelta = TimeDelta::minutes(5);

impl Admin {
    pub async fn delete_layer(&self, id: &str, with_content: bool) -> Result<()> {
        let writer = self.lock(&[id, &lock_of(&expiry::job_name(id))]).await?;
        let layer = find(&writer.layers().await?, id)?.clone();
        if !with_content && !writer.possible_members(&View::present([&layer]), CiId::MIN, 1).await?.is_empty() {
            let advice = message![Setting::WithContent, " deletes it all the same, for good"];
            return Err(Error::new(Code::Conflict, format_args!("the layer {id} is not empty; ")).then(advice));
        }
        writer.delete_layer(&layer).await?;
        writer.delete_lease(&expiry::job_name(id)).await?;
        self.service().cache.forget_written(layer.key);
        Ok(writer.commit().await?)
    }

    pub async fn prune(&self, before: Time, dry_run: bool) -> Result<Pruned> {
        if before > Utc::now() + MAX_CLOCK_LEAD {
            let fault = format!("{before:?} is in the future, so all of the history would go. Check the year");
            return Err(Error::invalid(fault).at("before"));
        }
        let (writer, layers) = self.lock_all().await?;
        check_delivered(&writer, before).await?;
        let pruned = writer.prune(layers, before).await?;
        if !dry_run {
            writer.commit().await?;
        }
        Ok(pruned)
    }
}

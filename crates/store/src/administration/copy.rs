//! Copies one moment of a whole database into another, of either kind.

use futures_util::TryStreamExt;
use sea_orm::{EntityTrait, PaginatorTrait};
use stratigraph_entity as tables;
use stratigraph_model::{Code, Error};

use crate::{Reader, Result, Store, Writer};

const CHUNK: usize = 2000;
/// The counter that marks a database while it is being copied into.
const UNFINISHED_COPY: &str = "unfinished copy";

impl Store {
    /// Gives the names of the tables, with their numbers of rows. A copy that is cut short leaves an empty
    /// database with a mark, on which no server starts. Leases are not copied, as no server is at work on the copy.
    pub async fn copy_to(&self, target: &Self) -> Result<Vec<(&'static str, usize)>> {
        target.mark_unfinished_copy().await?;
        let from = self.read().await?;
        let to = target.write(&[], &[]).await?;
        // This takes the mark away too, so it goes exactly when the copy is committed.
        tables::counter::Entity::delete_many().exec(&to.txn).await?;
        macro_rules! copy {
            ($($table:ident),+) => {
                vec![$((stringify!($table), Box::pin(copy_table::<tables::$table::Entity>(&from, &to)).await?)),+]
            };
        }
        let copied = copy!(
            layer,
            ci,
            merged_ci,
            past_priority,
            sighting,
            observation,
            pace,
            unread_ci,
            claim,
            prompt,
            record_move,
            issue_topic,
            attributes,
            history,
            relation,
            past_relation,
            lookup,
            past_lookup,
            key_note,
            changeset,
            issue,
            issue_ci,
            run,
            counter,
            integration_run,
            upload_job,
            upload,
            context,
            kind,
            question,
            webhook,
            alert,
            alert_answer,
            alert_event,
            token
        );
        // A server on the copy is most often a trial, whose changes must not reach the real receivers.
        to.query("UPDATE webhook SET is_paused = TRUE", []).await?;
        to.restart_sequences().await?;
        to.commit().await?;
        Ok(copied)
    }

    async fn mark_unfinished_copy(&self) -> Result<()> {
        let writer = self.write(&[], &[]).await?;
        let tables_in_use = [
            tables::layer::Entity::find().count(&writer.txn).await?,
            tables::ci::Entity::find().count(&writer.txn).await?,
            tables::context::Entity::find().count(&writer.txn).await?,
            tables::kind::Entity::find().count(&writer.txn).await?,
            tables::question::Entity::find().count(&writer.txn).await?,
            tables::webhook::Entity::find().count(&writer.txn).await?,
            tables::token::Entity::find().count(&writer.txn).await?,
            tables::integration_run::Entity::find().count(&writer.txn).await?,
            tables::upload_job::Entity::find().count(&writer.txn).await?,
        ];
        if tables_in_use.iter().any(|rows| *rows > 0) {
            return Err(Error::new(Code::Conflict, "the database to copy into is not empty").into());
        }
        writer.upsert([tables::counter::Model { name: UNFINISHED_COPY.to_owned(), value: 1 }]).await?;
        writer.commit().await
    }

    pub async fn is_unfinished_copy(&self) -> Result<bool> {
        Ok(self.read().await?.counter(UNFINISHED_COPY).await? > 0)
    }
}

impl Writer {
    /// Lets the database number new rows from above the copied ones.
    async fn restart_sequences(&self) -> Result<()> {
        // CIs name the layer that made them, even a deleted one. A new layer must not inherit them with its key.
        let layers = "SELECT key FROM layer UNION SELECT layer FROM ci";
        // Nor may a new run hide behind the cursor of a webhook.
        let runs = "SELECT key FROM run UNION SELECT after_run FROM webhook WHERE after_run > 0";
        for (table, keys) in [("layer", layers), ("run", runs), ("integration_run", "SELECT key FROM integration_run")]
        {
            if self.is_postgres() {
                let sequence = format!("pg_get_serial_sequence('{table}', 'key')");
                self.query(&format!("SELECT setval({sequence}, max(key)) FROM ({keys}) AS used"), []).await?;
            } else {
                self.query(&format!("DELETE FROM sqlite_sequence WHERE name = '{table}'"), []).await?;
                let last = format!("SELECT '{table}', coalesce(max(key), 0) FROM ({keys})");
                self.query(&format!("INSERT INTO sqlite_sequence (name, seq) {last}"), []).await?;
            }
        }
        Ok(())
    }
}

async fn copy_table<E: EntityTrait<Model: Sync>>(from: &Reader, to: &Writer) -> Result<usize> {
    let mut chunks = E::find().stream(&from.txn).await?.try_chunks(CHUNK);
    let mut count = 0;
    while let Some(rows) = chunks.try_next().await.map_err(|error| error.1)? {
        count += rows.len();
        to.insert(rows).await?;
    }
    Ok(count)
}

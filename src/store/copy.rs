//! Copies one moment of a whole database into another, of either kind.

use futures_util::TryStreamExt;
use sea_orm::{EntityTrait, PaginatorTrait};
use stratigraph_entity as tables;

use super::{Reader, Store, Writer};
use crate::model::{Code, Error, Result};

const CHUNK: usize = 2000;

impl Store {
    /// Gives the names of the tables, with their numbers of rows. The copy is whole or is not there.
    pub async fn copy_to(&self, target: &Self) -> Result<Vec<(&'static str, usize)>> {
        let (from, to) = (self.read().await?, target.write(&[], &[]).await?);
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
            attributes,
            history,
            relation,
            past_relation,
            lookup,
            changeset,
            issue,
            run,
            counter,
            integration_run,
            upload_job,
            upload,
            context,
            token
        );
        if to.is_postgres() {
            for table in ["layer", "run", "integration_run"] {
                to.query(
                    &format!("SELECT setval(pg_get_serial_sequence('{table}', 'key'), max(key)) FROM {table}"),
                    [],
                )
                .await?;
            }
        }
        to.commit().await.map(|()| copied)
    }
}

async fn copy_table<E: EntityTrait<Model: Sync>>(from: &Reader, to: &Writer) -> Result<usize> {
    if E::find().count(&to.txn).await? > 0 {
        return Err(Error::new(Code::Conflict, "the database to copy into is not empty"));
    }
    let (mut chunks, mut count) = (E::find().stream(&from.txn).await?.try_chunks(CHUNK), 0);
    while let Some(rows) = chunks.try_next().await.map_err(|error| error.1)? {
        count += rows.len();
        to.insert(rows).await?;
    }
    Ok(count)
}

//! The file of a SQLite database: who may read it, and what its bytes still hold.

use std::fs::OpenOptions;
use std::io::ErrorKind;
use std::path::Path;

use sea_orm::{ConnectionTrait, DbBackend, Statement};
use stratigraph_model::{Code, Error};
use tokio::sync::SemaphorePermit;

use crate::{Result, Store};

impl Store {
    /// Moves all that SQLite has in its log into the database's file, so that the file is whole by itself.
    pub async fn fold_log(&self) -> Result<()> {
        if self.writers.get_database_backend() != DbBackend::Sqlite {
            return Ok(());
        }
        // The last write's checkpoint may hold the connection for longer than its pool would wait.
        let turn = self.turns.acquire().await.map_err(Error::internal)?;
        self.fold_log_holding(turn).await
    }

    /// Takes the turn to write, so that no other write of this server comes in between.
    async fn fold_log_holding(&self, _turn: SemaphorePermit<'_>) -> Result<()> {
        let sql = Statement::from_string(DbBackend::Sqlite, "PRAGMA wal_checkpoint(TRUNCATE)");
        let is_busy: Option<bool> =
            self.writers.query_one_raw(sql).await?.map(|row| row.try_get_by_index(0)).transpose()?;
        match is_busy {
            Some(true) => {
                Err(Error::new(Code::Unavailable, "a long query keeps the database's log from being emptied").into())
            }
            _ => Ok(()),
        }
    }

    /// Writes SQLite's file anew, as its free pages and its log keep what was deleted. Other writes wait meanwhile.
    pub async fn rewrite_file(&self) -> Result<()> {
        if self.writers.get_database_backend() != DbBackend::Sqlite {
            return Ok(());
        }
        let turn = self.turns.acquire().await.map_err(Error::internal)?;
        // The copy that this makes is as large as the database, and so must not be in memory.
        self.writers.execute_unprepared("PRAGMA temp_store = file").await?;
        let rewritten = self.writers.execute_unprepared("VACUUM").await;
        self.writers.execute_unprepared("PRAGMA temp_store = memory").await?;
        rewritten?;
        self.fold_log_holding(turn).await
    }
}

/// Makes a new file its owner's alone, and takes an older one from all but its group. It has every layer, and the
/// secrets of the webhooks. SQLite gives its log the same rights.
pub fn create_privately(path: &Path) -> std::io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            #[cfg(unix)]
            shut_out_others(path);
            Ok(())
        }
        created => created.map(drop),
    }
}

#[cfg(unix)]
fn shut_out_others(path: &Path) {
    use std::os::unix::fs::PermissionsExt;
    for ending in ["", "-wal", "-shm"] {
        let mut file = path.as_os_str().to_owned();
        file.push(ending);
        let Ok(metadata) = std::fs::metadata(&file) else { continue };
        let mode = metadata.permissions().mode();
        if metadata.is_file()
            && mode & 0o007 != 0
            && let Err(error) = std::fs::set_permissions(&file, PermissionsExt::from_mode(mode & !0o007))
        {
            tracing::warn!(?file, %error, "every user of this machine may read the database, and that cannot be changed");
        }
    }
}

//! An empty database for one test: SQLite, or PostgreSQL if `STRATIGRAPH_TEST_POSTGRES` names a server.

use sea_orm::{ConnectionTrait, Database};
use tempfile::TempDir;

pub struct TestDatabase {
    pub url: String,
    /// The server's URL, and the name of the database that was made on it.
    postgres: Option<(String, String)>,
    _folder: Option<TempDir>,
}

impl TestDatabase {
    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { url: format!("sqlite://{}/test.db", folder.path().display()), postgres: None, _folder: Some(folder) }
    }

    #[allow(clippy::new_without_default, reason = "it creates a database, which no default should")]
    pub fn new() -> Self {
        let Ok(server) = std::env::var("STRATIGRAPH_TEST_POSTGRES") else { return Self::sqlite() };
        let name = format!("stratigraph_test_{}", uuid::Uuid::new_v4().simple());
        execute(&server, &format!("CREATE DATABASE {name}"));
        let mut url = url::Url::parse(&server).unwrap();
        url.set_path(&name);
        Self { url: url.into(), postgres: Some((server, name)), _folder: None }
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        if let Some((server, name)) = &self.postgres {
            execute(server, &format!("DROP DATABASE {name} WITH (FORCE)"));
        }
    }
}

/// Has a thread of its own, so that it also works within an async test.
pub fn execute(url: &str, sql: &str) {
    let run = async { Database::connect(url).await.unwrap().execute_unprepared(sql).await.map(drop) };
    std::thread::scope(|scope| scope.spawn(|| tokio::runtime::Runtime::new().unwrap().block_on(run)).join())
        .unwrap()
        .unwrap();
}

//! How a command is told of a database.

use std::path::PathBuf;

use super::files::read_secret;

pub const DEFAULT_DATABASE: &str = "sqlite://stratigraph.db";

#[derive(clap::Args)]
pub struct DatabaseArgs {
    /// sqlite://FILE or postgres://USER@HOST/NAME [default: sqlite://stratigraph.db]
    #[arg(long, env = "STRATIGRAPH_DATABASE", hide_env_values = true, value_name = "URL")]
    database: Option<String>,
    /// A file that holds that URL
    #[arg(long, env = "STRATIGRAPH_DATABASE_FILE", conflicts_with = "database", value_name = "FILE")]
    database_file: Option<PathBuf>,
}

impl DatabaseArgs {
    pub fn url(&self) -> anyhow::Result<Option<String>> {
        Ok(self.database_file.as_deref().map(read_secret).transpose()?.or_else(|| self.database.clone()))
    }
}

/// A target such as `host=db password=…` would become the name of a file.
pub fn refuse_conninfo(target: &str) -> anyhow::Result<()> {
    let is_conninfo = ["host=", "dbname=", "password=", "service="].iter().any(|keyword| target.contains(keyword));
    anyhow::ensure!(target.contains("://") || !is_conninfo, "give a PostgreSQL database as a postgres:// URL");
    Ok(())
}

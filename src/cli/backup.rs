//! `stratigraph backup`.

use stratigraph_service::copy_database;

use super::serve::DEFAULT_DATABASE;
use super::{print, render};

#[derive(clap::Args)]
pub struct Args {
    /// A new SQLite file, or the postgres:// URL of an empty database
    target: String,
    /// The database to copy, which may be in use
    #[arg(long, env = "STRATIGRAPH_DATABASE", hide_env_values = true, default_value = DEFAULT_DATABASE, value_name = "URL")]
    database: String,
}

pub async fn run(Args { target, database }: Args) -> anyhow::Result<()> {
    tracing_subscriber::fmt().with_max_level(tracing::Level::ERROR).with_writer(std::io::stderr).init();
    // It would become the name of a file, with its password.
    let is_conninfo = ["host=", "dbname=", "password=", "service="].iter().any(|keyword| target.contains(keyword));
    anyhow::ensure!(target.contains("://") || !is_conninfo, "give a PostgreSQL database as a postgres:// URL");
    let target = if target.contains("://") { target } else { format!("sqlite://{target}") };
    let copied = copy_database(&database, &target).await?;
    let count = |table, noun| render::count(copied.iter().find(|(name, _)| *name == table).map_or(0, |it| it.1), noun);
    print(&format!(
        "Copied {}, {} and {}.",
        count("layer", "layer"),
        count("ci", "CI"),
        count("changeset", "changeset")
    ))?;
    if copied.iter().any(|(table, rows)| *table == "webhook" && *rows > 0) {
        print(
            "The copy's webhooks are paused. If it takes the place of the original, run `stratigraph webhook resume`.",
        )?;
    }
    Ok(())
}

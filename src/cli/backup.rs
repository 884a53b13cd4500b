//! `stratigraph backup`.

use stratigraph_service::copy_database;

use super::database::{DEFAULT_DATABASE, DatabaseArgs, refuse_conninfo};
use super::{print, render};

#[derive(clap::Args)]
pub struct Args {
    /// A new SQLite file, or the postgres:// URL of an empty database
    target: String,
    #[command(flatten)]
    database: DatabaseArgs,
}

pub async fn run(Args { target, database }: Args) -> anyhow::Result<()> {
    tracing_subscriber::fmt().with_max_level(tracing::Level::ERROR).with_writer(std::io::stderr).init();
    refuse_conninfo(&target)?;
    let database = database.url()?.unwrap_or_else(|| DEFAULT_DATABASE.to_owned());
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

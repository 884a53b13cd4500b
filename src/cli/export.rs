//! `stratigraph export`.

use std::convert::identity;

use serde_json::json;

use super::client::Client;
use super::layer::date_or_time;
use super::print;
use crate::http::EXPORT_ROUTE;
use crate::model::check_layer_id;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a layer as a raw JSON payload, which ingests back to no change
    Layer {
        id: String,
        #[command(flatten)]
        client: Client,
    },
    /// Print a view as JSON Lines, one CI a line
    View {
        /// A layer of the view; repeat it for more, the first wins [default: all]
        #[arg(long, value_delimiter = ',')]
        layer: Vec<String>,
        /// A changeset's ID, a date, or a time such as 2026-01-31T12:00:00Z
        #[arg(long, value_name = "MOMENT")]
        as_of: Option<String>,
        #[command(flatten)]
        client: Client,
    },
    /// Print a CI's neighbourhood as a Mermaid flowchart
    Mermaid {
        /// The CI's ID
        ci: String,
        /// The most relations in a row
        #[arg(long, default_value_t = 1)]
        depth: u8,
        /// A predicate to follow; repeat it for more [default: all]
        #[arg(long, value_delimiter = ',')]
        predicate: Option<Vec<String>>,
        /// A layer of the view; repeat it for more, the first wins [default: all]
        #[arg(long, value_delimiter = ',')]
        layer: Option<Vec<String>>,
        #[command(flatten)]
        client: Client,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    let (client, route, query) = match command {
        Command::Layer { id, client } => (client, check_layer_id(&id).map(|()| format!("layer/{id}"))?, Vec::new()),
        Command::View { layer, as_of, client } => {
            let layers = layer.into_iter().map(|id| ("layerIDs", id));
            (
                client,
                "view".to_owned(),
                layers
                    .chain(as_of.map(|moment| ("asOf", date_or_time(&moment).map_or(moment, |time| time.to_rfc3339()))))
                    .collect(),
            )
        }
        Command::Mermaid { ci, depth, predicate, layer, client } => {
            let walk = json!({"from": ci, "depth": depth, "predicates": predicate, "layers": layer});
            return client
                .show("query($walk: WalkInput!) { mermaid(walk: $walk) }", json!({"walk": walk}), identity)
                .await;
        }
    };
    let text = client
        .download(&format!("{EXPORT_ROUTE}/{route}"), &query)
        .await
        .inspect_err(|error| client.show_failure(error))?;
    if text.is_empty() { Ok(()) } else { print(&text) }
}

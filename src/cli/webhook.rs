//! `stratigraph webhook`.

use itertools::Itertools;
use serde_json::{Value, json};

use super::client::Client;
use super::render::{self, cell};
use crate::model::{Code, Error, quoted};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a webhook, and print the secret of its signatures, which is shown only this once
    Add {
        url: String,
        /// Only the events of this layer; repeat it for more [default: all]
        #[arg(long, value_delimiter = ',')]
        layer: Vec<String>,
        /// Only the changesets that change this attribute; repeat it for more
        #[arg(long, value_delimiter = ',', value_name = "NAME")]
        attribute: Vec<String>,
        /// What it is told of [default: both]
        #[arg(long, value_delimiter = ',', value_parser = ["changeset", "failure"])]
        event: Option<Vec<String>>,
        #[command(flatten)]
        client: Client,
    },
    /// List the webhooks, with their lag and last error
    List(Client),
    /// Remove a webhook
    Remove {
        id: String,
        #[command(flatten)]
        client: Client,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Add { url, layer, attribute, event, client } => {
            let query = "mutation($input: WebhookInput!) { addWebhook(input: $input) { id secret } }";
            let events = event.map(|events| events.iter().map(|event| event.to_uppercase()).collect_vec());
            let input = json!({"url": url, "layers": layer, "attributes": attribute, "events": events});
            client.show(query, json!({"input": input}), |webhook: Value| cell(&webhook, "/secret")).await
        }
        Command::List(client) => {
            let row = |it: &Value| {
                ["/id", "/url", "/events", "/layers", "/attributes", "/lag", "/lastError"].map(|field| cell(it, field))
            };
            let headings = ["ID", "URL", "Events", "Layers", "Attributes", ">Lag", "Last error"];
            let query = "{ webhooks { id url events layers attributes lag failures lastError } }";
            client.show(query, json!({}), |all: Vec<Value>| render::table(headings, all.iter().map(row))).await
        }
        Command::Remove { id, client } => {
            let query = "mutation($id: ID!) { removeWebhook(id: $id) }";
            let existed: Value =
                client.graphql(query, json!({"id": id})).await.inspect_err(|error| client.show_failure(error))?;
            anyhow::ensure!(
                existed == true,
                Error::new(Code::NotFound, format_args!("there is no webhook {}", quoted(&id)))
            );
            client.print(existed, |_: bool| "Removed.".to_owned())
        }
    }
}

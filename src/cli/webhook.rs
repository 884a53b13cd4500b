//! `stratigraph webhook`.

use itertools::Itertools;
use serde_json::json;
use stratigraph_model::{Code, Error, quoted};

use super::client::Client;
use super::{api, render};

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
            let events = event.map(|events| events.iter().map(|event| event.to_uppercase()).collect_vec());
            let input = json!({"url": url, "layers": layer, "attributes": attribute, "events": events});
            client.show(api::ADD_WEBHOOK, json!({"input": input}), |webhook| render::one_line(&webhook.secret)).await
        }
        Command::List(client) => {
            let row = |api::Webhook { id, url, events, layers, attributes, lag, last_error }| {
                let last_error = last_error.unwrap_or_default();
                [id, url, events.join(", "), layers.join(", "), attributes.join(", "), lag.to_string(), last_error]
            };
            let headings = ["ID", "URL", "Events", "Layers", "Attributes", ">Lag", "Last error"];
            client
                .show(api::WEBHOOKS, json!({}), |webhooks| render::table(headings, webhooks.into_iter().map(row)))
                .await
        }
        Command::Remove { id, client } => {
            let existed = client.ask(api::REMOVE_WEBHOOK, json!({"id": id})).await?;
            anyhow::ensure!(
                existed.value,
                Error::new(Code::NotFound, format_args!("there is no webhook {}", quoted(&id)))
            );
            client.print(existed, |_| "Removed.".to_owned())
        }
    }
}

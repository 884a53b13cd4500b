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
        /// Only the events of this layer, or ask the question in this layer; repeat it for more [default: all]
        #[arg(long, value_delimiter = ',')]
        layer: Vec<String>,
        /// Only the changesets that change this attribute; repeat it for more
        #[arg(long, value_delimiter = ',', value_name = "NAME")]
        attribute: Vec<String>,
        /// What it is told of [default: changeset and failure, or with a question entered and left]
        #[arg(long, value_delimiter = ',', value_parser = ["changeset", "failure", "entered", "left"])]
        event: Option<Vec<String>>,
        /// Tell it when CIs enter or leave the answer to this saved question
        #[arg(long, value_name = "NAME")]
        question: Option<String>,
        /// Send a chat this line for each CI that enters, such as 'No owner: {name}'
        #[arg(long, requires = "question", value_name = "LINE")]
        message: Option<String>,
        #[command(flatten)]
        client: Client,
    },
    /// List the webhooks, with their lag and last error
    List(Client),
    /// Let a webhook that is paused make its calls
    Resume {
        id: String,
        #[command(flatten)]
        client: Client,
    },
    /// Remove a webhook
    Remove {
        id: String,
        #[command(flatten)]
        client: Client,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Add { url, layer, attribute, event, question, message, client } => {
            let events = event.map(|events| events.iter().map(|event| event.to_uppercase()).collect_vec());
            let input = json!({
                "url": url,
                "layers": layer,
                "attributes": attribute,
                "events": events,
                "question": question,
                "message": message,
            });
            client.show(api::ADD_WEBHOOK, json!({"input": input}), |webhook| render::one_line(&webhook.secret)).await
        }
        Command::List(client) => {
            let row = |api::Webhook { id, url, events, layers, attributes, question, paused, lag, last_error }| {
                let last_error = match (paused, last_error) {
                    (true, Some(error)) => format!("paused after {error}; `webhook resume` ends that"),
                    (true, None) => "paused, as it came with a backup; `webhook resume` ends that".to_owned(),
                    (false, error) => error.unwrap_or_default(),
                };
                let events = events.join(", ") + &question.map(|name| format!(" of {name}")).unwrap_or_default();
                [id, url, events, layers.join(", "), attributes.join(", "), lag.to_string(), last_error]
            };
            let headings = ["ID", "URL", "Events", "Layers", "Attributes", ">Lag", "Last error"];
            client
                .show(api::WEBHOOKS, json!({}), |webhooks| render::table(headings, webhooks.into_iter().map(row)))
                .await
        }
        Command::Resume { id, client } => change(&client, api::RESUME_WEBHOOK, &id, "Resumed.").await,
        Command::Remove { id, client } => change(&client, api::REMOVE_WEBHOOK, &id, "Removed.").await,
    }
}

/// The operation tells whether there is such a webhook.
async fn change(client: &Client, operation: api::Operation<bool>, id: &str, done: &str) -> anyhow::Result<()> {
    let existed = client.ask(operation, json!({"id": id})).await?;
    anyhow::ensure!(existed.value, Error::new(Code::NotFound, format_args!("there is no webhook {}", quoted(id))));
    client.print(existed, |_| done.to_owned())
}

//! `stratigraph question`.

use serde_json::json;

use super::client::Client;
use super::{api, render};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the saved questions; `kind save` saves them, and `query --question` asks one
    List(Client),
    /// Delete saved questions
    Delete {
        #[arg(required = true, value_name = "QUESTION")]
        questions: Vec<String>,
        #[command(flatten)]
        client: Client,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::List(client) => {
            let row = |api::Question { name, kind, title }| [name, kind.unwrap_or_default(), title.unwrap_or_default()];
            let headings = ["Question", "Kind", "Title"];
            client.show(api::QUESTIONS, json!({}), |all| render::table(headings, all.into_iter().map(row))).await
        }
        Command::Delete { questions, client } => {
            let describe = |names: Vec<String>| format!("Deleted {}.", names.join(", "));
            client.show(api::DELETE_QUESTIONS, json!({"names": questions}), describe).await
        }
    }
}

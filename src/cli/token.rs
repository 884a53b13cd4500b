//! `stratigraph token`.

use serde_json::json;
use stratigraph_model::{Code, Error, Time, quoted};

use super::client::Client;
use super::layer::date_or_time;
use super::{api, render};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token, and print its secret, which is shown only this once
    Create {
        /// Who holds it; this is the author of its changesets
        name: String,
        /// A layer that it may read, or '*' for all
        #[arg(long, value_delimiter = ',', value_name = "LAYER")]
        read: Vec<String>,
        /// A layer that it may write and read, or '*' for all
        #[arg(long, value_delimiter = ',', value_name = "LAYER")]
        write: Vec<String>,
        /// For a team: it changes only the CIs that pass this, such as 'Host:team=shop'. Repeat it to allow more
        #[arg(long, value_name = "KIND:CONDITION")]
        only: Vec<String>,
        /// When it stops working: 2030-01-31 (in UTC), or 2030-01-31T12:00:00+01:00
        #[arg(long, value_name = "DATE", value_parser = date_or_time)]
        expires: Option<Time>,
        #[command(flatten)]
        client: Client,
    },
    /// List the tokens
    List(Client),
    /// Make a token stop working
    Revoke {
        id: String,
        #[command(flatten)]
        client: Client,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Create { name, read, write, only, expires, client } => {
            let input = json!({"name": name, "read": read, "write": write, "only": only, "expiresAt": expires});
            client.show(api::CREATE_TOKEN, json!({"input": input}), |token| render::one_line(&token.secret)).await
        }
        Command::List(client) => {
            let row = |api::Token { id, name, read, write, only, expires_at }| {
                let expiry = expires_at.map(render::time).unwrap_or_default();
                [id, name, read.join(", "), write.join(", "), expiry, only.join(", ")]
            };
            let headings = ["ID", "Name", "Reads", "Writes", "Expires (UTC)", "Only"];
            client.show(api::TOKENS, json!({}), |tokens| render::table(headings, tokens.into_iter().map(row))).await
        }
        Command::Revoke { id, client } => {
            let existed = client.ask(api::REVOKE_TOKEN, json!({"id": id})).await?;
            anyhow::ensure!(
                existed.value,
                Error::new(Code::NotFound, format_args!("there is no token {}", quoted(&id)))
            );
            client.print(existed, |_| "Revoked.".to_owned())
        }
    }
}

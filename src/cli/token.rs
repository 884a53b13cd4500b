//! `stratigraph token`.

use serde_json::{Value, json};

use super::client::Client;
use super::layer::date_or_time;
use super::lists::time;
use super::render::{self, cell};
use crate::model::{Code, Error, Time, quoted};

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
        Command::Create { name, read, write, expires, client } => {
            let query = "mutation($input: TokenInput!) { createToken(input: $input) { id secret } }";
            let input = json!({"name": name, "read": read, "write": write, "expiresAt": expires});
            client.show(query, json!({"input": input}), |token: Value| cell(&token, "/secret")).await
        }
        Command::List(client) => {
            let row = |it: &Value| {
                [cell(it, "/id"), cell(it, "/name"), cell(it, "/read"), cell(it, "/write"), time(it, "/expiresAt")]
            };
            let table = |all: Vec<Value>| {
                render::table(["ID", "Name", "Reads", "Writes", "Expires (UTC)"], all.iter().map(row))
            };
            client.show("{ tokens { id name read write createdAt expiresAt } }", json!({}), table).await
        }
        Command::Revoke { id, client } => {
            let query = "mutation($id: ID!) { revokeToken(id: $id) }";
            let existed: Value =
                client.graphql(query, json!({"id": id})).await.inspect_err(|error| client.show_failure(error))?;
            anyhow::ensure!(
                existed == true,
                Error::new(Code::NotFound, format_args!("there is no token {}", quoted(&id)))
            );
            client.print(existed, |_: bool| "Revoked.".to_owned())
        }
    }
}

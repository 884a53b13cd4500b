//! `stratigraph export`.

use std::convert::identity;

use serde_json::{Value, json};
use stratigraph_model::check_layer_id;

use super::client::Client;
use super::query::{FilterArgs, ViewArgs, parameters};
use super::show::find_ci;
use super::{api, export_tables, print_json};
use crate::http::EXPORT_ROUTE;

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
        #[command(flatten)]
        view: ViewArgs,
        #[command(flatten)]
        client: Client,
    },
    /// Write each kind as a table, and the relations as one more, to SQLite or PostgreSQL
    Tables(export_tables::Args),
    /// Print a kind's CIs as an inventory for Ansible
    Ansible(Box<AnsibleArgs>),
    /// Print a CI's neighbourhood as a Mermaid flowchart
    Mermaid {
        /// The CI: its name, ATTRIBUTE=VALUE, or its ID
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

#[derive(clap::Args)]
pub struct AnsibleArgs {
    kind: String,
    /// The field that names a host; CIs without it are left out
    #[arg(long, value_name = "FIELD")]
    host_field: String,
    /// The field that becomes ansible_host
    #[arg(long, value_name = "FIELD")]
    address_field: Option<String>,
    /// Make a group FIELD_VALUE for each value of this field; repeat it for more
    #[arg(long, value_delimiter = ',', value_name = "FIELD")]
    group_by: Vec<String>,
    #[command(flatten)]
    filter: FilterArgs,
    /// Print the whole inventory, which is the default; Ansible passes this
    #[arg(long, conflicts_with = "host")]
    list: bool,
    /// Print only this host's variables
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    #[command(flatten)]
    view: ViewArgs,
    #[command(flatten)]
    client: Client,
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    let (client, route, query) = match command {
        Command::Layer { id, client } => (client, check_layer_id(&id).map(|()| format!("layer/{id}"))?, Vec::new()),
        Command::View { view, client } => (client, "view".to_owned(), view.parameters()),
        Command::Tables(args) => return export_tables::run(args).await,
        Command::Ansible(args) => return ansible(*args).await,
        Command::Mermaid { ci, depth, predicate, layer, client } => {
            let walk =
                json!({"from": find_ci(&client, &ci).await?, "depth": depth, "predicates": predicate, "layers": layer});
            return client.show(api::MERMAID, json!({"walk": walk}), identity).await;
        }
    };
    let text = client
        .download(&format!("{EXPORT_ROUTE}/{route}"), &query)
        .await
        .inspect_err(|error| client.show_failure(error))?;
    if text.is_empty() { Ok(()) } else { print_json(&text) }
}

async fn ansible(args: AnsibleArgs) -> anyhow::Result<()> {
    let mut query = parameters([("addressField", args.address_field.as_slice()), ("groupBy", &args.group_by)]);
    query.extend(args.filter.parameters());
    query.extend([("kind", args.kind), ("hostField", args.host_field)]);
    query.extend(args.view.parameters());
    let text = args.client.download(&format!("{EXPORT_ROUTE}/ansible"), &query).await?;
    let inventory: Value = serde_json::from_str(&text)?;
    let nothing = json!({});
    let shown = args.host.map_or(&inventory, |host| inventory["_meta"]["hostvars"].get(host).unwrap_or(&nothing));
    print_json(&format!("{shown:#}"))
}

//! `stratigraph context`.

use std::path::{Path, PathBuf};

use anyhow::Context as _;
use serde_json::json;
use stratigraph_model::{Budget, Context};
use stratigraph_sources::{context, raw};
use stratigraph_text::decode;

use super::client::Client;
use super::records::FileFormat;
use super::refusal::in_flags;
use super::{api, files, print, render};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the payload that an expression makes of sample files; this needs no server
    Preview {
        /// A JMESPath expression, or a .json file with a whole context
        file: PathBuf,
        /// Files or folders
        #[arg(required = true, value_name = "PATH")]
        samples: Vec<PathBuf>,
        /// What kind of files they are
        #[arg(long, env = "STRATIGRAPH_FORMAT", default_value = "payload")]
        format: FileFormat,
    },
    /// Create or replace a context
    Save {
        /// A JMESPath expression, or a .json file with a whole context
        file: PathBuf,
        /// The context's ID [default: the file's name]
        #[arg(long)]
        id: Option<String>,
        /// The layer that its ingests replace [default: its ID]
        #[arg(long)]
        layer: Option<String>,
        /// A layer in which to look for CIs; repeat it for more, the first wins
        #[arg(long, value_delimiter = ',', value_name = "LAYER")]
        read_layer: Vec<String>,
        #[command(flatten)]
        client: Client,
    },
    /// List the contexts
    List(Client),
    /// Delete a context; its layer stays
    Delete {
        id: String,
        #[command(flatten)]
        client: Client,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Preview { file, samples, format } => {
            let json = context::preview(
                &read(&file)?.expression,
                format.into(),
                &files::gather(&samples)?,
                &Budget::default(),
            )
            .map_err(in_flags)?;
            for warning in context::always_null(&raw::read(&json)?) {
                eprintln!("warning: {}", render::one_line(&warning.message));
            }
            print(&render::printable(&json))
        }
        Command::Save { file, id, layer, read_layer, client } => {
            let given = read(&file)?;
            let id = id.unwrap_or(given.id);
            let layer =
                layer.or(Some(given.write_layer).filter(|it| !it.is_empty())).unwrap_or_else(|| id.replace('-', "_"));
            let read_layers = if read_layer.is_empty() { given.read_layers } else { read_layer };
            let input =
                json!({"id": id, "expression": given.expression, "writeLayer": layer, "readLayers": read_layers});
            let describe = |_| format!("Saved the context {id}, which writes the layer {layer}.");
            client.show(api::SAVE_CONTEXT, json!({"input": input}), describe).await
        }
        Command::List(client) => {
            let row = |context: api::Context| [context.id, context.write_layer, context.read_layers.join(", ")];
            let headings = ["Context", "Writes", "Reads"];
            client
                .show(api::CONTEXTS, json!({}), |contexts| render::table(headings, contexts.into_iter().map(row)))
                .await
        }
        Command::Delete { id, client } => {
            client.show(api::DELETE_CONTEXT, json!({"id": id}), |_| format!("Deleted the context {id}.")).await
        }
    }
}

fn read(file: &Path) -> anyhow::Result<Context> {
    let bytes = files::read(file)?;
    let context = match file.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")) {
        true => context::read_definition(&bytes),
        false => decode(&bytes).map(|text| Context {
            id: file.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            expression: text.into_owned(),
            write_layer: String::new(),
            read_layers: Vec::new(),
        }),
    };
    context.and_then(|it| context::compile(&it.expression).map(|_| it)).with_context(|| file.display().to_string())
}

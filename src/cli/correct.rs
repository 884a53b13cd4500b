//! The commands that put things right by hand: `edit` and `revert`.

use foldhash::HashMap;
use itertools::Itertools;
use serde_json::json;
use stratigraph_model::{ValueType, parse_variant};

use super::api;
use super::client::Client;
use super::lists::describe_changeset;
use super::show::find_ci;

const SHOWN: u16 = 100;

type Pair = (String, String);

#[derive(clap::Args)]
pub struct EditArgs {
    /// The CI: its name, ATTRIBUTE=VALUE, or its ID; or "new" to create one
    ci: String,
    /// The layer to change
    #[arg(long, env = "STRATIGRAPH_LAYER")]
    layer: String,
    /// An attribute to write
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    set: Vec<Pair>,
    /// The type of those values [default: the type that each attribute has now, or else text]
    #[arg(long = "type", value_name = "TYPE", value_parser = parse_variant::<ValueType>)]
    kind: Option<ValueType>,
    /// An attribute of lower layers to hide
    #[arg(long, value_name = "NAME")]
    mask: Vec<String>,
    /// An attribute or mask to remove from this layer
    #[arg(long, value_name = "NAME")]
    unset: Vec<String>,
    /// A relation to add, from this CI; here and below, PREDICATE#KEY names one that has a key
    #[arg(long, value_name = "PREDICATE=CI", value_parser = pair)]
    relate: Vec<Pair>,
    /// A relation of lower layers to hide
    #[arg(long, value_name = "PREDICATE=CI", value_parser = pair)]
    hide: Vec<Pair>,
    /// A relation to remove from this layer, or to hide no longer
    #[arg(long, value_name = "PREDICATE=CI", value_parser = pair)]
    unrelate: Vec<Pair>,
    #[command(flatten)]
    client: Client,
}

#[derive(clap::Args)]
pub struct RevertArgs {
    /// The changeset's ID
    changeset: String,
    /// Undo the layer's later changesets too
    #[arg(long)]
    include_later: bool,
    #[command(flatten)]
    client: Client,
}

pub async fn edit(mut args: EditArgs) -> anyhow::Result<()> {
    let others = args.relate.iter_mut().chain(&mut args.hide).chain(&mut args.unrelate).map(|(_, other)| other);
    for ci in [&mut args.ci].into_iter().chain(others).filter(|ci| *ci != "new") {
        *ci = find_ci(&args.client, ci).await?;
    }
    let ci = &args.ci;
    let attribute =
        |name: &str, kind, text: &str| json!({"ci": ci, "name": name, "value": {"type": kind, "values": [text]}});
    let present = present_types(&args).await?;
    let kind = |name: &String| args.kind.or(present.get(name).copied()).unwrap_or_default();
    let values = args.set.iter().map(|(name, text)| attribute(name, kind(name), text));
    let edges = |pairs: &[Pair]| {
        let edge = |(name, to): &Pair| {
            let (predicate, key) = name.split_once('#').map_or((name.as_str(), None), |(it, key)| (it, Some(key)));
            json!({"from": ci, "predicate": predicate, "key": key, "to": to})
        };
        pairs.iter().map(edge).collect_vec()
    };
    let input = json!({
        "layer": args.layer,
        "create": (ci == "new").then_some([ci]),
        "set": values.chain(args.mask.iter().map(|name| attribute(name, ValueType::Mask, ""))).collect_vec(),
        "unset": args.unset.iter().map(|name| json!({"ci": ci, "name": name})).collect_vec(),
        "relate": edges(&args.relate),
        "hide": edges(&args.hide),
        "unrelate": edges(&args.unrelate),
    });
    args.client.show(api::EDIT, json!({"input": input, "first": SHOWN}), describe_changeset).await
}

/// The types of the attributes that are to be set without `--type`. As text, 96 would sort and compare as above 128.
async fn present_types(args: &EditArgs) -> anyhow::Result<HashMap<String, ValueType>> {
    if args.kind.is_some() || args.set.is_empty() || args.ci == "new" {
        return Ok(HashMap::default());
    }
    let names = args.set.iter().map(|(name, _)| name).collect_vec();
    let ci = args.client.ask(api::PRESENT_VALUES, json!({"id": args.ci, "names": names})).await?.value;
    Ok(ci.into_iter().flat_map(|ci| ci.attributes).map(|it| (it.name, it.value.kind)).collect())
}

pub async fn revert(RevertArgs { changeset, include_later, client }: RevertArgs) -> anyhow::Result<()> {
    let variables = json!({"id": changeset, "includeLater": include_later, "first": SHOWN});
    client.show(api::REVERT, variables, describe_changeset).await
}

fn pair(text: &str) -> Result<Pair, &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("it has no =")
}

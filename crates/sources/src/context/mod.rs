//! Any JSON, through a JMESPath expression that makes a raw payload of it.

mod functions;
mod output;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::marker::PhantomData;

use itertools::Itertools;
use jmespath::{Rcvar, Variable};
use serde::Deserialize;
use serde_json::{Value, json};
use stratigraph_model::{
    Budget, Code, Context, Error, Location, Mapping, Mappings, Name, Payload, Result, Scratch, SourceIssue, Unread,
    quoted,
};
use stratigraph_text::{decode, read_json};

use super::expression::Expression;
use super::measure::Tree;
use super::mend::mend_json;
use super::signs::SavedReplies;
use super::{Conversion, File, Format, raw};

/// An expression may spell a field out at length, so it gets this many times its input beyond the request's memory.
const MAX_GROWTH: usize = 100;

/// A context, as omnikeeper's routes spell it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Definition {
    #[serde(alias = "ID")]
    id: String,
    #[serde(alias = "TransformConfig")]
    transform_config: Transform,
    #[serde(alias = "LoadConfig")]
    load_config: Load,
}

#[derive(Deserialize)]
struct Transform {
    #[serde(alias = "Expression")]
    expression: String,
}

#[derive(Deserialize)]
struct Load {
    #[serde(rename = "searchLayerIDs", alias = "SearchLayerIDs")]
    read_layers: Option<Vec<String>>,
    #[serde(rename = "writeLayerID", alias = "WriteLayerID")]
    write_layer: String,
}

pub fn read_definition(bytes: &[u8]) -> Result<Context> {
    let Definition { id, transform_config, load_config } = read_json(&decode(bytes)?, PhantomData)?;
    let Load { read_layers, write_layer } = load_config;
    Ok(Context {
        id,
        expression: transform_config.expression,
        write_layer,
        read_layers: read_layers.unwrap_or_default(),
    })
}

pub fn definition(context: &Context) -> Value {
    let kind = |name: &str| format!("OKPluginGenericJSONIngest.{name}, OKPluginGenericJSONIngest");
    json!({
        "id": context.id,
        "extractConfig": {"$type": kind("Extract.ExtractConfigPassiveRESTFiles")},
        "transformConfig": {"$type": kind("Transform.JMESPath.TransformConfigJMESPath"), "expression": context.expression},
        "loadConfig": {"$type": kind("Load.LoadConfig"), "searchLayerIDs": context.read_layers, "writeLayerID": context.write_layer},
    })
}

pub fn compile(expression: &str) -> Result<Expression> {
    Ok(Expression::for_runtime(expression, &functions::runtime())?.rewritten(output::finish_early))
}

/// The payload just as the expression gives it.
pub fn convert(expression: &str, format: Format, files: &[File], budget: &Budget) -> Result<Payload> {
    allow_for(files, budget);
    let scratch = budget.scratch();
    convert_documents(expression, format, files, &format.documents(files, &scratch)?, budget)
}

/// The payload, with the gaps that its files and its nulls show.
pub fn convert_for_ingest(
    expression: &str,
    conversion: &Conversion,
    files: &[File],
    is_patch: bool,
    budget: &Budget,
) -> Result<Payload> {
    allow_for(files, budget);
    let scratch = budget.scratch();
    let documents = conversion.format.documents(files, &scratch)?;
    let mut payload = convert_documents(expression, conversion.format, files, &documents, budget)?;
    // A patch removes nothing that it lacks, and in it null is an instruction.
    if is_patch || payload.coverage.is_patch() {
        return Ok(payload);
    }
    let mut replies = SavedReplies::new(&conversion.ignored_signs);
    for (file, document) in files.iter().zip(documents.as_array().into_iter().flatten()) {
        replies.add_unknown(&file.name, &document.get_field("data"));
    }
    if let Some(doubt) = replies.finish() {
        payload.coverage.gaps.push(Unread::AnyCi.into());
        payload.source_issues.insert(0, doubt.into_issue());
    }
    let warnings = always_null(&payload);
    payload.source_issues.extend(warnings);
    // An expression gives null for a field that is not there, and does not name what its user has taken out.
    let missing = payload.cis.iter().flat_map(|candidate| &candidate.attributes.nulls).unique().cloned().collect();
    let mapping = Mapping { missing, ..Mapping::default() };
    payload.mappings = Mappings { type_attribute: None, by_type: BTreeMap::from([(Name::default(), mapping)]) };
    Ok(payload)
}

/// The payload as raw JSON, if it is a valid one.
pub fn preview(expression: &str, format: Format, files: &[File], budget: &Budget) -> Result<String> {
    convert(expression, format, files, budget)?;
    let json = evaluate(expression, &format.documents(files, &budget.scratch())?, budget)?;
    budget.spend(Tree::of_json(&String::from_utf8_lossy(&json)).plain_bytes())?;
    Ok(format!("{:#}", serde_json::from_slice::<Value>(&json).map_err(Error::invalid)?))
}

/// Raises the request's limit by what a context gets for these files.
fn allow_for(files: &[File], budget: &Budget) {
    let input_bytes: usize = files.iter().map(|file| file.bytes.len()).sum();
    budget.allow(input_bytes.saturating_mul(MAX_GROWTH));
}

fn convert_documents(
    expression: &str,
    format: Format,
    files: &[File],
    documents: &Rcvar,
    budget: &Budget,
) -> Result<Payload> {
    let alone =
        |files: &[File]| read_result(&evaluate(expression, &format.documents(files, &budget.scratch())?, budget)?);
    let payload = evaluate(expression, documents, budget).and_then(|json| read_result(&json));
    payload.map_err(|error| name_the_file(error, files, alone))
}

/// Warns of each attribute that several candidates have as null, and none with a value.
pub fn always_null(payload: &Payload) -> Vec<SourceIssue> {
    let mut nulls = payload.cis.iter().flat_map(|candidate| &candidate.attributes.nulls).map(Name::as_str).counts();
    nulls.retain(|_, count| *count > 1);
    for attributes in payload.cis.iter().map(|candidate| &candidate.attributes) {
        nulls.retain(|name, _| attributes.valid.get(name).is_none() && !attributes.invalid_names().contains(name));
    }
    let issue = |name: &str| SourceIssue {
        subject: format!("null {name}"),
        message: format!(
            "The expression gives null for {} in every record. Check the spelling of its path.",
            quoted(name)
        ),
    };
    nulls.into_keys().sorted().map(issue).collect()
}

/// The expression sees all files at once, so its error names none. Each is tried alone, to find one that causes it.
fn name_the_file(error: Error, files: &[File], convert: impl Fn(&[File]) -> Result<Payload>) -> Error {
    // Positions, as in `cis[7]`, differ when a file is alone.
    let gist = |error: &Error| error.to_string().replace(|letter: char| letter.is_ascii_digit(), "");
    let causes_it = |file: &&File| {
        files.len() == 1 || convert(std::slice::from_ref(*file)).is_err_and(|own| gist(&own) == gist(&error))
    };
    // A file that does not parse is named already.
    if error.code != Code::InvalidInput || matches!(error.locations(), [Location::File(_), ..]) {
        return error;
    }
    match files.iter().find(causes_it) {
        Some(file) => error.in_file(&file.name),
        None => error,
    }
}

/// `[{"document": name, "data": content}, …]`
pub(super) fn documents(files: &[File], scratch: &Scratch) -> Result<Rcvar> {
    let document = |file: &File| {
        let data = file.read(|text| {
            scratch.spend(Tree::of_json(text).bytes())?;
            read_json(&mend_json(text), PhantomData)
        })?;
        let fields =
            [("document".to_owned(), Rcvar::new(Variable::String(file.name.clone()))), ("data".to_owned(), data)];
        Ok(Rcvar::new(Variable::Object(BTreeMap::from(fields))))
    };
    Ok(Rcvar::new(Variable::Array(files.iter().map(document).collect::<Result<_>>()?)))
}

fn evaluate(expression: &str, documents: &Rcvar, budget: &Budget) -> Result<Vec<u8>> {
    let mut scratch = budget.scratch();
    let result = compile(expression)?.evaluate_with(documents, &functions::runtime(), &mut scratch)?;
    let mut json = Vec::new();
    output::write(&mut json, &result, &scratch)?;
    Ok(json)
}

/// A fault's path helps, but not its column in a text that the user never sees.
fn read_result(json: &[u8]) -> Result<Payload> {
    raw::read_bytes(json).and_then(|payload| payload.check().map(|()| payload)).map_err(|error| {
        let without_column =
            |text: &str| text.rsplit_once(" at line 1 column ").map_or(text, |(rest, _)| rest).to_owned();
        error.map_text(without_column).at("in the expression's result")
    })
}

//! Ingests of files, and the contexts that convert them.

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};
use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, Utc};
use stratigraph_model::{self as model, Error, Extent, Result, Scope, quoted};
use stratigraph_service::{FileOptions, FileTarget, IngestOptions};
use stratigraph_sources::{Conversion, File, ansible, records};

use super::ingest::{IngestReport, ScopeInput};
use crate::graphql::enums::FileFormat;
use crate::graphql::{FieldResult, ids, session, viewer};

#[derive(Default)]
pub struct ContextQuery;

#[derive(Default)]
pub struct FileMutation;

/// A stored JMESPath expression that makes a payload of files, and the layers of its ingests.
#[derive(SimpleObject, InputObject)]
#[graphql(name = "Context", input_name = "ContextInput")]
struct StoredContext {
    /// Its name, in letters, digits, `_` and `-`. Letter case does not count.
    id: ID,
    /// It gets `[{"document": name, "data": content}, …]`, and gives a payload in raw JSON.
    expression: String,
    /// The layer that its ingests replace.
    write_layer: ID,
    /// The view in which its candidates look for their CIs. If empty, the write layer alone.
    #[graphql(default)]
    read_layers: Vec<ID>,
}

/// A file.
#[derive(InputObject)]
struct FileInput {
    /// Its name, without a folder.
    name: String,
    /// Its text.
    content: String,
    /// Says that `content` is the file's bytes in base64, as a workbook needs.
    base64: Option<bool>,
}

/// How the records of a table or a list become CIs. Each field is as the flag of `stratigraph ingest`.
#[derive(InputObject)]
struct RecordsInput {
    /// The columns or JMESPath expressions that identify a record.
    key: Vec<String>,
    /// The field with the display name. By default the key.
    name: Option<String>,
    /// The records' `_type`. By default the layer.
    #[graphql(name = "type")]
    kind: Option<String>,
    /// The records' `_class`, by which the standard kinds know them, such as `Host` or `Service`.
    class: Option<String>,
    /// The attributes by which a new record joins a CI of another layer, strongest first, as `NAME` or `NAME=FIELD`.
    #[graphql(name = "match", default)]
    matches: Vec<String>,
    /// Names and types for fields, as `FIELD=NAME`, `FIELD=NAME:TYPE` or `FIELD:TYPE`.
    #[graphql(default)]
    column: Vec<String>,
    /// Stores only the fields that are named here.
    #[graphql(default)]
    only: bool,
    /// The sheet of a workbook. By default the only one with the key's column.
    sheet: Option<String>,
    /// Where the list is in JSON, YAML or XML, as a JMESPath expression.
    items: Option<String>,
    /// The encoding of a file in base64 that is not UTF-8, such as `windows-1252`.
    encoding: Option<String>,
    /// The delimiter of a CSV file, if it is no comma, semicolon, tab or bar.
    delimiter: Option<String>,
}

/// Files, and how to ingest them. Together they may have 32 MiB; the REST routes take more.
#[derive(InputObject)]
struct IngestFilesInput {
    /// All that the source knows.
    files: Vec<FileInput>,
    /// What kind of files they are.
    #[graphql(default)]
    format: FileFormat,
    /// Reads the files as records: the rows of a table, or the items of a list.
    records: Option<RecordsInput>,
    /// The context that converts them, in place of the layers.
    context: Option<ID>,
    /// The layer to replace.
    write_layer: Option<ID>,
    /// The view in which candidates look for their CIs.
    read_layers: Option<Vec<ID>>,
    /// Lets files that yield no CI empty the layer.
    #[graphql(default)]
    allow_empty: bool,
    /// Reports what would happen, and stores nothing.
    #[graphql(default)]
    dry_run: bool,
    /// Fails with `STRICT` if any issue would be raised.
    #[graphql(default)]
    strict: bool,
    /// Creates the write layer if it does not exist.
    #[graphql(default)]
    create_layer: bool,
    /// Fails with `REMOVAL_LIMIT` if a larger share of what the ingest covers would be removed. It takes the
    /// place of the layer's limit, and of that of the source's policy.
    max_removal_percent: Option<f64>,
    /// Replaces only this part of the layer.
    scope: Option<ScopeInput>,
    /// Only adds and changes. Nothing is removed but by a null value or by `remove`.
    patch: Option<bool>,
    /// When the source was read. Fails with `CONFLICT` if a later ingest has covered the same things.
    observed_at: Option<DateTime<Utc>>,
    /// For Ansible: its `fact_caching_prefix`, if the names of the files do not show it.
    cache_prefix: Option<String>,
    /// For Ansible: removes the facts that were not gathered. By default they stay as stored.
    remove_missing_facts: Option<bool>,
    /// For Ansible: removes the hosts that have no file. By default they stay, as a host that is down has none either.
    remove_missing_hosts: Option<bool>,
    /// Confirms that the fields which no record has any more are gone. By default their stored values stay.
    remove_missing_fields: Option<bool>,
    /// The fields around a list that look like signs of more items and are none, such as `meta.total`.
    ignore_sign: Option<Vec<String>>,
}

#[Object]
impl ContextQuery {
    /// The stored contexts, in order of ID.
    async fn contexts(&self, ctx: &Context<'_>) -> FieldResult<Vec<StoredContext>> {
        Ok(session(ctx).admin()?.contexts(&viewer(ctx)).await?.into_iter().map(StoredContext::from).collect())
    }

    /// The payload that an expression makes of sample files, as raw JSON. Nothing is stored.
    async fn preview_context(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The JMESPath expression.")] expression: String,
        #[graphql(desc = "The sample files.")] files: Vec<FileInput>,
        #[graphql(desc = "What kind of files they are.", default)] format: FileFormat,
    ) -> FieldResult<String> {
        Ok(session(ctx).admin()?.preview_context(expression, format.into(), read(files)?).await?)
    }
}

#[Object]
impl FileMutation {
    /// Converts files to a payload, and ingests that.
    async fn ingest_files(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The files, the layers and the options.")] input: IngestFilesInput,
    ) -> FieldResult<IngestReport> {
        let ingest = IngestOptions {
            read_layers: input.read_layers.map(ids),
            create_layer: input.create_layer,
            dry_run: input.dry_run,
            strict: input.strict,
            allow_empty: input.allow_empty,
            remove_missing_fields: input.remove_missing_fields == Some(true),
            max_removal_percent: input.max_removal_percent,
            extent: Extent::new(input.scope.map(Scope::from), input.patch == Some(true))?,
            observed_at: input.observed_at,
            ..IngestOptions::default()
        };
        let format = input.format.into();
        let target =
            FileTarget { layer: input.write_layer.unwrap_or_default().0, context: input.context.map(|id| id.0) };
        let ansible = ansible::Options {
            cache_prefix: input.cache_prefix,
            remove_missing_facts: input.remove_missing_facts == Some(true),
            remove_missing_hosts: input.remove_missing_hosts == Some(true),
            gathered_since: None,
        };
        let records = input.records.map(records::Options::from).unwrap_or_default();
        let is_text = |file: &FileInput| file.base64 != Some(true);
        if records.reading.encoding.is_some() && input.files.iter().any(is_text) {
            return Err(Error::invalid("it is only for files in base64, as the others are text already")
                .at("records.encoding")
                .into());
        }
        let conversion = Conversion { format, ansible, records, ignored_signs: input.ignore_sign.unwrap_or_default() };
        let options = FileOptions { conversion, ingest };
        Ok(IngestReport::new(ctx, session(ctx).ingest_files(target, options, read(input.files)).await?))
    }

    /// Creates or replaces a context. An expression that does not compile is refused.
    async fn upsert_context(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The context.")] input: StoredContext,
    ) -> FieldResult<StoredContext> {
        let StoredContext { id, expression, write_layer, read_layers } = input;
        let context =
            model::Context { id: id.0, expression, write_layer: write_layer.0, read_layers: ids(read_layers) };
        Ok(session(ctx).admin()?.save_context(context.clone()).await.map(|()| context.into())?)
    }

    /// Deletes a context, and gives it as it was. Its layer stays.
    async fn delete_context(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The context's ID.")] id: ID,
    ) -> FieldResult<StoredContext> {
        Ok(session(ctx).admin()?.delete_context(&id).await.map(StoredContext::from)?)
    }
}

impl From<model::Context> for StoredContext {
    fn from(model::Context { id, expression, write_layer, read_layers }: model::Context) -> Self {
        Self {
            id: ID(id),
            expression,
            write_layer: ID(write_layer),
            read_layers: read_layers.into_iter().map(ID).collect(),
        }
    }
}

impl From<RecordsInput> for records::Options {
    fn from(input: RecordsInput) -> Self {
        let RecordsInput { key, name, kind, class, matches, column, only, sheet, items, encoding, delimiter } = input;
        let reading = records::Reading { sheet, items, encoding, delimiter };
        Self { key, name, kind, class, matches, columns: column, only, reading }
    }
}

fn read(files: Vec<FileInput>) -> Result<Vec<File>> {
    let read_one = |FileInput { name, content, base64 }| {
        let bytes = match base64 {
            Some(true) => BASE64_STANDARD.decode(content.replace(['\r', '\n'], "")),
            _ => Ok(content.into_bytes()),
        };
        let bytes = bytes.map_err(|error| Error::invalid(format_args!("{}: bad base64: {error}", quoted(&name))))?;
        Ok(File { name, bytes: bytes.into() })
    };
    files.into_iter().map(read_one).collect()
}

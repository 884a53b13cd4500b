//! Paths and query parameters, which omnikeeper's clients write in any letter case.

use std::str::FromStr;
use std::sync::Arc;

use axum::extract::Request;
use axum::http::Uri;
use axum::middleware::Next;
use axum::response::Response;
use stratigraph_model::{Error, Extent, REQUEST_GUARDS, Result, Scope, SourceKind, Time, quoted, refuse_ignored_guard};
use stratigraph_service::{Excerpt, FileOptions, IngestOptions, Session};
use stratigraph_sources::{Conversion, Format, records};

use super::media_type::refusal_for;

const LISTED: usize = 100;

/// The parameters that no handler has taken yet.
pub struct Params(Vec<(String, String)>);

pub async fn fold_path_case(mut request: Request) -> Request {
    let path = request.uri().path().to_ascii_lowercase();
    let query = request.uri().query().unwrap_or_default();
    if path.starts_with("/api/")
        && let Ok(uri) = format!("{}?{query}", path.trim_end_matches('/')).parse()
    {
        *request.uri_mut() = uri;
    }
    request
}

/// For the routes that take no parameters, and ignore them: `?dryRun=true` must not pass for a dry run.
pub async fn refuse_guards(request: Request, next: Next) -> Response {
    let Params(params) = Params::of(request.uri());
    match params.iter().try_for_each(|(name, _)| refuse_ignored_guard(name, REQUEST_GUARDS)) {
        Ok(()) => next.run(request).await,
        Err(cause) => refusal_for(&request, Error::invalid(format_args!("the parameter {cause}"))),
    }
}

impl Params {
    pub fn of(uri: &Uri) -> Self {
        Self(form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect())
    }

    /// Refuses a caller who may not write the layer, before the body is read.
    pub fn check_write(&self, session: &Arc<Session>) -> Result<()> {
        let mut layers = self.0.iter().filter(|(name, _)| name.eq_ignore_ascii_case("writeLayerID"));
        layers.try_for_each(|(_, layer)| session.writer(layer).map(drop))
    }

    pub fn list(&mut self, name: &str) -> Vec<String> {
        self.0.extract_if(.., |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value).collect()
    }

    pub fn one(&mut self, name: &str) -> Result<Option<String>> {
        let mut values = self.list(name);
        match values.len() {
            0 | 1 => Ok(values.pop()),
            _ => Err(Error::invalid(format_args!("the parameter {name} is given more than once"))),
        }
    }

    pub fn required(&mut self, name: &str) -> Result<String> {
        self.one(name)?.ok_or_else(|| Error::invalid(format_args!("the parameter {name} is missing")))
    }

    pub fn parsed<T: FromStr>(&mut self, name: &str) -> Result<Option<T>> {
        let refuse = |text: &str| Error::invalid(format_args!("{name}: {} is not a valid value", quoted(text)));
        self.one(name)?.map(|text| text.parse().map_err(|_| refuse(&text))).transpose()
    }

    /// A parameter without a value is true.
    pub fn flag(&mut self, name: &str) -> Result<bool> {
        match self.one(name)?.map(|text| text.to_ascii_lowercase()).as_deref() {
            None | Some("false" | "0") => Ok(false),
            Some("" | "true" | "1") => Ok(true),
            Some(other) => Err(Error::invalid(format_args!("{name}: {} is neither true nor false", quoted(other)))),
        }
    }

    /// Empty if it is not given.
    pub fn write_layer(&mut self) -> Result<String> {
        Ok(self.one("writeLayerID")?.unwrap_or_default())
    }

    /// Gives an ingest's options, and the part of each list that its report is to have.
    pub fn into_options(mut self, format: Format) -> Result<(FileOptions, Excerpt)> {
        let read_layers = [self.list("readLayerIDs"), self.list("searchLayerIDs")].concat();
        let ingest = IngestOptions {
            // `stratigraph run` sends its payload as raw JSON, and we answer for that all the same.
            source: if self.flag("integration")? { SourceKind::Integration } else { SourceKind::Raw },
            read_layers: (!read_layers.is_empty()).then_some(read_layers),
            create_layer: self.flag("createLayer")?,
            remember_days: self.parsed("rememberDays")?,
            layer_removal_percent: self.parsed("layerRemovalPercent")?,
            dry_run: self.flag("dryRun")?,
            preview: self.one("previewID")?.map(|id| id.parse()).transpose()?,
            strict: self.flag("strict")?,
            allow_empty: self.flag("allowEmpty")?,
            remove_missing_fields: self.flag("removeMissingFields")?,
            job_scope: None,
            record_settings: None,
            max_removal_percent: self.parsed("maxRemovalPercent")?,
            extent: Extent::new(self.scope()?, self.flag("patch")?)?,
            observed_at: self.time("observedAt")?,
        };
        let mut conversion = Conversion { format, ignored_signs: self.list("ignoreSign"), ..Conversion::default() };
        if format == Format::Ansible {
            conversion.ansible.cache_prefix = self.one("cachePrefix")?;
            conversion.ansible.remove_missing_facts = self.flag("removeMissingFacts")?;
            conversion.ansible.remove_missing_hosts = self.flag("removeMissingHosts")?;
        }
        let options = FileOptions { conversion, ingest };
        let excerpt = Excerpt {
            skip: self.parsed("skip")?.unwrap_or(0),
            first: self.parsed("first")?.unwrap_or(LISTED),
            removals_first: self.flag("removalsFirst")?,
        };
        self.finish().map(|()| (options, excerpt))
    }

    pub fn records(&mut self) -> Result<records::Options> {
        Ok(records::Options {
            key: self.list("key"),
            name: self.one("name")?,
            kind: self.one("type")?,
            class: self.one("class")?,
            matches: self.list("match"),
            columns: self.list("column"),
            only: self.flag("only")?,
            reading: records::Reading {
                sheet: self.one("sheet")?,
                items: self.one("items")?,
                encoding: self.one("encoding")?,
                delimiter: self.one("delimiter")?,
            },
        })
    }

    fn time(&mut self, name: &str) -> Result<Option<Time>> {
        let hint = "; write it as 2026-01-31T12:00:00Z, and a + in a URL as %2B";
        self.parsed(name).map_err(|error| error.then(hint))
    }

    fn scope(&mut self) -> Result<Option<Scope>> {
        let values = Some(self.list("scopeValue")).filter(|values| !values.is_empty());
        match self.one("scope")? {
            Some(attribute) => Ok(Some(Scope::new(&attribute, values))),
            None if values.is_some() => {
                Err(Error::invalid("it needs scope, which names the attribute").at("scopeValue"))
            }
            None => Ok(None),
        }
    }

    /// Refuses what is left: a mistyped `dryRun` must not ingest.
    pub fn finish(self) -> Result<()> {
        match self.0.first() {
            Some((name, _)) => Err(Error::invalid(format_args!("this route has no parameter {}", quoted(name)))),
            None => Ok(()),
        }
    }
}

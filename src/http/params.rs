//! Paths and query parameters, which omnikeeper's clients write in any letter case.

use std::str::FromStr;

use axum::extract::Request;
use axum::http::Uri;

use crate::model::{Error, Result, quoted};
use crate::service::IngestOptions;

/// The parameters that no handler has taken yet.
pub struct Params(Vec<(String, String)>);

pub async fn fold_path_case(mut request: Request) -> Request {
    let (path, query) = (request.uri().path().to_ascii_lowercase(), request.uri().query().unwrap_or_default());
    if path.starts_with("/api/")
        && let Ok(uri) = format!("{}?{query}", path.trim_end_matches('/')).parse()
    {
        *request.uri_mut() = uri;
    }
    request
}

impl Params {
    pub fn of(uri: &Uri) -> Self {
        Self(form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect())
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

    pub fn number<T: FromStr>(&mut self, name: &str) -> Result<Option<T>> {
        let refuse = |text: &str| Error::invalid(format_args!("{name}: {} is no valid number", quoted(text)));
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

    pub fn ingest_options(&mut self) -> Result<IngestOptions> {
        let read_layers = [self.list("readLayerIDs"), self.list("searchLayerIDs")].concat();
        Ok(IngestOptions {
            write_layer: self
                .one("writeLayerID")?
                .ok_or_else(|| Error::invalid("the parameter writeLayerID is missing"))?,
            read_layers: (!read_layers.is_empty()).then_some(read_layers),
            create_layer: self.flag("createLayer")?,
            dry_run: self.flag("dryRun")?,
            strict: self.flag("strict")?,
            max_removal_percent: self.number("maxRemovalPercent")?,
        })
    }

    /// Refuses what is left: a mistyped `dryRun` must not ingest.
    pub fn finish(self) -> Result<()> {
        match self.0.first() {
            Some((name, _)) => Err(Error::invalid(format_args!("this route has no parameter {}", quoted(name)))),
            None => Ok(()),
        }
    }
}

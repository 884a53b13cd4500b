//! Talks to a server.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::{Method, RequestBuilder, Response, Url};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::print;
use crate::http::report::ReportBody;
use crate::net::{Trust, client_for};
use crate::sources::File;

type Query<'a> = &'a [(&'a str, String)];

/// The options that the server's advice names, as flags.
const FLAGS: [(&str, &str); 5] = [
    ("; includeLater ", "; --include-later "),
    ("; withContent ", "; --with-content "),
    (" with prefer ", " with --prefer "),
    (" set allowEmpty", " pass --allow-empty"),
    (" higher maxRemovalPercent", " higher --max-removal-percent"),
];
const UPLOAD_CHUNK: usize = 1 << 18;

/// The options of every command that is a client.
#[derive(clap::Args)]
#[command(next_help_heading = "Connection and output")]
pub struct Client {
    /// The server's address
    #[arg(long, env = "STRATIGRAPH_SERVER", default_value = "http://127.0.0.1:8080", value_name = "URL", value_parser = server_url)]
    server: Url,
    /// The token, if the server asks for one
    #[arg(long, env = "STRATIGRAPH_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// A PEM file with the certificates of the private CA that signed the server's
    #[arg(long, env = "STRATIGRAPH_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Accept any certificate of the server, such as a self-signed one
    #[arg(long, env = "STRATIGRAPH_INSECURE", value_parser = clap::builder::BoolishValueParser::new())]
    insecure: bool,
    /// Print the result, or the error, as JSON
    #[arg(long, env = "STRATIGRAPH_JSON", value_parser = clap::builder::BoolishValueParser::new())]
    pub json: bool,
}

/// The server's reason for a failure.
#[derive(Debug, thiserror::Error)]
#[error("{message} ({code})")]
pub struct Refusal {
    pub code: String,
    pub message: String,
}

impl Refusal {
    /// The error in a reply of a REST route or of GraphQL.
    fn within(reply: &Value) -> Option<Self> {
        let error = reply.get("error").or_else(|| reply.pointer("/errors/0"))?;
        let code = error.get("extensions").unwrap_or(error)["code"].as_str()?;
        let as_flag = |message: String, (option, flag): &(&str, &str)| message.replace(option, flag);
        Some(Self { code: code.to_owned(), message: FLAGS.iter().fold(error["message"].as_str()?.to_owned(), as_flag) })
    }
}

impl Client {
    pub async fn upload_json(&self, route: &str, query: Query<'_>, json: Bytes) -> anyhow::Result<ReportBody> {
        self.upload(route, query, "application/json", json).await
    }

    /// The library's own multipart body recurses once for each part, which thousands of files overflow.
    pub async fn upload_files(&self, route: &str, query: Query<'_>, files: Vec<File>) -> anyhow::Result<ReportBody> {
        let (boundary, mut body) = (uuid::Uuid::new_v4().simple(), Vec::new());
        for File { name, bytes } in files {
            let name = name.replace(|c: char| c.is_control() || c == '"' || c == '\\', "_");
            write!(
                body,
                "--{boundary}\r\nContent-Disposition: form-data; name=\"files\"; filename=\"{name}\"\r\n\r\n"
            )?;
            body.extend_from_slice(&bytes);
            body.extend(b"\r\n");
        }
        write!(body, "--{boundary}--\r\n")?;
        self.upload(route, query, &format!("multipart/form-data; boundary={boundary}"), body.into()).await
    }

    /// Posts a large body, with a progress bar if standard error is a terminal.
    async fn upload(
        &self,
        route: &str,
        query: Query<'_>,
        content_type: &str,
        body: Bytes,
    ) -> anyhow::Result<ReportBody> {
        let bar = ProgressBar::new(body.len() as u64);
        bar.set_style(ProgressStyle::with_template("{spinner} {msg:9} {wide_bar} {bytes}/{total_bytes} {elapsed}")?);
        bar.enable_steady_tick(std::time::Duration::from_millis(100));

        let (length, progress) = (body.len(), bar.clone());
        let chunks = stream::iter((0..length).step_by(UPLOAD_CHUNK)).map(move |start| {
            let end = length.min(start + UPLOAD_CHUNK);
            progress.set_position(end as u64);
            progress.set_message(if end < length { "Sending" } else { "Ingesting" });
            Ok::<_, std::io::Error>(body.slice(start..end))
        });
        let request = self
            .request(Method::POST, route)?
            .query(query)
            .header(CONTENT_TYPE, content_type)
            .header(CONTENT_LENGTH, length);
        let reply = self.send(request.body(reqwest::Body::wrap_stream(chunks))).await;
        bar.finish_and_clear();
        reply
    }

    pub async fn post(&self, route: &str, body: &Value) -> anyhow::Result<Value> {
        self.send(self.request(Method::POST, route)?.json(body)).await
    }

    /// Runs an operation with one field, and gives that field's value.
    pub async fn graphql<T: DeserializeOwned>(&self, query: &str, variables: Value) -> anyhow::Result<T> {
        let reply = self.post("/graphql", &json!({"query": query, "variables": variables})).await?;
        if let Some(refusal) = Refusal::within(&reply) {
            return Err(refusal.into());
        }
        let field = reply["data"].as_object().and_then(|data| data.values().next());
        T::deserialize(field.unwrap_or_default()).context("the server's answer is not as this version expects")
    }

    /// Runs an operation with one field, and prints that as JSON or as `describe` words it.
    pub async fn show<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: Value,
        describe: impl FnOnce(T) -> String,
    ) -> anyhow::Result<()> {
        let field: Value = self.graphql(query, variables).await.inspect_err(|error| self.show_failure(error))?;
        self.print(field, describe)
    }

    pub fn print<T: DeserializeOwned>(&self, field: Value, describe: impl FnOnce(T) -> String) -> anyhow::Result<()> {
        print(&if self.json { format!("{field:#}") } else { describe(T::deserialize(field)?) })
    }

    /// With `--json`, also prints a failure as the REST routes write it.
    pub fn show_failure(&self, error: &anyhow::Error) {
        if self.json {
            let (code, message) = match error.downcast_ref::<Refusal>() {
                Some(refusal) => (refusal.code.as_str(), refusal.message.clone()),
                None => ("CLIENT", format!("{error:#}")),
            };
            print(&json!({"error": {"code": code, "message": message}}).to_string()).ok();
        }
    }

    pub async fn download(&self, route: &str, query: Query<'_>) -> anyhow::Result<String> {
        Ok(self.answer(self.request(Method::GET, route)?.query(query)).await?.text().await?)
    }

    /// Writes a download to a file or to standard output as it arrives. A reader that has seen enough is no error.
    pub async fn save(&self, route: &str, query: Query<'_>, file: Option<&Path>) -> anyhow::Result<()> {
        let mut response = self.answer(self.request(Method::GET, route)?.query(query)).await?;
        let mut target: Box<dyn Write + Send> = match file {
            Some(path) => {
                Box::new(std::fs::File::create(path).with_context(|| format!("cannot write {}", path.display()))?)
            }
            None => Box::new(std::io::stdout()),
        };
        while let Some(chunk) = response.chunk().await.context("the download broke off, so the output is not whole")? {
            match target.write_all(&chunk).and_then(|()| target.flush()) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
                written => written.context("cannot write the output")?,
            }
        }
        Ok(())
    }

    fn request(&self, method: Method, route: &str) -> anyhow::Result<RequestBuilder> {
        let url = format!("{}{route}", self.server.as_str().trim_end_matches('/').trim_end_matches("/graphql"));
        let trust = Trust { ca_file: self.ca_file.clone(), is_insecure: self.insecure };
        let request = trust.apply(client_for(&self.server)).context("--ca-file")?.build()?.request(method, url);
        Ok(match &self.token {
            Some(token) => request.bearer_auth(token.trim()),
            None => request,
        })
    }

    async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> anyhow::Result<T> {
        self.answer(request).await?.json().await.context("the server does not answer as Stratigraph does")
    }

    async fn answer(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let server = self.server.origin().ascii_serialization();
        let response = request.send().await.map_err(|error| {
            let is_connect = error.is_connect();
            let error = anyhow!(error.without_url());
            let advice = if error.root_cause().to_string().contains("certificate") {
                format!("cannot trust {server}; for a private CA pass --ca-file, and for a self-signed certificate --insecure")
            } else if is_connect {
                format!("cannot reach {server}; is `stratigraph serve` running?")
            } else {
                format!("{server} hung up; the body may be past its --max-body, or the token wrong")
            };
            error.context(advice)
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let refusal = response.json().await.ok().as_ref().and_then(Refusal::within);
        Err(refusal.with_context(|| format!("{server} answered {status}, and not as Stratigraph does"))?.into())
    }
}

fn server_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "expected a URL such as http://127.0.0.1:8080".to_owned())
}

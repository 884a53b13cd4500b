//! Talks to a server.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use reqwest::{Method, RequestBuilder, Response, Url};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use stratigraph_net::{Trust, client_for};

use super::api::{self, Operation};
use super::refusal::Refusal;
use super::{print, print_json, render};
use crate::http::UNLINKED_HEADER;

/// The names and values in a URL's query.
pub type Query<'a> = &'a [(&'a str, String)];

/// The options of every command that is a client.
#[derive(Clone, clap::Args)]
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

/// The value of an operation's one field.
pub struct Reply<T> {
    pub value: T,
    /// As the server sent it, for `--json`.
    pub json: Value,
}

impl Client {
    pub async fn post(&self, route: &str, body: &Value) -> anyhow::Result<Value> {
        self.send(self.request(Method::POST, route)?.json(body)).await
    }

    /// Runs an operation, and prints its reply: as JSON, or as `describe` words it.
    pub async fn show<T: DeserializeOwned>(
        &self,
        operation: Operation<T>,
        variables: Value,
        describe: impl FnOnce(T) -> String,
    ) -> anyhow::Result<()> {
        self.print(self.ask(operation, variables).await?, describe)
    }

    /// As [`Self::fetch`], for a command that ends if this fails.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        operation: Operation<T>,
        variables: Value,
    ) -> anyhow::Result<Reply<T>> {
        self.fetch(operation, variables).await.inspect_err(|error| self.show_failure(error))
    }

    /// Runs an operation, and prints nothing.
    pub async fn fetch<T: DeserializeOwned>(
        &self,
        operation: Operation<T>,
        variables: Value,
    ) -> anyhow::Result<Reply<T>> {
        let request = json!({"query": api::DOCUMENT, "operationName": operation.name, "variables": variables});
        let mut response = self.post("/graphql", &request).await?;
        if let Some(refusal) = Refusal::within(&response) {
            return Err(refusal.into());
        }
        let only_field = response.get_mut("data").and_then(|data| data.as_object_mut()?.values_mut().next());
        let json = only_field.map(Value::take).unwrap_or_default();
        let value = T::deserialize(&json).context("the server's answer is not as this version expects")?;
        Ok(Reply { value, json })
    }

    pub fn print<T>(&self, reply: Reply<T>, describe: impl FnOnce(T) -> String) -> anyhow::Result<()> {
        if self.json { print_json(&format!("{:#}", reply.json)) } else { print(&describe(reply.value)) }
    }

    /// With `--json`, also prints a failure as the REST routes write it.
    pub fn show_failure(&self, error: &anyhow::Error) {
        if self.json {
            let (code, message) = match error.downcast_ref::<Refusal>() {
                Some(refusal) => (refusal.code.as_str(), refusal.message.clone()),
                None => ("CLIENT", format!("{error:#}")),
            };
            print_json(&json!({"error": {"code": code, "message": message}}).to_string()).ok();
        }
    }

    pub async fn download(&self, route: &str, query: Query<'_>) -> anyhow::Result<String> {
        Ok(self.start_download(route, query).await?.text().await?)
    }

    /// Says on standard error why a table may lack rows.
    pub async fn start_download(&self, route: &str, query: Query<'_>) -> anyhow::Result<Response> {
        let response = self.answer(self.request(Method::GET, route)?.query(query)).await?;
        for header in response.headers().get_all(UNLINKED_HEADER) {
            if let Some((link, count)) = header.to_str()?.split_once('=')
                && let Some((kind, relation)) = link.split_once('.')
            {
                eprintln!("{}", render::unlinked(kind, relation, count.parse()?));
            }
        }
        Ok(response)
    }

    /// Writes a download to a file or to standard output as it arrives. A reader that has seen enough is no error.
    pub async fn save(&self, route: &str, query: Query<'_>, file: Option<&Path>) -> anyhow::Result<()> {
        let mut response = self.start_download(route, query).await?;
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

    pub(super) fn request(&self, method: Method, route: &str) -> anyhow::Result<RequestBuilder> {
        // People paste the address of the GraphQL endpoint, as other clients want that.
        let base = self.server.as_str().trim_end_matches('/').trim_end_matches("/graphql");
        let url = format!("{base}{route}");
        let trust = Trust { ca_file: self.ca_file.clone(), is_insecure: self.insecure };
        let request = trust.apply(client_for(&self.server)).context("--ca-file")?.build()?.request(method, url);
        Ok(match &self.token {
            Some(token) => request.bearer_auth(token.trim()),
            None => request,
        })
    }

    pub(super) async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> anyhow::Result<T> {
        self.answer(request).await?.json().await.context("the server does not answer as Stratigraph does")
    }

    async fn answer(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let server = self.server.origin().ascii_serialization();
        let response = request.send().await.map_err(|error| with_advice(error, &server))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let refusal = response.json().await.ok().as_ref().and_then(Refusal::within);
        Err(refusal.with_context(|| format!("{server} answered {status}, and not as Stratigraph does"))?.into())
    }
}

/// Says what most likely kept a request from being answered.
fn with_advice(error: reqwest::Error, server: &str) -> anyhow::Error {
    let is_unreachable = error.is_connect();
    let error = anyhow!(error.without_url());
    let advice = if error.root_cause().to_string().contains("certificate") {
        format!("cannot trust {server}; for a private CA pass --ca-file, and for a self-signed certificate --insecure")
    } else if is_unreachable {
        format!("cannot reach {server}; is `stratigraph serve` running?")
    } else {
        format!("{server} hung up; the body may be past its --max-body, or the token wrong")
    };
    error.context(advice)
}

fn server_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "expected a URL such as http://127.0.0.1:8080".to_owned())
}

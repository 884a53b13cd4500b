//! Gets a token before the first request, and a new one when the API rejects it.

use std::collections::BTreeMap;

use reqwest::header::{AUTHORIZATION, HeaderName};
use reqwest::{RequestBuilder, Url};
use stratigraph_model::{Code, Error, Result};
use stratigraph_sources::expression::scalar_text;
use stratigraph_text::decode;
use tokio::sync::Mutex;

use super::Meter;
use super::client::read_body;
use super::oauth::{Hide, OAuth};
use super::settings::Path;
use super::transport::{Transport, refusal};
use crate::local::{Environment, Program};
use crate::template::Values;

pub struct Login {
    way: Way,
    /// Without one, the token goes as a bearer token.
    header: Option<HeaderName>,
    /// A failure stays too, as many tries with a wrong password would lock the account.
    token: Mutex<Option<Result<String>>>,
}

pub enum Way {
    OAuth(OAuth),
    Session(Session),
    Command { program: Program, values: Values, environment: Environment },
}

pub struct Session {
    pub url: Url,
    /// The header `Authorization`, if the login is by Basic authentication.
    pub basic: Option<String>,
    pub fields: BTreeMap<String, String>,
    /// Where it is in the reply.
    pub token: Option<Box<Path>>,
}

impl Login {
    pub fn new(way: Way, header: Option<HeaderName>) -> Self {
        Self { way, header, token: Mutex::default() }
    }

    /// The token in use, unless that is the one that was `rejected`.
    pub async fn token(
        &self,
        transport: &Transport,
        hide: Hide<'_>,
        rejected: Option<&str>,
        meter: &dyn Meter,
    ) -> Result<String> {
        let mut current = self.token.lock().await;
        match &*current {
            Some(Ok(token)) if Some(token.as_str()) != rejected => return Ok(token.clone()),
            Some(Err(error)) if error.code == Code::Unauthenticated => return Err(error.clone()),
            _ => {}
        }
        let token = match &self.way {
            Way::OAuth(oauth) => oauth.new_token(transport, hide, meter).await,
            Way::Session(session) => session.new_token(transport, meter).await.map_err(|error| error.at("the login")),
            Way::Command { program, values, environment } => printed_token(program, values, environment).await,
        };
        current.insert(token).clone()
    }

    /// `None` while a new one is being fetched.
    pub fn current_token(&self) -> Option<String> {
        self.token.try_lock().ok()?.clone()?.ok()
    }

    pub fn sign(&self, request: RequestBuilder, token: &str) -> RequestBuilder {
        match &self.header {
            Some(header) => request.header(header, token),
            None => request.bearer_auth(token),
        }
    }
}

impl Session {
    async fn new_token(&self, transport: &Transport, meter: &dyn Meter) -> Result<String> {
        let request = || {
            let request = transport.http.post(self.url.clone());
            let request = self.basic.iter().fold(request, |request, basic| request.header(AUTHORIZATION, basic));
            if self.fields.is_empty() { request } else { request.json(&self.fields) }
        };
        let reply = transport.send(request, meter).await?;
        if !reply.status.is_success() {
            return Err(refusal(reply.status));
        }
        // The parser's own message might quote the token.
        let body = read_body(&reply.body).map_err(|_| Error::invalid("its reply is not JSON"))?;
        let token = self.token.as_ref().map_or(Ok(body.clone()), |path| path.of(&body))?;
        scalar_text(&token).ok().flatten().ok_or_else(|| Error::invalid("its reply has no token; say where that is"))
    }
}

async fn printed_token(program: &Program, values: &Values, environment: &Environment) -> Result<String> {
    let invocation = program.invocation(values, environment, None)?;
    let output = program.output(&invocation, &values.folder, environment).await;
    let output = output.map_err(|error| Error::new(Code::Unauthenticated, error))?;
    Ok(decode(&output.bytes)?.trim().to_owned())
}

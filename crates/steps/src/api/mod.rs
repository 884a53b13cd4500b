//! Calls a REST API: logs in, tries again, and follows pages.

mod auth;
mod client;
mod list;
mod login;
mod oauth;
mod request;
pub mod settings;
mod transport;
mod urls;

use std::sync::Arc;

use jmespath::Rcvar;
use reqwest::StatusCode;
use serde_json::Value;
use stratigraph_model::{Error, Result};

use self::client::Client;
pub(super) use self::list::{Expectation, Keys};
pub(super) use self::request::Call;
use self::request::{Reply, Request};
use self::settings::{Paging, Path, Settings};
use self::transport::refusal;
use super::StepError;
use super::memo::Memo;

/// A REST API. Clones share its limits on concurrency and rate.
#[derive(Clone)]
pub struct Api {
    client: Arc<Client>,
    items: Option<Path>,
    paging: Paging,
    /// For an endpoint that several steps call.
    replies: Option<Arc<Replies>>,
}

pub type Replies = Memo<Asked, Result<Reply>>;

#[derive(PartialEq, Eq, Hash)]
pub struct Asked {
    url: reqwest::Url,
    body: Option<Value>,
    /// An API that keeps the cursor itself gives each page for the same request.
    page: usize,
}

/// Hears of the requests that are made for a step.
pub trait Meter: Sync {
    fn count_request(&self);
    /// The credential was rejected.
    fn stop(&self, cause: &str);
}

/// For the requests that no step makes.
pub struct Unmetered;

impl Meter for Unmetered {
    fn count_request(&self) {}

    fn stop(&self, _: &str) {}
}

impl Api {
    /// Takes the settings that stand under `api` in an integration's file; see `docs/reference/integrations.md`.
    pub fn new(settings: Value) -> Result<Self, StepError> {
        Ok(Self::of(&serde_path_to_error::deserialize(settings)?)?)
    }

    pub(super) fn of(settings: &Settings) -> Result<Self> {
        let client = Arc::new(Client::new(settings)?);
        let api = Self { client, items: None, paging: Paging::default(), replies: None };
        api.with(settings.items.as_ref(), settings.paging.as_ref())
    }

    /// The same API, for an endpoint whose replies differ from the others.
    pub(super) fn with(&self, items: Option<&Path>, paging: Option<&Paging>) -> Result<Self> {
        let paging = paging.unwrap_or(&self.paging).clone();
        paging.check()?;
        let items = items.or(self.items.as_ref()).cloned();
        Ok(Self { client: Arc::clone(&self.client), items, paging, replies: None })
    }

    /// Takes its replies from these, and leaves them there.
    pub(super) fn sharing(self, replies: Option<Arc<Replies>>) -> Self {
        Self { replies, ..self }
    }

    /// A status that is no success is an error, unless it `is_expected`.
    async fn fetch(
        &self,
        request: &Request,
        page: usize,
        meter: &dyn Meter,
        is_expected: impl Fn(StatusCode) -> bool,
    ) -> Result<Reply> {
        let fetch = self.client.fetch(request, meter, &is_expected);
        let Some(replies) = &self.replies else { return fetch.await };
        let reply = replies.get(Asked { url: request.url.clone(), body: request.body.clone(), page }, fetch).await?;
        // The step that asked first may have expected more than this one does.
        if !reply.status.is_success() && !is_expected(reply.status) {
            return Err(self.client.fault(request, refusal(reply.status)));
        }
        Ok(reply)
    }

    /// Fetches one document. What it lacks would be removed, so it must not say that it is only a part.
    pub(super) async fn get(&self, call: &Call, meter: &dyn Meter) -> Result<Rcvar> {
        let request = self.client.request(call)?;
        let reply = self.fetch(&request, 0, meter, |_| false).await?;
        let is_part =
            matches!(reply.status, StatusCode::ACCEPTED | StatusCode::NO_CONTENT | StatusCode::PARTIAL_CONTENT);
        let fault = match reply.first_error().filter(|_| request.body.is_some()) {
            Some(message) => format!("the reply has the error {message}"),
            None if is_part => format!("the API answered {}", reply.status),
            None => return Ok(reply.body),
        };
        Err(self.client.fault(&request, Error::invalid(fault)))
    }
}

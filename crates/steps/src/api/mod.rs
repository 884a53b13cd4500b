//! Calls a REST API: logs in, tries again, and follows pages.

mod auth;
mod client;
mod list;
mod oauth;
mod request;
pub mod settings;
mod transport;
mod urls;

use std::sync::Arc;

use reqwest::StatusCode;
use serde_json::Value;
use stratigraph_model::{Error, Result};
use stratigraph_sources::expression::plain;

use self::client::Client;
pub(super) use self::list::{Expectation, Keys};
pub(super) use self::request::Call;
use self::settings::{Paging, Path, Settings};
use super::StepError;

/// A REST API. Clones share its limits on concurrency and rate.
#[derive(Clone)]
pub struct Api {
    client: Arc<Client>,
    items: Option<Path>,
    paging: Paging,
}

/// Hears of the requests that are made for a step.
pub trait Meter: Sync {
    fn count_request(&self);
    /// The credential was rejected.
    fn stop(&self, cause: &str);
}

impl Api {
    /// Takes the settings that stand under `api` in an integration's file; see `docs/integrations.md`.
    pub fn new(settings: Value) -> Result<Self, StepError> {
        Ok(Self::of(&serde_path_to_error::deserialize(settings)?)?)
    }

    pub(super) fn of(settings: &Settings) -> Result<Self> {
        let api = Self { client: Arc::new(Client::new(settings)?), items: None, paging: Paging::default() };
        api.with(settings.items.as_ref(), settings.paging.as_ref())
    }

    /// The same API, for an endpoint whose replies differ from the others.
    pub(super) fn with(&self, items: Option<&Path>, paging: Option<&Paging>) -> Result<Self> {
        let paging = paging.unwrap_or(&self.paging).clone();
        paging.check()?;
        Ok(Self { client: Arc::clone(&self.client), items: items.or(self.items.as_ref()).cloned(), paging })
    }

    /// Fetches one document. What it lacks would be removed, so it must not say that it is only a part.
    pub(super) async fn get(&self, call: &Call, meter: &dyn Meter) -> Result<Value> {
        let request = self.client.request(call)?;
        let reply = self.client.fetch(&request, meter, |_| false).await?;
        let is_part =
            matches!(reply.status, StatusCode::ACCEPTED | StatusCode::NO_CONTENT | StatusCode::PARTIAL_CONTENT);
        let fault = match reply.first_error().filter(|_| request.body.is_some()) {
            Some(message) => format!("the reply has the error {message}"),
            None if is_part => format!("the API answered {}", reply.status),
            None => return plain(&reply.body),
        };
        Err(self.client.fault(&request, Error::invalid(fault)))
    }
}

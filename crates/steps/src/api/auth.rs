//! Credentials: puts them on requests, and keeps them out of messages.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use stratigraph_model::{Error, Result, quoted};
use tokio::sync::Mutex;

use super::oauth::OAuth;
use super::settings::{Auth, Settings, Template};
use super::urls::{web_url, with_param};

/// Hiding a shorter text would garble messages, and such a secret is none.
const SHORTEST_SECRET: usize = 4;

#[derive(Default)]
pub struct Credentials {
    pub headers: HeaderMap,
    query: Option<(String, String)>,
    pub oauth: Option<OAuth>,
    secrets: Vec<String>,
}

impl Credentials {
    pub fn new(settings: &Settings) -> Result<Self> {
        let mut all = Self::default();
        for (name, template) in &settings.headers {
            let (value, from_environment) = template.fill()?;
            all.secrets.extend(from_environment);
            all.add_header(name, &value)?;
        }
        match &settings.auth {
            None => {}
            Some(Auth::Bearer(token)) => {
                let token = all.secret(token)?;
                all.add_header(AUTHORIZATION.as_str(), &format!("Bearer {token}"))?;
            }
            Some(Auth::Basic { username, password }) => {
                let pair = BASE64_STANDARD.encode(format!("{}:{}", username.fill()?.0, all.secret(password)?));
                all.add_header(AUTHORIZATION.as_str(), &format!("Basic {pair}"))?;
                all.secrets.push(pair);
            }
            Some(Auth::Header { name, value }) => {
                let value = all.secret(value)?;
                all.add_header(name, &value)?;
            }
            Some(Auth::Query { name, value }) => all.query = Some((name.clone(), all.secret(value)?)),
            Some(Auth::Oauth2 { token_url, client_id, client_secret, scope, client_auth, params }) => {
                let mut parameters = BTreeMap::from_iter(scope.clone().map(|scope| ("scope".to_owned(), scope)));
                for (name, template) in params {
                    let (value, from_environment) = template.fill()?;
                    all.secrets.extend(from_environment);
                    parameters.insert(name.clone(), value);
                }
                all.oauth = Some(OAuth {
                    url: web_url(token_url).map_err(|error| error.at("tokenUrl"))?,
                    client_id: client_id.fill()?.0,
                    client_secret: all.secret(client_secret)?,
                    client_auth: *client_auth,
                    parameters,
                    token: Mutex::default(),
                });
            }
        }
        Ok(all)
    }

    /// The URL to request.
    pub fn sign(&self, url: &Url) -> Url {
        self.query.as_ref().map_or_else(|| url.clone(), |(name, key)| with_param(url, name, Some(key)))
    }

    /// The URL for a message. A next link may carry a credential under any name.
    pub fn show(&self, url: &Url) -> String {
        let mut url = self.query.as_ref().map_or_else(|| url.clone(), |(name, _)| with_param(url, name, None));
        let secrets = self.known_secrets();
        for (name, value) in url.clone().query_pairs() {
            if name == "access_token" || secrets.iter().any(|secret| value.contains(secret)) {
                url = with_param(&url, &name, Some("***"));
            }
        }
        self.hide(url.as_str())
    }

    /// An API's own words for a message. It may repeat what it was sent.
    pub fn hide(&self, text: &str) -> String {
        self.known_secrets().iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }

    fn known_secrets(&self) -> Vec<String> {
        let token = self.oauth.as_ref().and_then(|oauth| oauth.token.try_lock().ok()?.clone());
        self.secrets.iter().cloned().chain(token).filter(|secret| secret.len() >= SHORTEST_SECRET).collect()
    }

    fn secret(&mut self, template: &Template) -> Result<String> {
        let (text, from_environment) = template.fill()?;
        self.secrets.extend(from_environment.into_iter().chain([text.clone()]));
        Ok(text)
    }

    fn add_header(&mut self, name: &str, value: &str) -> Result<()> {
        let fault = |text: &str| Error::invalid(format_args!("the header {} {text}", quoted(name)));
        let mut value =
            HeaderValue::from_str(value).map_err(|_| fault("has a line break or another control character"))?;
        value.set_sensitive(true);
        self.headers.insert(HeaderName::try_from(name).map_err(|_| fault("has no valid name"))?, value);
        Ok(())
    }
}

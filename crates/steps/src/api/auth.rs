//! Credentials: puts them on requests, and keeps them out of messages.

use std::collections::BTreeMap;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use stratigraph_model::{Error, Result, quoted};
use tokio::sync::Mutex;

use super::oauth::OAuth;
use super::settings::{Auth, Settings};
use super::urls::{web_url, with_param};
use crate::template::{Filled, Template, hide};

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
        let folder = &settings.folder;
        for (name, template) in &settings.headers {
            let value = all.fill(template, folder)?;
            all.add_header(name, &value)?;
        }
        match &settings.auth {
            None => {}
            Some(Auth::Bearer(token)) => {
                let token = all.secret(token, folder)?;
                all.add_header(AUTHORIZATION.as_str(), &format!("Bearer {token}"))?;
            }
            Some(Auth::Basic { username, password }) => {
                let pair = BASE64_STANDARD.encode(format!(
                    "{}:{}",
                    username.fill(folder)?.text,
                    all.secret(password, folder)?
                ));
                all.add_header(AUTHORIZATION.as_str(), &format!("Basic {pair}"))?;
                all.secrets.push(pair);
            }
            Some(Auth::Header { name, value }) => {
                let value = all.secret(value, folder)?;
                all.add_header(name, &value)?;
            }
            Some(Auth::Query { name, value }) => all.query = Some((name.clone(), all.secret(value, folder)?)),
            Some(Auth::Oauth2 { token_url, client_id, client_secret, scope, client_auth, params }) => {
                let mut parameters = BTreeMap::from_iter(scope.clone().map(|scope| ("scope".to_owned(), scope)));
                for (name, template) in params {
                    parameters.insert(name.clone(), all.fill(template, folder)?);
                }
                all.oauth = Some(OAuth {
                    url: web_url(token_url, folder).map_err(|error| error.at("tokenUrl"))?,
                    client_id: client_id.fill(folder)?.text,
                    client_secret: all.secret(client_secret, folder)?,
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
            if name == "access_token" || hide(&value, &secrets) != value {
                url = with_param(&url, &name, Some("***"));
            }
        }
        self.hide(url.as_str())
    }

    /// An API's own words for a message. It may repeat what it was sent.
    pub fn hide(&self, text: &str) -> String {
        hide(text, &self.known_secrets())
    }

    fn known_secrets(&self) -> Vec<String> {
        let token = self.oauth.as_ref().and_then(|oauth| oauth.token.try_lock().ok()?.clone());
        self.secrets.iter().cloned().chain(token).collect()
    }

    /// For a text of which only the values from outside are secrets.
    fn fill(&mut self, template: &Template, folder: &Path) -> Result<String> {
        let Filled { text, values } = template.fill(folder)?;
        self.secrets.extend(values);
        Ok(text)
    }

    fn secret(&mut self, template: &Template, folder: &Path) -> Result<String> {
        let text = self.fill(template, folder)?;
        self.secrets.push(text.clone());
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

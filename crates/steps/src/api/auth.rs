//! Credentials: puts them on requests, and keeps them out of messages.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use stratigraph_model::{Error, Result, quoted};

use super::login::{Login, Session, Way};
use super::oauth::OAuth;
use super::settings::{Auth, Settings};
use super::urls::{under, web_url, with_param};
use crate::local::Program;
use crate::template::{Filled, Template, Values, hide};

#[derive(Default)]
pub struct Credentials {
    pub headers: HeaderMap,
    query: Option<(String, String)>,
    pub login: Option<Login>,
    secrets: Vec<String>,
}

impl Credentials {
    pub fn new(settings: &Settings, base: &Url) -> Result<Self> {
        let mut all = Self::default();
        let values = &settings.values;
        for (name, template) in settings.headers.iter().filter(|(_, template)| template.is_given(values)) {
            let value = all.fill(template, values)?;
            all.add_header(name, &value)?;
        }
        match &settings.auth {
            None => {}
            Some(Auth::Bearer(token)) => {
                let token = all.secret(token, values)?;
                all.add_header(AUTHORIZATION.as_str(), &format!("Bearer {token}"))?;
            }
            Some(Auth::Basic { username, password }) => {
                let basic = all.basic(username, password, values)?;
                all.add_header(AUTHORIZATION.as_str(), &basic)?;
            }
            Some(Auth::Header { name, value }) => {
                let value = all.secret(value, values)?;
                all.add_header(name, &value)?;
            }
            Some(Auth::Query { name, value }) => all.query = Some((name.clone(), all.secret(value, values)?)),
            Some(Auth::Oauth2 { token_url, client_id, client_secret, scope, client_auth, params }) => {
                let mut parameters = BTreeMap::from_iter(scope.clone().map(|scope| ("scope".to_owned(), scope)));
                for (name, template) in params {
                    parameters.insert(name.clone(), all.fill(template, values)?);
                }
                let oauth = OAuth {
                    url: web_url(token_url, values).map_err(|error| error.at("tokenUrl"))?,
                    client_id: client_id.fill(values)?.text,
                    client_secret: all.secret(client_secret, values)?,
                    client_auth: *client_auth,
                    parameters,
                };
                all.login = Some(Login::new(Way::OAuth(oauth), None));
            }
            Some(Auth::Session { post, username, password, body, token, header }) => {
                let basic = username.as_ref().zip(password.as_ref());
                let basic = basic.map(|(username, password)| all.basic(username, password, values)).transpose()?;
                let mut fields = BTreeMap::new();
                for (name, template) in body {
                    fields.insert(name.clone(), all.fill(template, values)?);
                }
                let session = Session { url: under(base, post)?, basic, fields, token: token.clone() };
                let header = header.as_deref().map(header_name).transpose()?;
                all.login = Some(Login::new(Way::Session(session), header));
            }
            Some(Auth::Command(run)) => {
                let program = Program::new(run.clone(), None, None)?;
                let way = Way::Command { program, values: values.clone(), environment: settings.environment.clone() };
                all.login = Some(Login::new(way, None));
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
        let token = self.login.as_ref().and_then(Login::current_token);
        self.secrets.iter().cloned().chain(token).collect()
    }

    /// For a text of which only the values from outside are secrets.
    fn fill(&mut self, template: &Template, values: &Values) -> Result<String> {
        let Filled { text, secrets } = template.fill(values)?;
        self.secrets.extend(secrets);
        Ok(text)
    }

    fn secret(&mut self, template: &Template, values: &Values) -> Result<String> {
        let text = self.fill(template, values)?;
        self.secrets.push(text.clone());
        Ok(text)
    }

    /// The value of the header `Authorization`.
    fn basic(&mut self, username: &Template, password: &Template, values: &Values) -> Result<String> {
        let pair = format!("{}:{}", username.fill(values)?.text, self.secret(password, values)?);
        Ok(format!("Basic {}", self.secrets.push_mut(BASE64_STANDARD.encode(pair))))
    }

    fn add_header(&mut self, name: &str, value: &str) -> Result<()> {
        let fault = |_| format!("the header {} has a line break or another control character", quoted(name));
        let mut value = HeaderValue::from_str(value).map_err(fault).map_err(Error::invalid)?;
        value.set_sensitive(true);
        self.headers.insert(header_name(name)?, value);
        Ok(())
    }
}

fn header_name(name: &str) -> Result<HeaderName> {
    HeaderName::try_from(name)
        .map_err(|_| Error::invalid(format_args!("the header {} has no valid name", quoted(name))))
}

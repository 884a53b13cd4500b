//! Makes one request of an API: with its credentials, and through its redirects.

use std::marker::PhantomData;

use jmespath::{Rcvar, Variable};
use reqwest::header::{ACCEPT, LOCATION};
use reqwest::{StatusCode, Url};
use stratigraph_model::{Code, Error, Result};
use stratigraph_sources::mend::mend_json;
use stratigraph_text::{decode, read_json};

use super::Meter;
use super::auth::Credentials;
use super::request::{Call, Reply, Request, method};
use super::settings::Settings;
use super::transport::{RawReply, Transport, refusal};
use super::urls::{under, web_url};

const MAX_REDIRECTS: usize = 5;

pub struct Client {
    transport: Transport,
    base: Url,
    is_behind_proxy: bool,
    credentials: Credentials,
}

impl Client {
    pub fn new(settings: &Settings) -> Result<Self> {
        let base = web_url(&settings.base_url, &settings.values).map_err(|error| error.at("baseUrl"))?;
        Ok(Self {
            transport: Transport::new(settings, &base)?,
            credentials: Credentials::new(settings, &base)?,
            base,
            is_behind_proxy: settings.behind_proxy,
        })
    }

    pub fn request(&self, Call { path, body }: &Call) -> Result<Request> {
        Ok(Request { url: under(&self.base, path)?, body: body.clone() })
    }

    /// Moves a link to the origin of `baseUrl`, if the API is said to be behind a proxy.
    pub fn behind_proxy(&self, link: Url) -> Url {
        if !self.is_behind_proxy {
            return link;
        }
        let mut url = self.base.clone();
        url.set_path(link.path());
        url.set_query(link.query());
        url
    }

    /// Names the request that `error` is about.
    pub fn fault(&self, request: &Request, error: Error) -> Error {
        const MAX_LETTERS: usize = 600;
        let message: String = self.without_secrets(&error.to_string()).chars().take(MAX_LETTERS).collect();
        let error = Error::new(error.code, message);
        error.at(format_args!("{} {}", method(request.body.as_ref()), self.credentials.show(&request.url)))
    }

    pub fn without_secrets(&self, text: &str) -> String {
        self.credentials.hide(text)
    }

    /// A status that is no success is an error, unless it `is_expected`.
    pub async fn fetch(
        &self,
        request: &Request,
        meter: &dyn Meter,
        is_expected: impl Fn(StatusCode) -> bool,
    ) -> Result<Reply> {
        let result = self.follow(request.clone(), meter, is_expected).await.map_err(|error| self.fault(request, error));
        result.inspect_err(|error| _ = (error.code == Code::Unauthenticated).then(|| meter.stop(&error.to_string())))
    }

    async fn follow(
        &self,
        mut request: Request,
        meter: &dyn Meter,
        is_expected: impl Fn(StatusCode) -> bool,
    ) -> Result<Reply> {
        for _ in 0..=MAX_REDIRECTS {
            // Asking without the credential would be worse than failing: the answer may be a shorter list.
            if request.url.origin() != self.base.origin() {
                return Err(Error::invalid(format_args!(
                    "it leads to {}, which is not the origin of baseUrl. If a link to a next page names the API's \
                     address behind a proxy, set behindProxy",
                    request.url.origin().ascii_serialization()
                )));
            }
            let RawReply { status, headers, body } = self.send_logged_in(&request, meter).await?;
            let body = match headers.get(LOCATION).and_then(|to| request.url.join(to.to_str().ok()?).ok()) {
                Some(target) if status.is_redirection() => {
                    request.url = target;
                    continue;
                }
                _ if status == StatusCode::NO_CONTENT || is_expected(status) => Rcvar::new(Variable::Null),
                _ if !status.is_success() => return Err(refusal(status)),
                _ => read_body(&body).map_err(|error| error.at("the reply is not JSON"))?,
            };
            return Ok(Reply { url: request.url, status, headers, body });
        }
        Err(Error::invalid(format_args!("it redirects more than {MAX_REDIRECTS} times")))
    }

    async fn send_logged_in(&self, Request { url, body }: &Request, meter: &dyn Meter) -> Result<RawReply> {
        let request = || {
            let request = self.transport.http.request(method(body.as_ref()), self.credentials.sign(url));
            let request = body.iter().fold(request, |request, body| request.json(body));
            request.header(ACCEPT, "application/json").headers(self.credentials.headers.clone())
        };
        let Some(login) = &self.credentials.login else { return self.transport.send(request, meter).await };
        let hide = |text: &str| self.without_secrets(text);
        let token = login.token(&self.transport, &hide, None, meter).await?;
        let reply = self.transport.send(|| login.sign(request(), &token), meter).await?;
        if reply.status != StatusCode::UNAUTHORIZED {
            return Ok(reply);
        }
        let token = login.token(&self.transport, &hide, Some(&token), meter).await?;
        self.transport.send(|| login.sign(request(), &token), meter).await
    }
}

pub fn read_body(bytes: &[u8]) -> Result<Rcvar> {
    read_json(&mend_json(&decode(bytes)?), PhantomData)
}

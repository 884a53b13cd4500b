//! One request, tried until it succeeds or cannot.

use std::error::Error as _;
use std::marker::PhantomData;
use std::num::NonZeroU16;
use std::time::{Duration, SystemTime};

use jmespath::Rcvar;
use reqwest::header::{ACCEPT, HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{RequestBuilder, StatusCode, Url};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep, sleep_until};

use super::Meter;
use super::auth::{Credentials, OAuth, TokenReply, web_url};
use super::settings::Settings;
use crate::model::{Code, Error, Result, quoted};
use crate::sources::text::{decode, read_json};

const MAX_REPLY_BYTES: usize = 256 << 20;
const MAX_REDIRECTS: usize = 5;
/// Being told to slow down is no fault, so it has an allowance of its own.
const MAX_SLOWDOWNS: u32 = 20;
const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(900);

pub struct Client {
    http: reqwest::Client,
    base: Url,
    credentials: Credentials,
    retries: u32,
    slots: Semaphore,
    /// The least time between two requests.
    spacing: Duration,
    /// No request starts before this.
    next_start: Mutex<Instant>,
}

pub struct Reply {
    /// After redirects.
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Rcvar,
}

struct RawReply {
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Client {
    pub fn new(settings: &Settings) -> Result<Self> {
        let base = web_url(&settings.base_url).map_err(|error| error.at("baseUrl"))?;
        let spacing = match settings.requests_per_second {
            Some(rate) if rate >= 0.001 => Duration::from_secs_f64(1.0 / rate),
            Some(_) => return Err(Error::invalid("requestsPerSecond: it must be at least 0.001")),
            None => Duration::ZERO,
        };
        let http = crate::net::client_for(&base)
            .redirect(reqwest::redirect::Policy::none())
            .timeout(Duration::from_secs(settings.timeout_seconds.map_or(60, NonZeroU16::get).into()));
        Ok(Self {
            http: http.build().map_err(Error::invalid)?,
            base,
            credentials: Credentials::new(settings)?,
            retries: settings.retries.unwrap_or(4).into(),
            slots: Semaphore::new(settings.concurrency.map_or(8, NonZeroU16::get).into()),
            spacing,
            next_start: Mutex::new(Instant::now()),
        })
    }

    pub fn url(&self, path: &str) -> Result<Url> {
        let url = Url::parse(&format!("{}{path}", self.base.as_str().trim_end_matches('/'))).ok();
        url.filter(|_| path.starts_with('/'))
            .ok_or_else(|| Error::invalid(format_args!("the path {} does not start with /", quoted(path))))
    }

    /// Names the request that `error` is about.
    pub fn fault(&self, url: &Url, error: Error) -> Error {
        error.at(format_args!("GET {}", self.credentials.show(url)))
    }

    pub async fn fetch(&self, url: &Url, meter: &dyn Meter) -> Result<Reply> {
        let result = self.follow(url.clone(), meter).await.map_err(|error| self.fault(url, error));
        result.inspect_err(|error| _ = (error.code == Code::Unauthenticated).then(|| meter.stop(&error.message)))
    }

    async fn follow(&self, mut url: Url, meter: &dyn Meter) -> Result<Reply> {
        for _ in 0..=MAX_REDIRECTS {
            // Asking without the credential would be worse than failing: the answer may be a shorter list.
            if url.origin() != self.base.origin() {
                let origin = url.origin().ascii_serialization();
                return Err(Error::invalid(format_args!("it leads to {origin}, which is not the origin of baseUrl")));
            }
            let RawReply { status, headers, body } = self.send_logged_in(&url, meter).await?;
            match headers.get(LOCATION).and_then(|to| url.join(to.to_str().ok()?).ok()) {
                Some(target) if status.is_redirection() => url = target,
                _ if !status.is_success() => return Err(refusal(status)),
                _ => {
                    let body = decode(&body).and_then(|text| read_json(&text, PhantomData));
                    return Ok(Reply { url, headers, body: body.map_err(|error| error.at("the reply is not JSON"))? });
                }
            }
        }
        Err(Error::invalid(format_args!("it redirects more than {MAX_REDIRECTS} times")))
    }

    async fn send_logged_in(&self, url: &Url, meter: &dyn Meter) -> Result<RawReply> {
        let request = || {
            let request = self.http.get(self.credentials.sign(url)).header(ACCEPT, "application/json");
            request.headers(self.credentials.headers.clone())
        };
        let Some(oauth) = &self.credentials.oauth else { return self.send(request, meter).await };
        let token = self.token(oauth, None, meter).await?;
        let reply = self.send(|| request().bearer_auth(&token), meter).await?;
        if reply.status != StatusCode::UNAUTHORIZED {
            return Ok(reply);
        }
        let token = self.token(oauth, Some(&token), meter).await?;
        self.send(|| request().bearer_auth(&token), meter).await
    }

    /// The token in use, unless that is the one that was `rejected`.
    async fn token(&self, oauth: &OAuth, rejected: Option<&str>, meter: &dyn Meter) -> Result<String> {
        let mut current = oauth.token.lock().await;
        if let Some(token) = current.as_ref().filter(|token| Some(token.as_str()) != rejected) {
            return Ok(token.clone());
        }
        let reply = self.send(|| self.http.post(oauth.url.clone()).form(&oauth.form), meter).await;
        let token = reply.and_then(|RawReply { status, body, .. }| match status.as_u16() {
            200 => {
                serde_json::from_slice::<TokenReply>(&body).map_err(|_| Error::invalid("its reply has no access_token"))
            }
            400 => Err(Error::new(Code::Unauthenticated, refusal(status))),
            _ => Err(refusal(status)),
        });
        Ok(current.insert(token.map_err(|error| error.at("tokenUrl"))?.access_token).clone())
    }

    async fn send(&self, request: impl Fn() -> RequestBuilder, meter: &dyn Meter) -> Result<RawReply> {
        let (mut faults, mut slowdowns) = (0, 0);
        loop {
            let outcome = self.send_once(request(), meter).await;
            let reply = outcome.as_ref().ok();
            let is_slowdown = reply.is_some_and(|reply| reply.status == StatusCode::TOO_MANY_REQUESTS);
            let (tries, allowed) = match &outcome {
                _ if is_slowdown => (&mut slowdowns, MAX_SLOWDOWNS),
                Ok(reply) if reply.status.is_server_error() => (&mut faults, self.retries),
                Err(error) if error.code == Code::Unavailable => (&mut faults, self.retries),
                _ => return outcome,
            };
            let wait = reply.and_then(|reply| retry_after(&reply.headers)).unwrap_or_else(|| backoff(*tries));
            *tries += 1;
            if *tries > allowed || wait > MAX_RETRY_AFTER {
                return outcome;
            }
            if is_slowdown {
                let mut next_start = self.next_start.lock().await;
                *next_start = (*next_start).max(Instant::now() + wait);
            }
            sleep(wait).await;
        }
    }

    async fn send_once(&self, request: RequestBuilder, meter: &dyn Meter) -> Result<RawReply> {
        let _slot = self.slots.acquire().await.map_err(Error::internal)?;
        self.wait_for_turn().await;
        meter.count_request();
        let mut response = request.send().await.map_err(network_fault)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(network_fault)? {
            if body.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(Error::invalid("the reply is larger than 256 MiB; ask for smaller pages"));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(RawReply { status: response.status(), headers: std::mem::take(response.headers_mut()), body })
    }

    async fn wait_for_turn(&self) {
        loop {
            let (mut next_start, now) = (self.next_start.lock().await, Instant::now());
            let due = *next_start;
            if due <= now {
                return *next_start = now + self.spacing;
            }
            drop(next_start);
            sleep_until(due).await;
        }
    }
}

/// The body is left out, as it may repeat the credential.
fn refusal(status: StatusCode) -> Error {
    match status {
        StatusCode::UNAUTHORIZED => Error::new(Code::Unauthenticated, "the API rejected the credential (401)"),
        _ => Error::invalid(format_args!("the API answered {status}")),
    }
}

fn network_fault(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    Error::new(Code::Unavailable, root.map_or_else(|| error.to_string(), ToString::to_string))
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let until_date =
        || Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(until_date)
}

fn backoff(tries: u32) -> Duration {
    FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(tries)).min(MAX_BACKOFF)
}

//! Sends a request within the API's limits on rate and concurrency, until it succeeds or cannot.

use std::error::Error as _;
use std::num::NonZeroU16;
use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{RequestBuilder, StatusCode, Url};
use stratigraph_model::{Code, Error, Result};
use stratigraph_net::{Trust, client_for};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep, sleep_until};

use super::Meter;
use super::settings::Settings;

const MAX_REPLY_BYTES: usize = 256 << 20;
/// Being told to slow down is no fault, so it has an allowance of its own.
const MAX_SLOWDOWNS: u32 = 20;
const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(900);

pub struct Transport {
    pub http: reqwest::Client,
    retries: u32,
    slots: Semaphore,
    /// The least time between two requests.
    spacing: Duration,
    /// No request starts before this.
    next_start: Mutex<Instant>,
}

pub struct RawReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Transport {
    pub fn new(settings: &Settings, base: &Url) -> Result<Self> {
        let spacing = match settings.requests_per_second {
            Some(rate) if rate >= 0.001 => Duration::from_secs_f64(1.0 / rate),
            Some(_) => return Err(Error::invalid("it must be at least 0.001").at("requestsPerSecond")),
            None => Duration::ZERO,
        };
        let ca_file = settings.ca_file.as_ref().map(|file| file.fill_if_given(&settings.values)).transpose()?.flatten();
        let ca_file = ca_file.map(|path| path.text.into());
        let trust = Trust { ca_file, is_insecure: settings.insecure };
        let http = trust
            .apply(client_for(base))
            .map_err(|error| error.at("caFile"))?
            .redirect(reqwest::redirect::Policy::none())
            .timeout(Duration::from_secs(settings.timeout_seconds.map_or(60, NonZeroU16::get).into()));
        Ok(Self {
            http: http.build().map_err(Error::invalid)?,
            retries: settings.retries.unwrap_or(4).into(),
            slots: Semaphore::new(settings.concurrency.map_or(8, NonZeroU16::get).into()),
            spacing,
            next_start: Mutex::new(Instant::now()),
        })
    }

    pub async fn send(&self, request: impl Fn() -> RequestBuilder, meter: &dyn Meter) -> Result<RawReply> {
        let mut faults = 0;
        let mut slowdowns = 0;
        loop {
            let outcome = self.send_once(request(), meter).await;
            let reply = outcome.as_ref().ok();
            let is_slowdown = reply.is_some_and(RawReply::is_slowdown);
            let (tries, allowed) = match &outcome {
                _ if is_slowdown => (&mut slowdowns, MAX_SLOWDOWNS),
                Ok(reply) if reply.status.is_server_error() => (&mut faults, self.retries),
                Err(error) if error.code == Code::Unavailable => (&mut faults, self.retries),
                _ => return outcome,
            };
            let wait = reply.and_then(|reply| reply.stated_wait()).unwrap_or_else(|| backoff(*tries));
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
            let mut next_start = self.next_start.lock().await;
            let now = Instant::now();
            let due = *next_start;
            if due <= now {
                *next_start = now + self.spacing;
                return;
            }
            // Meanwhile another request may take that turn, or a rate limit may put it off.
            drop(next_start);
            sleep_until(due).await;
        }
    }
}

impl RawReply {
    /// GitHub and others refuse with 403 when their rate limit is spent.
    fn is_slowdown(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS
            || self.status == StatusCode::FORBIDDEN && self.stated_wait().is_some()
    }

    fn stated_wait(&self) -> Option<Duration> {
        retry_after(&self.headers).or_else(|| until_reset(&self.headers))
    }
}

/// The body is left out, as it may repeat the credential.
pub fn refusal(status: StatusCode) -> Error {
    match status {
        StatusCode::UNAUTHORIZED => Error::new(Code::Unauthenticated, "the API rejected the credential (401)"),
        _ => Error::invalid(format_args!("the API answered {status}")),
    }
}

fn network_fault(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    let cause = root.map_or_else(|| error.to_string(), ToString::to_string);
    // Trying again would meet the same certificate.
    match cause.contains("certificate") {
        true => Error::invalid(format_args!(
            "{cause}. For a private CA set caFile, and for a self-signed certificate insecure"
        )),
        false => Error::new(Code::Unavailable, cause),
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let until_date =
        || Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(until_date)
}

/// The time until a rate limit that is spent starts anew. APIs give that in seconds, from now or since 1970.
fn until_reset(headers: &HeaderMap) -> Option<Duration> {
    let number = |name: &str| {
        let mut values =
            ["x-ratelimit", "x-rate-limit", "ratelimit"].iter().filter_map(|it| headers.get(format!("{it}-{name}")));
        Duration::try_from_secs_f64(values.next()?.to_str().ok()?.parse().ok()?).ok()
    };
    let reset = number("reset").filter(|_| number("remaining") == Some(Duration::ZERO))?;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let is_a_time = reset > now / 2;
    // With clocks that differ, a time may look past before it is.
    Some(if is_a_time { reset.saturating_sub(now).max(Duration::from_secs(1)) } else { reset })
}

fn backoff(tries: u32) -> Duration {
    FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(tries)).min(MAX_BACKOFF)
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use serde_json::json;

    use super::*;

    /// When each of four requests that are ready at once may start, in milliseconds of a simulated clock.
    async fn starts(requests_per_second: Option<f64>) -> Vec<u128> {
        let settings = json!({"baseUrl": "http://127.0.0.1", "requestsPerSecond": requests_per_second});
        let base = Url::parse("http://127.0.0.1").unwrap();
        let transport = Transport::new(&serde_json::from_value(settings).unwrap(), &base).unwrap();
        let beginning = Instant::now();
        let start = async || {
            transport.wait_for_turn().await;
            beginning.elapsed().as_millis()
        };
        let mut starts = join_all([start(), start(), start(), start()]).await;
        starts.sort();
        starts
    }

    #[tokio::test(start_paused = true)]
    async fn concurrent_requests_are_spaced_by_the_rate() {
        assert_eq!(starts(Some(4.0)).await, [0, 250, 500, 750]);
        assert_eq!(starts(Some(0.5)).await, [0, 2000, 4000, 6000]);
        assert_eq!(starts(None).await, [0; 4]);
    }
}

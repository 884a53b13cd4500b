//! One call, signed as the Standard Webhooks specification says.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::Utc;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::redirect::Policy;
use reqwest::{Response, StatusCode};
use ring::hmac;
use ring::rand::SystemRandom;
use stratigraph_model::{Error, Result, Webhook};
use stratigraph_net::client_for;
use url::Url;

pub const PATIENCE: Duration = Duration::from_secs(15);
const SECRET_PREFIX: &str = "whsec_";

pub struct Receiver {
    client: reqwest::Client,
    url: Url,
    key: hmac::Key,
}

pub struct Failure {
    /// What went wrong. Any details follow a colon.
    pub cause: String,
    /// The receiver wants no more calls.
    pub is_gone: bool,
    /// The receiver wants none for so long.
    pub retry_after: Option<Duration>,
}

pub fn new_secret() -> Result<String> {
    let bytes: [u8; 32] = ring::rand::generate(&SystemRandom::new()).map_err(Error::internal)?.expose();
    Ok(format!("{SECRET_PREFIX}{}", STANDARD.encode(bytes)))
}

impl Receiver {
    pub fn of(webhook: &Webhook) -> Result<Self> {
        let url = Url::parse(&webhook.order.url).map_err(Error::internal)?;
        let secret = STANDARD.decode(webhook.secret.trim_start_matches(SECRET_PREFIX)).map_err(Error::internal)?;
        let client = client_for(&url).redirect(Policy::none()).timeout(PATIENCE).build().map_err(Error::internal)?;
        Ok(Self { client, url, key: hmac::Key::new(hmac::HMAC_SHA256, &secret) })
    }

    pub async fn call(&self, id: &str, body: String) -> Result<(), Failure> {
        let timestamp = Utc::now().timestamp();
        let signature = hmac::sign(&self.key, format!("{id}.{timestamp}.{body}").as_bytes());
        let request = self
            .client
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", format!("v1,{}", STANDARD.encode(signature)));
        let cause = match request.body(body).send().await {
            Ok(response) if response.status().is_success() => return Ok(()),
            Ok(response) => return Err(refusal(&response)),
            Err(error) if error.is_timeout() => format!("no answer within {PATIENCE:?}"),
            Err(error) => format!("no connection: {}", anyhow::Error::from(error.without_url()).root_cause()),
        };
        Err(Failure { cause, is_gone: false, retry_after: None })
    }
}

fn refusal(response: &Response) -> Failure {
    let in_seconds = |text: &str| text.parse().ok().map(Duration::from_secs);
    let as_a_date = |text: &str| httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    let header = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
    Failure {
        cause: format!("HTTP {}", response.status().as_u16()),
        is_gone: response.status() == StatusCode::GONE,
        retry_after: header.and_then(|text| in_seconds(text).or_else(|| as_a_date(text))),
    }
}

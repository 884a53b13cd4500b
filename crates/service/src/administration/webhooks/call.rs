//! One call, signed as the Standard Webhooks specification says.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::Utc;
use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use ring::hmac;
use ring::rand::SystemRandom;
use stratigraph_model::{Error, Result, Webhook};
use stratigraph_net::client_for;
use url::Url;

pub const PATIENCE: Duration = Duration::from_secs(10);
const SECRET_PREFIX: &str = "whsec_";

pub struct Receiver {
    client: reqwest::Client,
    url: Url,
    key: hmac::Key,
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

    /// The error says what went wrong. Any details follow a colon.
    pub async fn call(&self, id: &str, body: String) -> Result<(), String> {
        let timestamp = Utc::now().timestamp();
        let signature = hmac::sign(&self.key, format!("{id}.{timestamp}.{body}").as_bytes());
        let request = self
            .client
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", format!("v1,{}", STANDARD.encode(signature)));
        match request.body(body).send().await {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(format!("HTTP {}", response.status().as_u16())),
            Err(error) if error.is_timeout() => Err(format!("no answer within {PATIENCE:?}")),
            Err(error) => Err(format!("no connection: {}", anyhow::Error::from(error.without_url()).root_cause())),
        }
    }
}

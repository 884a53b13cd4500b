//! Accepts the JWTs of an OpenID Connect issuer.

use std::time::Duration;

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use reqwest::Url;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::model::{Code, Error, Grants, Result, Time};
use crate::service::Caller;

/// A key that the issuer withdraws works for at most this long.
const KEY_LIFETIME: Duration = Duration::from_secs(600);
/// Made-up key IDs must not make us flood the issuer.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Issuer {
    url: Url,
    audience: String,
    /// Fetches take turns, while callers with known keys pass.
    last_fetch: Mutex<Option<Instant>>,
    known: Mutex<Option<Keys>>,
}

struct Keys {
    /// As the issuer writes it in its tokens.
    name: String,
    keys: Vec<Jwk>,
    fetched_at: Instant,
}

impl Issuer {
    pub fn new(url: Url, audience: String) -> Self {
        Self { url, audience, last_fetch: Mutex::default(), known: Mutex::default() }
    }

    /// `None` if the token is not a valid one of this issuer, for this audience.
    pub async fn caller(&self, token: &str) -> Result<Option<Caller>> {
        let Ok(header) = jsonwebtoken::decode_header(token) else { return Ok(None) };
        let id = header.kid.as_deref();
        let found = match self.key(id).await {
            Ok(Some(found)) => Some(found),
            _ => {
                self.refresh().await;
                self.key(id).await?
            }
        };
        // A published key is no secret, so it must never pass for an HMAC's.
        let Some((issuer, key)) = found.filter(|(_, key)| key.family() != AlgorithmFamily::Hmac) else {
            return Ok(None);
        };
        let mut rules = Validation::new_for_family(key.family());
        rules.set_issuer(&[issuer]);
        rules.set_audience(&[&self.audience]);
        rules.set_required_spec_claims(&["exp", "iss", "aud"]);
        rules.validate_nbf = true;
        let decoded = jsonwebtoken::decode::<Value>(token, &key, &rules)
            .inspect_err(|error| tracing::info!(%error, "refused a JWT"));
        Ok(decoded.ok().map(|decoded| self.caller_of(&decoded.claims)))
    }

    fn caller_of(&self, claims: &Value) -> Caller {
        let lists =
            [&claims["roles"], &claims["realm_access"]["roles"], &claims["resource_access"][&self.audience]["roles"]];
        let roles = lists.into_iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str);
        let mut grants = Grants::default();
        for role in roles.filter_map(|role| role.strip_prefix("stratigraph:")) {
            grants.is_admin |= role == "admin";
            grants.read.extend(role.strip_prefix("read:").map(str::to_owned));
            grants.write.extend(role.strip_prefix("write:").map(str::to_owned));
        }
        let name = ["preferred_username", "azp", "sub"].iter().find_map(|claim| claims[claim].as_str());
        let expires_at = claims["exp"].as_f64().and_then(|seconds| Time::from_timestamp(seconds as i64, 0));
        Caller { name: name.unwrap_or("oidc").to_owned(), grants, expires_at, token: None }
    }

    async fn key(&self, id: Option<&str>) -> Result<Option<(String, DecodingKey)>> {
        let known = self.known.lock().await;
        let current = known.as_ref().filter(|known| known.fetched_at.elapsed() < KEY_LIFETIME);
        let Keys { name, keys, .. } =
            current.ok_or_else(|| Error::new(Code::Unavailable, "the OIDC issuer cannot be reached"))?;
        let key = keys.iter().find(|key| id.is_none() || key.common.key_id.as_deref() == id);
        Ok(key.and_then(|key| Some((name.clone(), DecodingKey::from_jwk(key).ok()?))))
    }

    /// Ends when a fetch that began after the call has ended.
    async fn refresh(&self) {
        let (asked_at, mut last_fetch) = (Instant::now(), self.last_fetch.lock().await);
        if last_fetch.is_some_and(|last| last > asked_at) {
            return;
        }
        tokio::time::sleep_until(last_fetch.map_or(asked_at, |last| last + LEAST_PAUSE)).await;
        let (began_at, fetched) = (Instant::now(), self.fetch().await);
        *last_fetch = Some(began_at);
        match fetched {
            Ok(keys) => *self.known.lock().await = Some(keys),
            Err(error) => tracing::error!(error = format!("{error:#}"), "cannot get the OIDC issuer's keys"),
        }
    }

    async fn fetch(&self) -> anyhow::Result<Keys> {
        let client = crate::net::client_for(&self.url).timeout(PATIENCE).build()?;
        let get = async |url: &str| client.get(url).send().await?.error_for_status()?.json::<Value>().await;
        let base = self.url.as_str().trim_end_matches('/');
        let discovery = get(&format!("{base}/.well-known/openid-configuration")).await?;
        let name = discovery["issuer"].as_str().unwrap_or_default().to_owned();
        anyhow::ensure!(name.trim_end_matches('/') == base, "it calls itself {name:?}");
        let set = get(discovery["jwks_uri"].as_str().unwrap_or_default()).await?;
        let signing = set["keys"].as_array().into_iter().flatten().filter(|key| key["use"] != "enc");
        Ok(Keys {
            name,
            keys: signing.filter_map(|key| serde_json::from_value(key.clone()).ok()).collect(),
            fetched_at: Instant::now(),
        })
    }
}

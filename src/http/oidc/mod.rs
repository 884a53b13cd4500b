//! Accepts the JWTs of an OpenID Connect issuer, and signs the explorer's users in there.

mod roles;
pub(super) mod sign_in;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use reqwest::Url;
use serde_json::Value;
use stratigraph_model::{Code, Error, Result, Time};
use stratigraph_service::Caller;
use tokio::sync::Mutex;
use tokio::time::Instant;

pub use self::roles::{RoleMapping, Roles};
pub use self::sign_in::SignInSettings;

/// A key that the issuer withdraws works for at most this long.
const KEY_LIFETIME: Duration = Duration::from_secs(600);
/// Made-up key IDs must not make us flood the issuer.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(10);

pub struct IssuerSettings {
    pub url: Url,
    /// Where this server reaches it, if not at `url`.
    pub inner_url: Option<Url>,
    pub audience: String,
    /// The only claim that holds roles. By default, the usual ones do.
    pub roles_claim: Option<String>,
    pub roles: Roles,
    /// Without these, the explorer asks for a token.
    pub sign_in: Option<SignInSettings>,
}

pub struct Issuer {
    settings: IssuerSettings,
    /// Fetches take turns, while callers with known keys pass.
    last_fetch: Mutex<Option<Instant>>,
    known: Mutex<Option<Keys>>,
}

struct Keys {
    /// As the issuer writes it in its tokens.
    name: String,
    keys: Vec<Jwk>,
    /// Its discovery document.
    discovery: Arc<Value>,
    fetched_at: Instant,
}

/// The person if there is one, and otherwise the application. All users of one application have the same `azp`.
fn author_of(claims: &Value) -> Option<&str> {
    let first_of = |names: &[&str]| names.iter().find_map(|name| claims[name].as_str());
    let application = first_of(&["azp", "appid"]);
    // These are how Auth0 and Entra ID mark a token that an application got for itself. In Entra's older tokens, which
    // have `appid`, a person always has a `unique_name`.
    let is_its_own = claims["gty"] == "client-credentials"
        || claims["idtyp"] == "app"
        || claims["oid"] == claims["sub"]
        || claims["appid"].is_string() && claims["unique_name"].is_null();
    let person = first_of(&["sub"]).filter(|_| !is_its_own || application.is_none());
    first_of(&["preferred_username", "upn"]).or(person).or(application)
}

fn unreachable() -> Error {
    Error::new(Code::Unavailable, "the OIDC issuer cannot be reached")
}

/// The same URL below another base, if it is below the first.
fn rebased(url: &str, from: &Url, to: &Url) -> String {
    let [from, to] = [from, to].map(|base| base.as_str().trim_end_matches('/'));
    let path = url.strip_prefix(from).filter(|path| path.starts_with('/'));
    path.map_or(url.to_owned(), |path| format!("{to}{path}"))
}

/// The caller learns only that its token is not valid. The operator needs to know why.
fn refuse<T>(cause: impl Display) -> Result<Option<T>> {
    tracing::info!(cause = ?format!("{:.200}", cause.to_string()), "refused a JWT");
    Ok(None)
}

impl Issuer {
    pub fn new(settings: IssuerSettings) -> Self {
        Self { settings, last_fetch: Mutex::default(), known: Mutex::default() }
    }

    pub fn audience(&self) -> &str {
        &self.settings.audience
    }

    /// `None` if the token is not a valid one of this issuer, for this audience.
    pub async fn caller(&self, token: &str) -> Result<Option<Caller>> {
        let Ok(header) = jsonwebtoken::decode_header(token) else { return refuse("its header cannot be read") };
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
            return refuse(format_args!("the issuer has no public key {}", id.unwrap_or_default()));
        };
        let mut rules = Validation::new_for_family(key.family());
        rules.set_issuer(&[issuer]);
        rules.set_audience(&[&self.settings.audience]);
        rules.set_required_spec_claims(&["exp", "iss", "aud"]);
        rules.validate_nbf = true;
        match jsonwebtoken::decode::<Value>(token, &key, &rules) {
            Ok(decoded) => Ok(Some(self.caller_of(&decoded.claims))),
            Err(error) => refuse(error),
        }
    }

    fn roles_in<'a>(&self, claims: &'a Value) -> Vec<&'a str> {
        let IssuerSettings { audience, roles_claim, .. } = &self.settings;
        let holders = match roles_claim {
            // A namespaced claim is a URL, whose dots lead nowhere.
            Some(name) => {
                vec![claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |outer, key| &outer[key]))]
            }
            None => {
                vec![&claims["roles"], &claims["realm_access"]["roles"], &claims["resource_access"][audience]["roles"]]
            }
        };
        let roles_of = |holder: &'a Value| match (holder, roles_claim.as_deref()) {
            (Value::Array(roles), _) => roles.iter().filter_map(Value::as_str).collect(),
            (Value::String(scopes), Some("scope" | "scp")) => scopes.split(' ').collect(),
            (Value::String(only), Some(_)) => vec![only.as_str()],
            _ => Vec::new(),
        };
        holders.into_iter().flat_map(roles_of).collect()
    }

    fn caller_of(&self, claims: &Value) -> Caller {
        let grants = self.settings.roles.grants_of(&self.roles_in(claims));
        let expires_at = claims["exp"].as_f64().and_then(|seconds| Time::from_timestamp(seconds as i64, 0));
        Caller { name: author_of(claims).unwrap_or("oidc").to_owned(), grants, expires_at, token: None }
    }

    async fn key(&self, id: Option<&str>) -> Result<Option<(String, DecodingKey)>> {
        let known = self.known.lock().await;
        let current = known.as_ref().filter(|known| known.fetched_at.elapsed() < KEY_LIFETIME);
        let Keys { name, keys, .. } = current.ok_or_else(unreachable)?;
        let key = keys.iter().find(|key| id.is_none() || key.common.key_id.as_deref() == id);
        Ok(key.and_then(|key| Some((name.clone(), DecodingKey::from_jwk(key).ok()?))))
    }

    pub async fn discovery(&self) -> Result<Arc<Value>> {
        let current = async || {
            let known = self.known.lock().await;
            known.as_ref().filter(|it| it.fetched_at.elapsed() < KEY_LIFETIME).map(|it| Arc::clone(&it.discovery))
        };
        if current().await.is_none() {
            self.refresh().await;
        }
        current().await.ok_or_else(unreachable)
    }

    fn inner_url(&self) -> &Url {
        self.settings.inner_url.as_ref().unwrap_or(&self.settings.url)
    }

    /// Where this server reaches one of the issuer's endpoints.
    fn for_server(&self, endpoint: &str) -> String {
        rebased(endpoint, &self.settings.url, self.inner_url())
    }

    /// Where a browser does. Some issuers name their endpoints by the address under which they were asked.
    fn for_browser(&self, endpoint: &str) -> String {
        rebased(endpoint, self.inner_url(), &self.settings.url)
    }

    /// Ends when a fetch that began after the call has ended.
    async fn refresh(&self) {
        let asked_at = Instant::now();
        let mut last_fetch = self.last_fetch.lock().await;
        if last_fetch.is_some_and(|last| last > asked_at) {
            return;
        }
        tokio::time::sleep_until(last_fetch.map_or(asked_at, |last| last + LEAST_PAUSE)).await;
        let began_at = Instant::now();
        let fetched = self.fetch().await;
        *last_fetch = Some(began_at);
        match fetched {
            Ok(keys) => *self.known.lock().await = Some(keys),
            Err(error) => tracing::error!(error = format!("{error:#}"), "cannot get the OIDC issuer's keys"),
        }
    }

    async fn fetch(&self) -> anyhow::Result<Keys> {
        let inner_url = self.inner_url();
        let client = stratigraph_net::client_for(inner_url).timeout(PATIENCE).build()?;
        let get = async |url: &str| client.get(url).send().await?.error_for_status()?.json::<Value>().await;
        let [public, inner] = [&self.settings.url, inner_url].map(|url| url.as_str().trim_end_matches('/'));
        let discovery = get(&format!("{inner}/.well-known/openid-configuration")).await?;
        let name = discovery["issuer"].as_str().unwrap_or_default().to_owned();
        anyhow::ensure!(name.trim_end_matches('/') == public, "it calls itself {name:?}");
        let set = get(&self.for_server(discovery["jwks_uri"].as_str().unwrap_or_default())).await?;
        let signing = set["keys"].as_array().into_iter().flatten().filter(|key| key["use"] != "enc");
        Ok(Keys {
            name,
            keys: signing.filter_map(|key| serde_json::from_value(key.clone()).ok()).collect(),
            discovery: Arc::new(discovery),
            fetched_at: Instant::now(),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_author_is_the_person_and_else_the_application() {
        for (claims, author) in [
            (json!({"sub": "1", "azp": "portal", "preferred_username": "admin"}), "admin"),
            (json!({"sub": "auth0|1", "azp": "portal"}), "auth0|1"),
            (json!({"sub": "scanner@clients", "azp": "scanner", "gty": "client-credentials"}), "scanner"),
            (json!({"sub": "7f", "oid": "7f", "azp": "scanner"}), "scanner"),
            (json!({"sub": "7f", "appid": "scanner"}), "scanner"),
            (json!({"sub": "7f", "appid": "portal", "unique_name": "a guest"}), "7f"),
            (json!({"azp": "scanner"}), "scanner"),
        ] {
            assert_eq!(author_of(&claims), Some(author));
        }
    }
}

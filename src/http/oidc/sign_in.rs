//! The explorer's sign-in: the authorization code flow with PKCE.
//!
//! 1. The page asks `start` for the issuer's URL, keeps the state and the verifier in its tab, and goes there.
//! 2. The issuer sends it back with a code. It checks the state, and gives the code and the verifier to `finish`.
//! 3. It gets a JWT, which it sends as any other client would. When that has run out, `renew` gives it another.
//!
//! The server keeps nothing, so any of several may answer each step. The refresh token outlasts the JWTs, and so is in
//! a cookie that no script can read. That cookie goes only to these routes, and admits nobody to the API.

use std::borrow::Cow;
use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::{CACHE_CONTROL, COOKIE, ORIGIN, SET_COOKIE};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use bytes::Bytes;
use cookie::{Cookie, SameSite};
use itertools::Itertools;
use oauth2::basic::{
    BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse, BasicTokenType,
};
use oauth2::{
    AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet, EndpointSet, ExtraTokenFields,
    HttpRequest, HttpResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError,
    Scope, StandardRevocableToken, StandardTokenResponse, TokenResponse, TokenUrl,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stratigraph_model::{Code, Error, Result, quoted};
use url::Url;

use super::{Issuer, PATIENCE, unreachable};
use crate::http::error::Handled;
use crate::http::guard::check_page;
use crate::http::{App, AppState};

const REFRESH_COOKIE: &str = "stratigraph-renewal";
/// Asked for if the issuer lists them. The first gives a name for changesets, and the second a refresh token.
const USUAL_SCOPES: [&str; 2] = ["profile", "offline_access"];

pub struct SignInSettings {
    pub client_id: String,
    /// Only for an issuer that has no public clients.
    pub client_secret: Option<String>,
    /// Besides the usual ones.
    pub scopes: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
struct IdTokenField {
    id_token: Option<String>,
}

impl ExtraTokenFields for IdTokenField {}

type Tokens = StandardTokenResponse<IdTokenField, BasicTokenType>;
type Client<HasUrls = EndpointSet> = oauth2::Client<
    BasicErrorResponse,
    Tokens,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    HasUrls,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    HasUrls,
>;

/// What the page sends. `page` is its own URL, to which the issuer leads back if it is registered there.
#[derive(Deserialize)]
struct Start {
    page: Url,
}

#[derive(Deserialize)]
struct Finish {
    page: Url,
    code: String,
    verifier: String,
}

#[derive(Deserialize)]
struct End {
    page: Url,
    #[serde(rename = "idToken")]
    id_token: Option<String>,
}

/// One step of the flow, for one request.
struct Flow<'a> {
    issuer: &'a Issuer,
    settings: &'a SignInSettings,
    discovery: Arc<Value>,
    headers: &'a HeaderMap,
}

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/sign-in/offer", get(offer))
        .route("/sign-in/start", post(start))
        .route("/sign-in/finish", post(finish))
        .route("/sign-in/renew", post(renew))
        .route("/sign-in/end", post(end))
}

async fn offer(State(app): AppState) -> Json<Value> {
    let is_offered = app.settings.oidc.as_ref().is_some_and(|issuer| issuer.settings.sign_in.is_some());
    Json(json!({"isOffered": is_offered}))
}

async fn start(State(app): AppState, headers: HeaderMap, body: Bytes) -> Handled<Json<Value>> {
    let flow = Flow::new(&app, &headers).await?;
    let Start { page } = read(&body)?;
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let client = flow.client()?.set_redirect_uri(RedirectUrl::from_url(page));
    let mut request =
        client.authorize_url(CsrfToken::new_random).set_pkce_challenge(challenge).add_scopes(flow.scopes());
    // Auth0 is told by this parameter which API a token is for, and issuers that do not know it ignore it.
    request = request.add_extra_param("audience", &flow.issuer.settings.audience);
    if let Some(resource) = flow.resource() {
        request = request.add_extra_param("resource", resource);
    }
    let (url, state) = request.url();
    Ok(Json(json!({"url": url, "state": state.secret(), "verifier": verifier.secret()})))
}

async fn finish(State(app): AppState, headers: HeaderMap, body: Bytes) -> Handled<Response> {
    let flow = Flow::new(&app, &headers).await?;
    let Finish { page, code, verifier } = read(&body)?;
    let client = flow.client()?;
    let mut request = client
        .exchange_code(AuthorizationCode::new(code))
        .set_pkce_verifier(PkceCodeVerifier::new(verifier))
        .set_redirect_uri(Cow::Owned(RedirectUrl::from_url(page)));
    if let Some(resource) = flow.resource() {
        request = request.add_extra_param("resource", resource);
    }
    let tokens = request.request_async(&send).await.map_err(refusal)?;
    // An earlier user's refresh token must not outlast this sign-in.
    let cookie = flow.cookie(tokens.refresh_token());
    Ok(flow.hand_over(&tokens, Some(cookie)).await?)
}

async fn renew(State(app): AppState, headers: HeaderMap) -> Handled<Response> {
    let flow = Flow::new(&app, &headers).await?;
    let refresh_token = flow.refresh_token().ok_or_else(|| Error::new(Code::Unauthenticated, "nobody is signed in"))?;
    let client = flow.client()?;
    let mut request = client.exchange_refresh_token(&refresh_token);
    if let Some(resource) = flow.resource() {
        request = request.add_extra_param("resource", resource);
    }
    let tokens = request.request_async(&send).await.map_err(refusal)?;
    // Without a new one, the old one stays good.
    let cookie = tokens.refresh_token().map(|new| flow.cookie(Some(new)));
    Ok(flow.hand_over(&tokens, cookie).await?)
}

/// Gives the URL at which the issuer ends its own session, if it has one. The cookie goes even if the issuer is down.
async fn end(State(app): AppState, headers: HeaderMap, body: Bytes) -> Handled<impl IntoResponse> {
    check_page(&app.settings, &headers)?;
    let End { page, id_token } = read(&body)?;
    let mut url = None;
    if let Ok(flow) = Flow::new(&app, &headers).await {
        if let Err(error) = flow.revoke().await {
            tracing::warn!(error = format!("{error:#}"), "the OIDC issuer did not revoke a refresh token");
        }
        url = flow.sign_out_url(&page, id_token.as_deref());
    }
    let removal = Cookie::build(REFRESH_COOKIE).removal().to_string();
    Ok(([(SET_COOKIE, removal)], Json(json!({"url": url}))))
}

impl<'a> Flow<'a> {
    async fn new(app: &'a App, headers: &'a HeaderMap) -> Result<Self> {
        check_page(&app.settings, headers)?;
        let not_offered = || Error::new(Code::NotFound, "this server has no sign-in; see its --oidc-client-id");
        let issuer = app.settings.oidc.as_ref().ok_or_else(not_offered)?;
        let settings = issuer.settings.sign_in.as_ref().ok_or_else(not_offered)?;
        Ok(Self { issuer, settings, discovery: issuer.discovery().await?, headers })
    }

    fn client(&self) -> Result<Client> {
        let missing = |name: &str| Error::new(Code::Unavailable, format_args!("the OIDC issuer names no {name}"));
        let endpoint = |name: &str| self.discovery[name].as_str().ok_or_else(|| missing(name));
        let authorization = AuthUrl::new(self.issuer.for_browser(endpoint("authorization_endpoint")?));
        let token = TokenUrl::new(self.issuer.for_server(endpoint("token_endpoint")?));
        let mut client = Client::<EndpointNotSet>::new(ClientId::new(self.settings.client_id.clone()));
        if let Some(secret) = &self.settings.client_secret {
            client = client.set_client_secret(ClientSecret::new(secret.clone()));
        }
        Ok(client.set_auth_uri(authorization.map_err(Error::internal)?).set_token_uri(token.map_err(Error::internal)?))
    }

    fn scopes(&self) -> Vec<Scope> {
        let listed = self.discovery["scopes_supported"].as_array();
        let usual = USUAL_SCOPES.into_iter().filter(|scope| listed.is_none_or(|all| all.iter().any(|it| it == scope)));
        let all = ["openid"].into_iter().chain(usual).chain(self.settings.scopes.iter().map(String::as_str));
        all.unique().map(|scope| Scope::new(scope.to_owned())).collect()
    }

    /// The audience, if it can be a resource indicator (RFC 8707). Entra ID refuses those, and writes its own as `api://…`.
    fn resource(&self) -> Option<&str> {
        let audience = &self.issuer.settings.audience;
        Url::parse(audience).is_ok_and(|url| url.scheme() != "api").then_some(audience)
    }

    /// Gives the page the token that this server accepts. Where access tokens are no JWTs, that may be the ID token.
    async fn hand_over(&self, tokens: &Tokens, cookie: Option<String>) -> Result<Response> {
        let id_token = &tokens.extra_fields().id_token;
        for token in [tokens.access_token().secret()].into_iter().chain(id_token) {
            if self.issuer.caller(token).await?.is_some() {
                let cookie = AppendHeaders(cookie.map(|cookie| (SET_COOKIE, cookie)));
                let body = Json(json!({"token": token, "idToken": id_token}));
                return Ok((cookie, [(CACHE_CONTROL, "no-store")], body).into_response());
            }
        }
        let audience = quoted(&self.issuer.settings.audience);
        let fault = format!("the issuer gave no JWT for the audience {audience}; the server's log says what it gave");
        Err(Error::new(Code::Unauthenticated, fault))
    }

    /// It has no path, so a browser sends it to the folder of these routes, whatever a proxy puts in front of that.
    fn cookie(&self, refresh_token: Option<&RefreshToken>) -> String {
        let Some(token) = refresh_token else { return Cookie::build(REFRESH_COOKIE).removal().to_string() };
        let is_behind_tls = self.headers.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
        let cookie = Cookie::build((REFRESH_COOKIE, token.secret())).http_only(true).same_site(SameSite::Strict);
        cookie.secure(is_behind_tls).build().encoded().to_string()
    }

    fn refresh_token(&self) -> Option<RefreshToken> {
        let headers = self.headers.get_all(COOKIE).into_iter().filter_map(|header| header.to_str().ok());
        let cookie = headers.flat_map(Cookie::split_parse_encoded).flatten().find(|it| it.name() == REFRESH_COOKIE)?;
        Some(RefreshToken::new(cookie.value().to_owned()))
    }

    /// The library would refuse an endpoint without TLS, as `--oidc-inner-url` often has.
    async fn revoke(&self) -> anyhow::Result<()> {
        let Some((endpoint, token)) = self.discovery["revocation_endpoint"].as_str().zip(self.refresh_token()) else {
            return Ok(());
        };
        let url: Url = self.issuer.for_server(endpoint).parse()?;
        let SignInSettings { client_id, client_secret, .. } = self.settings;
        let mut request = http_client(&url)?.post(url).form(&[("token", token.secret()), ("client_id", client_id)]);
        if let Some(secret) = client_secret {
            let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
            request = request.basic_auth(encoded(client_id), Some(encoded(secret)));
        }
        request.send().await?.error_for_status()?;
        Ok(())
    }

    fn sign_out_url(&self, page: &Url, id_token: Option<&str>) -> Option<Url> {
        let endpoint = self.issuer.for_browser(self.discovery["end_session_endpoint"].as_str()?);
        let always = [("client_id", self.settings.client_id.as_str()), ("post_logout_redirect_uri", page.as_str())];
        Url::parse_with_params(&endpoint, always.into_iter().chain(id_token.map(|it| ("id_token_hint", it)))).ok()
    }
}

fn read<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(Error::invalid)
}

/// A redirect would take a code or a secret to another server.
fn http_client(url: &Url) -> reqwest::Result<reqwest::Client> {
    stratigraph_net::client_for(url).timeout(PATIENCE).redirect(reqwest::redirect::Policy::none()).build()
}

async fn send(request: HttpRequest) -> reqwest::Result<HttpResponse> {
    let request = reqwest::Request::try_from(request)?;
    let response = http_client(request.url())?.execute(request).await?;
    let mut reply = HttpResponse::default();
    *reply.status_mut() = response.status();
    *reply.headers_mut() = response.headers().clone();
    *reply.body_mut() = response.bytes().await?.into();
    Ok(reply)
}

fn refusal(error: RequestTokenError<reqwest::Error, BasicErrorResponse>) -> Error {
    match error {
        RequestTokenError::ServerResponse(reply) => {
            Error::new(Code::Unauthenticated, format_args!("the issuer refused: {}", quoted(&reply.to_string())))
        }
        other => {
            let has_answered = !matches!(other, RequestTokenError::Request(_));
            tracing::error!(
                error = format!("{:#}", anyhow::Error::from(other)),
                "cannot get tokens from the OIDC issuer"
            );
            let unreadable = "the OIDC issuer's answer cannot be read; the server's log says why";
            if has_answered { Error::new(Code::Unavailable, unreadable) } else { unreachable() }
        }
    }
}

//! Decides who is calling, before any of the body is read.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::http::uri::Authority;
use axum::middleware::Next;
use axum::response::Response;
use sha2::{Digest, Sha256};
use stratigraph_model::{Code, Error, Result, quoted};
use stratigraph_service::{Caller, Session};

use super::media_type::refusal_for;
use super::{App, AppState, Settings};

/// Gives the request a session, or refuses it.
pub async fn admit(State(app): AppState, mut request: Request, next: Next) -> Response {
    let headers = request.headers();
    let admitted = async {
        check_page(&app.settings, headers)?;
        open_session(&app, authorization(headers)).await
    };
    match admitted.await {
        Ok(session) => {
            request.extensions_mut().insert(session);
            next.run(request).await
        }
        Err(error) => refusal_for(&request, error),
    }
}

/// Refuses what a page from elsewhere makes a browser send.
pub fn check_page(settings: &Settings, headers: &HeaderMap) -> Result<()> {
    let host = header(headers, "host").unwrap_or_default();
    header(headers, "origin").map(|origin| check_origin(settings, origin, host)).transpose()?;
    // What a proxy says can only refuse more, so it need not be trusted.
    let forwarded = header(headers, "x-forwarded-host").into_iter().flat_map(|names| names.split(','));
    let mut names = forwarded.chain([host]).filter(|_| !settings.has_authentication());
    names.try_for_each(|name| check_host(name.trim(), &settings.allowed_hosts))
}

pub fn authorization(headers: &HeaderMap) -> Option<&str> {
    header(headers, "authorization")
}

pub async fn open_session(app: &App, authorization: Option<&str>) -> Result<Arc<Session>> {
    let Settings { admin_token, oidc, .. } = &app.settings;
    let bearer = authorization
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    // Comparing hashes keeps the time taken from telling how much of a guess is right.
    let is_admins =
        |token: &str| admin_token.as_ref().is_some_and(|own| Sha256::digest(token) == Sha256::digest(own.trim()));
    let caller = match (bearer.map(|(_, token)| token.trim()), oidc) {
        _ if !app.settings.has_authentication() => Some(Caller::admin("anonymous")),
        (None, _) => None,
        (Some(token), _) if is_admins(token) => Some(Caller::admin("admin")),
        (Some(token), Some(issuer)) if token.contains('.') => issuer.caller(token).await?,
        (Some(token), _) => app.service.token_holder(token).await?,
    };
    let refusal = || Error::new(Code::Unauthenticated, "send a valid token, as the header Authorization: Bearer TOKEN");
    Ok(app.service.session(caller.ok_or_else(refusal)?))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// A browser names the page that makes a request. Only this server's own pages may, and those that it is told of.
fn check_origin(settings: &Settings, origin: &str, host: &str) -> Result<()> {
    let mut own_names = settings.allowed_hosts.iter().map(String::as_str).chain([host]);
    let is_own = origin
        .split_once("://")
        .is_some_and(|(_, authority)| own_names.any(|name| authority.eq_ignore_ascii_case(name)));
    if is_own || settings.cors_origins.iter().any(|allowed| allowed == origin) {
        return Ok(());
    }
    Err(Error::new(
        Code::Forbidden,
        format_args!("pages from {} may not call this server; see its --cors-origin", quoted(origin)),
    ))
}

/// Anyone can point a name of their own at this machine, and its pages would pass the check of the
/// origin. Nobody can do that with an address or with `localhost`.
fn check_host(host: &str, allowed: &[String]) -> Result<()> {
    let authority = host.parse::<Authority>().ok();
    let name = authority.as_ref().map_or("", Authority::host);
    let is_named = |known: &str| name.eq_ignore_ascii_case(known);
    if name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || is_named("localhost")
        || allowed.iter().any(|it| is_named(it) || host.eq_ignore_ascii_case(it))
    {
        return Ok(());
    }
    let message = format!("the server does not answer to the name {}; start it with --allow-host NAME", quoted(name));
    Err(Error::new(Code::Forbidden, message))
}

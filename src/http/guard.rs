//! Decides who is calling, before any of the body is read.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, HOST, HeaderName, ORIGIN};
use axum::http::uri::Authority;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};

use super::error::graphql_refusal;
use super::{App, AppState, Settings};
use crate::model::{Code, Error, Result, quoted};
use crate::service::{Caller, Session};

/// Gives the request a session, or refuses it.
pub async fn admit(State(app): AppState, mut request: Request, next: Next) -> Response {
    let headers = request.headers();
    let admitted = async { check_page(&app.settings, headers).and(open_session(&app, authorization(headers)).await) };
    match admitted.await {
        Ok(session) => {
            request.extensions_mut().insert(session);
            next.run(request).await
        }
        Err(error) if request.uri().path() == "/graphql" => graphql_refusal(error),
        Err(error) => error.into_response(),
    }
}

/// Refuses what a page from elsewhere makes a browser send.
pub fn check_page(settings: &Settings, headers: &HeaderMap) -> Result<()> {
    let host = header(headers, HOST).unwrap_or_default();
    check_origin(header(headers, ORIGIN), host)?;
    if settings.admin_token.is_some() { Ok(()) } else { check_host(host, &settings.allowed_hosts) }
}

pub fn authorization(headers: &HeaderMap) -> Option<&str> {
    header(headers, AUTHORIZATION)
}

pub async fn open_session(app: &App, authorization: Option<&str>) -> Result<Arc<Session>> {
    let Some(admin_token) = &app.settings.admin_token else {
        return Ok(app.service.session(Caller::admin("anonymous")));
    };
    match authorization.and_then(|value| value.split_once(' ')) {
        // Comparing hashes keeps the time taken from telling how much of a guess is right.
        Some((scheme, token))
            if scheme.eq_ignore_ascii_case("bearer") && Sha256::digest(token.trim()) == Sha256::digest(admin_token) =>
        {
            Ok(app.service.session(Caller::admin("admin")))
        }
        _ => Err(Error::new(Code::Unauthenticated, "send a valid token, as the header Authorization: Bearer TOKEN")),
    }
}

fn header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// A browser names the page that makes a request. Only this server's own pages may.
fn check_origin(origin: Option<&str>, host: &str) -> Result<()> {
    match origin {
        Some(origin) if origin.split_once("://").is_none_or(|(_, authority)| !authority.eq_ignore_ascii_case(host)) => {
            Err(Error::new(Code::Forbidden, format_args!("pages from {} may not call this server", quoted(origin))))
        }
        _ => Ok(()),
    }
}

/// Anyone can point a name of their own at this machine, and its pages would pass the check of the
/// origin. Nobody can do that with an address or with `localhost`.
fn check_host(host: &str, allowed: &[String]) -> Result<()> {
    let authority = host.parse::<Authority>().ok();
    let name = authority.as_ref().map_or("", Authority::host);
    let is_named = |known: &str| name.eq_ignore_ascii_case(known);
    if name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || is_named("localhost")
        || allowed.iter().any(|it| is_named(it))
    {
        return Ok(());
    }
    let message = format!("the server does not answer to the name {}; start it with --allow-host NAME", quoted(name));
    Err(Error::new(Code::Forbidden, message))
}

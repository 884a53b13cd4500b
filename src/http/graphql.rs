//! GraphQL over HTTP, as its specification has it: by POST or GET, in the media type that the client accepts.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::ALLOW;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use serde_json::{Map, Value};
use stratigraph_model::{Cause, Code, Error, Result};

use super::connections::ClientGone;
use super::media_type::MediaType;
use super::params::Params;
use super::{App, AppState, Caller, body};
use crate::graphql;

#[derive(Clone, Copy)]
enum Endpoint {
    Generic,
    Typed,
}

pub fn routes() -> Router<Arc<App>> {
    let route = |endpoint: Endpoint| {
        let handler = move |app, caller, request| answer(app, caller, request, endpoint);
        get(handler).post(handler)
    };
    Router::new().route("/graphql", route(Endpoint::Generic)).route("/graphql/kinds", route(Endpoint::Typed))
}

async fn answer(State(app): AppState, Extension(session): Caller, request: Request, endpoint: Endpoint) -> Response {
    let ClientGone(gone) = request.extensions().get().cloned().unwrap_or_default();
    let media_type = MediaType::accepted(request.headers());
    let is_post = request.method() == Method::POST;
    let read = match is_post {
        true => match body::skim::<graphql::RequestBody>(&app, &session, request).await {
            Ok(body) => body.finish().and_then(|body| body.prepare(session.budget())),
            Err(error) => return media_type.refuse(error),
        },
        false => match check_site(request.headers()).and_then(|()| body_in(request.uri())) {
            Ok(body) => graphql::Request::read(body.as_bytes(), session.budget()),
            Err(error) => return media_type.refuse(error),
        },
    };
    let request = match read {
        Ok(request) => request,
        Err(error) if error.cause == Cause::NotJson => return media_type.refuse(error),
        Err(error) => return media_type.reply(&graphql::refusal(error)),
    };
    let may_write = request.may_write();
    if may_write && !is_post {
        let refusal = media_type.refuse(Error::invalid("a mutation must be sent by POST"));
        return (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "POST")], refusal).into_response();
    }

    let is_unwanted = async {
        tokio::select! { () = gone.cancelled() => {}, () = app.service.out_of_patience() => {} }
    };
    let respond = async {
        match endpoint {
            Endpoint::Generic => app.api.execute(session, request).await,
            Endpoint::Typed => app.api.execute_typed(session, request).await,
        }
    };
    tokio::select! {
        response = respond => media_type.reply(&response),
        () = is_unwanted, if !may_write => media_type.refuse(Error::new(Code::Unavailable, "the query was stopped")),
    }
}

/// Another site's `<img>` or `<script>` sends no `Origin`. It cannot read the answer, but it could time it.
fn check_site(headers: &HeaderMap) -> Result<()> {
    let is_from_elsewhere = headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none");
    if is_from_elsewhere && !headers.contains_key("origin") {
        return Err(Error::new(Code::Forbidden, "another site's page may not embed a query"));
    }
    Ok(())
}

/// The body that a POST would have for the parameters of a GET.
fn body_in(uri: &Uri) -> Result<String> {
    let mut params = Params::of(uri);
    let mut body = Map::new();
    for name in ["query", "operationName"] {
        body.extend(params.one(name)?.map(|text| (name.to_owned(), Value::from(text))));
    }
    for name in ["variables", "extensions"] {
        if let Some(text) = params.one(name)?.filter(|text| !text.is_empty()) {
            body.insert(name.to_owned(), serde_json::from_str(&text).map_err(|cause| Error::invalid(cause).at(name))?);
        }
    }
    if body.is_empty() {
        return Err(Error::invalid("send a query, by POST or as the parameter query; /graphiql is an editor for it"));
    }
    Ok(Value::from(body).to_string())
}

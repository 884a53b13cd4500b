//! A GraphQL response, in the media type that the client accepts.

use async_graphql::Value as Data;
use axum::extract::Request;
use axum::http::header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;
use stratigraph_model::Error;

use super::error::{RouteError, respond};
use crate::graphql;

#[derive(Clone, Copy, PartialEq)]
pub enum MediaType {
    /// A bad document gets the status 200, as older clients expect.
    Json,
    /// A bad document gets the status 400.
    GraphqlResponse,
}

impl MediaType {
    pub fn accepted(headers: &HeaderMap) -> Self {
        let weight_of = |wanted: &str| {
            let lists = headers.get_all(ACCEPT).into_iter().filter_map(|list| list.to_str().ok());
            let weights = lists.flat_map(|list| list.split(',')).filter_map(|item| {
                let mut parts = item.split(';').map(str::trim);
                parts.next().filter(|name| name.eq_ignore_ascii_case(wanted))?;
                Some(parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0))
            });
            weights.fold(0.0, f32::max)
        };
        let newer = weight_of("application/graphql-response+json");
        if newer > 0.0 && newer >= weight_of("application/json") { Self::GraphqlResponse } else { Self::Json }
    }

    /// With the status that the error has on any route.
    pub fn refuse(self, error: Error) -> Response {
        respond(error.code, self.reply(&graphql::refusal(error)))
    }

    pub fn reply(self, response: &async_graphql::Response) -> Response {
        // The errors of fields have paths. Without any, the request was not run.
        let was_run = response.data != Data::Null || response.errors.iter().any(|error| !error.path.is_empty());
        let (status, body) = match self {
            Self::GraphqlResponse if !was_run => {
                let status = if graphql::is_outage(response) {
                    StatusCode::SERVICE_UNAVAILABLE
                } else {
                    StatusCode::BAD_REQUEST
                };
                (status, serde_json::to_vec(&json!({"errors": response.errors})))
            }
            _ => (StatusCode::OK, serde_json::to_vec(response)),
        };
        let name = match self {
            Self::Json => "application/json; charset=utf-8",
            Self::GraphqlResponse => "application/graphql-response+json; charset=utf-8",
        };
        let headers = [(CONTENT_TYPE, name), (CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
        (status, headers, body.map_err(|error| RouteError(Error::internal(error)))).into_response()
    }
}

/// The error in the form that the route's clients expect.
pub fn refusal_for(request: &Request, error: Error) -> Response {
    match request.uri().path().starts_with("/graphql") {
        true => MediaType::accepted(request.headers()).refuse(error),
        false => RouteError(error).into_response(),
    }
}

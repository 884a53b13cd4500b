//! Errors as HTTP responses.

use async_graphql_axum::GraphQLResponse;
use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::graphql;
use crate::model::{Code, Error};

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        respond(self.code, Json(json!({"error": {"code": <&str>::from(self.code), "message": self.message}})))
    }
}

/// The same status, with the body that a GraphQL client expects.
pub fn graphql_refusal(error: Error) -> Response {
    respond(error.code, GraphQLResponse::from(graphql::refusal(error)))
}

/// The error in the form that the route's clients expect.
pub fn refusal_for(uri: &Uri, error: Error) -> Response {
    if uri.path().starts_with("/graphql") { graphql_refusal(error) } else { error.into_response() }
}

fn respond(code: Code, body: impl IntoResponse) -> Response {
    let status = match code {
        Code::Unauthenticated => {
            return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], body).into_response();
        }
        Code::Unavailable => return (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "5")], body).into_response(),
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::Conflict => StatusCode::CONFLICT,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::LimitExceeded => StatusCode::PAYLOAD_TOO_LARGE,
        Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::BAD_REQUEST,
    };
    (status, body).into_response()
}

//! Errors as HTTP responses.

use axum::Json;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::graphql::MediaType;
use crate::model::{Code, Error};

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        respond(self.code, Json(json!({"error": {"code": <&str>::from(self.code), "message": self.message}})))
    }
}

/// The error in the form that the route's clients expect.
pub fn refusal_for(request: &Request, error: Error) -> Response {
    match request.uri().path().starts_with("/graphql") {
        true => MediaType::accepted(request.headers()).refuse(error),
        false => error.into_response(),
    }
}

pub fn respond(code: Code, body: impl IntoResponse) -> Response {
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

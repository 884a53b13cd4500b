//! Errors as HTTP responses.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use serde_json::json;
use stratigraph_model::{Code, Error};

use crate::error_body::ErrorDetails;

/// What a handler that can fail gives.
pub type Handled<T> = Result<T, RouteError>;

/// An [`Error`] as the REST routes write it.
pub struct RouteError(pub Error);

impl From<Error> for RouteError {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for RouteError {
    fn into_response(self) -> Response {
        let Self(error) = self;
        let mut body = json!(ErrorDetails::from(&error));
        body["message"] = error.to_string().into();
        respond(error.code, Json(json!({"error": body})))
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

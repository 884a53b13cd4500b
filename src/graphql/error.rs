//! Errors as GraphQL has them.

use async_graphql::{Pos, Response, Value, to_value};
use stratigraph_model::{Code, Error};

use crate::error_body::ErrorDetails;

/// What a resolver that can fail gives. The library's macros know it by this name.
pub type FieldResult<T> = Result<T, FieldError>;

/// An [`Error`] that the library can take.
#[derive(Clone)]
pub struct FieldError(Error);

impl From<Error> for FieldError {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<FieldError> for async_graphql::Error {
    fn from(FieldError(error): FieldError) -> Self {
        library_error(error)
    }
}

pub fn library_error(error: Error) -> async_graphql::Error {
    let mut converted = async_graphql::Error::new(error.to_string());
    if let Ok(Value::Object(details)) = to_value(ErrorDetails::from(&error)) {
        let extensions = converted.extensions.get_or_insert_default();
        details.into_iter().for_each(|(name, value)| extensions.set(name, value));
    }
    converted
}

/// The response to a request that cannot be run.
pub fn refusal(error: Error) -> Response {
    let mut error = library_error(error).into_server_error(Pos::default());
    error.locations.clear();
    Response::from_errors(vec![error])
}

pub fn is_outage(response: &Response) -> bool {
    let mut codes = response.errors.iter().filter_map(|error| error.extensions.as_ref()?.get("code"));
    codes.any(|code| [Code::Unavailable, Code::Internal].iter().any(|it| *code == <&str>::from(it).into()))
}

//! Reads a request's body, up to the limit.

use axum::extract::Request;
use axum::http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use futures_util::TryStreamExt;

use crate::model::{Code, Error, Result};

/// The body has been decompressed by then, so the limit is on its real size.
pub async fn read(request: Request, limit: usize) -> Result<Vec<u8>> {
    if let Some(encoding) = request.headers().get(CONTENT_ENCODING).filter(|encoding| *encoding != "identity") {
        return Err(Error::invalid(format_args!("the Content-Encoding {encoding:?} is not supported; use gzip")));
    }
    let too_large = || {
        Error::new(
            Code::LimitExceeded,
            format_args!("the body is larger than {limit} bytes; for ingests, --max-body sets that limit"),
        )
    };
    let announced =
        request.headers().get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok()).unwrap_or(0);
    if announced > limit {
        return Err(too_large());
    }
    let mut body = Vec::new();
    body.try_reserve_exact(announced).map_err(|_| Error::new(Code::Unavailable, "the server is short of memory"))?;
    let mut chunks = request.into_body().into_data_stream();
    while let Some(chunk) = chunks.try_next().await.map_err(|error| Error::invalid(error).at("cannot read the body"))? {
        if body.len() + chunk.len() > limit {
            return Err(too_large());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

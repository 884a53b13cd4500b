//! Reads a request's body, up to the limit.

use axum::extract::multipart::MultipartError;
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request};
use axum::http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use futures_util::TryStreamExt;

use crate::model::{Code, Error, Result, quoted};
use crate::sources::{File, MAX_FILES};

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

/// Reads the parts named `files` or `file`. It stops at the first that is one too many.
pub async fn read_files(request: Request, limit: usize) -> Result<Vec<File>> {
    let mut whole = Request::default();
    whole.headers_mut().clone_from(request.headers());
    *whole.body_mut() = read(request, limit).await?.into();
    DefaultBodyLimit::disable().apply(&mut whole);

    let not_multipart = |_| Error::invalid("send the files as multipart/form-data, in parts named files");
    let broken = |error: MultipartError| Error::invalid(error.body_text()).at("cannot read the multipart body");
    let (mut parts, mut files) = (Multipart::from_request(whole, &()).await.map_err(not_multipart)?, Vec::new());
    while let Some(part) = parts.next_field().await.map_err(broken)?.filter(|_| files.len() <= MAX_FILES) {
        let name = part.name().unwrap_or_default();
        if !["files", "file"].iter().any(|known| name.eq_ignore_ascii_case(known)) {
            return Err(Error::invalid(format_args!("a part is named {}; name each one files", quoted(name))));
        }
        let name = part.file_name().unwrap_or(name).to_owned();
        files.push(File { name, bytes: part.bytes().await.map_err(broken)? });
    }
    Ok(files)
}

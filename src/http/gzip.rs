//! Unpacks gzipped request bodies.

use async_compression::tokio::bufread::GzipDecoder;
use axum::body::Body;
use axum::extract::Request;
use axum::http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use futures_util::TryStreamExt;
use tokio_util::io::{ReaderStream, StreamReader};

const CHUNK_BYTES: usize = 64 << 10;

/// A gzip file may be several members in a row, as `cat a.gz b.gz` and parallel compressors write it.
/// tower-http's own layer ends the body after the first.
pub async fn unpack(request: Request) -> Request {
    let encoding = request.headers().get(CONTENT_ENCODING);
    if !encoding.is_some_and(|encoding| encoding.as_bytes().eq_ignore_ascii_case(b"gzip")) {
        return request;
    }
    let (mut head, body) = request.into_parts();
    head.headers.remove(CONTENT_ENCODING);
    head.headers.remove(CONTENT_LENGTH);
    let mut decoder = GzipDecoder::new(StreamReader::new(body.into_data_stream().map_err(std::io::Error::other)));
    decoder.multiple_members(true);
    Request::from_parts(head, Body::from_stream(ReaderStream::with_capacity(decoder, CHUNK_BYTES)))
}

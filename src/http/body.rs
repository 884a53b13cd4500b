//! Reads a request's body, within the limits on its size and on the memory of all bodies together.

use std::sync::Arc;
use std::time::Duration;

use axum::body::BodyDataStream;
use axum::extract::multipart::MultipartError;
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request};
use axum::http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use bytes::Bytes;
use futures_util::TryStreamExt;
use tokio::sync::Semaphore;

use super::App;
use crate::model::{Code, Error, Result, quoted};
use crate::service::Session;
use crate::sources::{File, MAX_FILES};

/// Memory is handed out in these. Less than one is free, so that queries pass while ingests wait.
pub const UNIT: usize = 64 << 10;
/// For a caller who may not write, and for requests that carry no inventory.
const SMALL_BODY: usize = 2 << 20;
const MAX_SILENCE: Duration = Duration::from_secs(60);

/// A body as it arrives. It has been decompressed by then, so the limits are on its real size.
struct Body {
    chunks: BodyDataStream,
    session: Arc<Session>,
    room: Arc<Semaphore>,
    limit: usize,
    received: usize,
    units_held: usize,
}

pub async fn read(app: &App, session: &Arc<Session>, request: Request) -> Result<Vec<u8>> {
    read_up_to(if session.may_write_any() { usize::MAX } else { SMALL_BODY }, app, session, request).await
}

pub async fn read_small(app: &App, session: &Arc<Session>, request: Request) -> Result<Vec<u8>> {
    read_up_to(SMALL_BODY, app, session, request).await
}

async fn read_up_to(limit: usize, app: &App, session: &Arc<Session>, request: Request) -> Result<Vec<u8>> {
    if let Some(encoding) = request.headers().get(CONTENT_ENCODING).filter(|encoding| *encoding != "identity") {
        return Err(Error::invalid(format_args!("the Content-Encoding {encoding:?} is not supported; use gzip")));
    }
    let announced =
        request.headers().get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok()).unwrap_or(0);
    let mut body = Body {
        chunks: request.into_body().into_data_stream(),
        session: Arc::clone(session),
        room: Arc::clone(&app.room),
        limit: limit.min(app.settings.max_body_bytes),
        received: 0,
        units_held: 0,
    };
    body.make_room(announced).await?;
    let mut bytes = Vec::with_capacity(announced);
    while let Some(chunk) = body.next().await? {
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

impl Body {
    async fn next(&mut self) -> Result<Option<Bytes>> {
        let chunk = tokio::time::timeout(MAX_SILENCE, self.chunks.try_next()).await;
        let chunk =
            chunk.map_err(|_| Error::invalid("nothing came for a minute")).and_then(|it| it.map_err(Error::invalid));
        let chunk = chunk.map_err(|error| error.at("cannot read the body"))?;
        self.received += chunk.as_ref().map_or(0, Bytes::len);
        self.make_room(self.received).await.map(|()| chunk)
    }

    async fn make_room(&mut self, size: usize) -> Result<()> {
        if size > self.limit {
            let message =
                format!("the body is larger than {} bytes; for ingests, --max-body sets that limit", self.limit);
            return Err(Error::new(Code::LimitExceeded, message));
        }
        if let Some(more) = (size / UNIT).checked_sub(self.units_held).filter(|more| *more > 0) {
            let busy = |_| {
                Error::new(Code::Unavailable, "other ingests hold all of the server's --max-pending; try again later")
            };
            self.session.hold(Arc::clone(&self.room).try_acquire_many_owned(more as u32).map_err(busy)?).await;
            self.units_held += more;
        }
        Ok(())
    }
}

/// Reads the parts named `files` or `file`. It stops at the first that is one too many.
pub async fn read_files(app: &App, session: &Arc<Session>, request: Request) -> Result<Vec<File>> {
    let mut whole = Request::default();
    whole.headers_mut().clone_from(request.headers());
    *whole.body_mut() = read(app, session, request).await?.into();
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

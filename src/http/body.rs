//! Reads a request's body, within the limits on its size and on the memory of all bodies together.

use std::fmt::Display;
use std::time::Duration;

use axum::body::{BodyDataStream, Bytes};
use axum::extract::Request;
use axum::http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use futures_util::StreamExt;
use stratigraph_model::{Code, Error, Result};
use stratigraph_service::Session;
use stratigraph_sources::skim::{Document, Skimmer};
use tokio::time::timeout;

use super::App;

/// For a caller who may not write, and for requests that carry no inventory.
const SMALL_BODY: usize = 2 << 20;
pub const MAX_SILENCE: Duration = Duration::from_secs(60);

/// A body as it arrives. It has been decompressed by here, so the limits are on its real size.
struct Chunks<'a> {
    app: &'a App,
    session: &'a Session,
    stream: BodyDataStream,
    limit: usize,
    announced: usize,
    received: usize,
}

pub async fn read(app: &App, session: &Session, request: Request) -> Result<Vec<u8>> {
    Chunks::open(limit_of(session), app, session, request).await?.concat().await
}

pub async fn read_small(app: &App, session: &Session, request: Request) -> Result<Vec<u8>> {
    Chunks::open(SMALL_BODY, app, session, request).await?.concat().await
}

/// Reads the body's candidates while it arrives.
pub async fn skim<D: Document>(app: &App, session: &Session, request: Request) -> Result<Skimmer<D>> {
    let mut chunks = Chunks::open(limit_of(session), app, session, request).await?;
    let mut skimmer = Skimmer::new(session.known_items());
    while let Some(chunk) = chunks.next().await? {
        if skimmer.push(&chunk) {
            skimmer = skimmer.skim();
        }
    }
    Ok(skimmer)
}

fn limit_of(session: &Session) -> usize {
    if session.may_write_any() { usize::MAX } else { SMALL_BODY }
}

impl<'a> Chunks<'a> {
    async fn open(limit: usize, app: &'a App, session: &'a Session, request: Request) -> Result<Self> {
        if let Some(encoding) = request.headers().get(CONTENT_ENCODING).filter(|encoding| *encoding != "identity") {
            return Err(Error::invalid(format_args!("the Content-Encoding {encoding:?} is not supported; use gzip")));
        }
        let announced =
            request.headers().get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok()).unwrap_or(0);
        let limit = limit.min(app.settings.max_body_bytes);
        let stream = request.into_body().into_data_stream();
        let chunks = Self { app, session, stream, limit, announced, received: 0 };
        chunks.check_limit(announced)?;
        session.expect_body(announced)?;
        Ok(chunks)
    }

    async fn next(&mut self) -> Result<Option<Bytes>> {
        let broken = |cause: &dyn Display| Error::invalid(format_args!("cannot read the body: {cause}"));
        let next = tokio::select! {
            biased;
            () = self.app.service.out_of_patience() => return Err(Error::new(Code::Unavailable, "the server is stopping")),
            next = timeout(MAX_SILENCE, self.stream.next()) => next.map_err(|_| broken(&"nothing came for a minute"))?,
        };
        let Some(chunk) = next.transpose().map_err(|error| broken(&error))? else { return Ok(None) };
        self.received += chunk.len();
        self.check_limit(self.received)?;
        self.session.receive(self.received)?;
        Ok(Some(chunk))
    }

    async fn concat(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.announced);
        while let Some(chunk) = self.next().await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    fn check_limit(&self, size: usize) -> Result<()> {
        if size <= self.limit {
            return Ok(());
        }
        let message = format!("the body is larger than {} bytes; for ingests, --max-body sets that limit", self.limit);
        Err(Error::new(Code::LimitExceeded, message))
    }
}

/// Any other fault of a body is recorded as a failed run. That would wait for the very ingests which make us busy.
pub fn unless_busy<T>(body: Result<T>) -> Result<Result<T>> {
    match body {
        Err(error) if error.code == Code::Unavailable => Err(error),
        body => Ok(body),
    }
}

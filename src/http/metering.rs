//! Makes every route draw on its request's budget, so that a new one cannot forget to.

use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use stratigraph_model::{Error, LOAN_STEP, Result};
use stratigraph_service::{Reservation, Session, off_workers};

use super::Caller;
use super::error::Handled;

/// A reply's bytes, which keep their memory set aside until the client has taken the last of them.
struct Reply {
    bytes: Bytes,
    _reservation: Option<Reservation>,
}

pub async fn meter(Extension(session): Caller, request: Request, next: Next) -> Handled<Response> {
    let only_reads = request.method().is_safe();
    let response = if !only_reads {
        // `connections` has taken it off the workers, and its write is carried out however long it takes.
        next.run(request).await
    } else if request.uri().path().starts_with("/graphql") {
        // GraphQL keeps the time itself, as it does for a POST.
        off_workers(next.run(request)).await?
    } else {
        let response = session.timed(off_workers(next.run(request))).await??;
        session.end();
        response
    };
    Ok(count_reply(&session, response, only_reads).await?)
}

async fn count_reply(session: &Arc<Session>, response: Response, may_refuse: bool) -> Result<Response> {
    let size = response.body().size_hint().exact().unwrap_or(0) as usize;
    if size < LOAN_STEP {
        return Ok(response);
    }
    let reservation = match session.reserve_for_reply(size) {
        Err(busy) if may_refuse => return Err(busy),
        outcome => outcome.ok(),
    };
    let (head, body) = response.into_parts();
    let reply = Reply { bytes: to_bytes(body, size).await.map_err(Error::internal)?, _reservation: reservation };
    Ok(Response::from_parts(head, Body::from(Bytes::from_owner(reply))))
}

impl AsRef<[u8]> for Reply {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

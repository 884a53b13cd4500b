//! GraphQL over a WebSocket.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_graphql::http::ALL_WEBSOCKET_PROTOCOLS;
use async_graphql::{Data, Executor, Request, Response};
use async_graphql_axum::{GraphQLProtocol, GraphQLWebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use futures_util::StreamExt;
use futures_util::future::{pending, ready};
use futures_util::stream::{self, BoxStream};
use serde_json::{Value, json};
use tokio::sync::{Semaphore, mpsc};

use super::{App, AppState, guard};
use crate::graphql::{self, refusal};
use crate::model::{Code, Error, Result};
use crate::service::Session;

const MAX_MESSAGE_BYTES: usize = 1 << 20;
const MAX_OPERATIONS: usize = 100;
const TIME_TO_LOG_IN: Duration = Duration::from_secs(10);

#[derive(Clone)]
struct Connection {
    app: Arc<App>,
    /// It is set by `connection_init`.
    session: Arc<OnceLock<Arc<Session>>>,
    operations: Arc<Semaphore>,
}

/// A browser cannot set headers here, so the token may also come in the first message.
pub async fn open(
    State(app): AppState,
    headers: HeaderMap,
    protocol: GraphQLProtocol,
    upgrade: WebSocketUpgrade,
) -> Result<impl IntoResponse> {
    guard::check_page(&app.settings, &headers)?;
    let connection = Connection { app, session: Arc::default(), operations: Arc::new(Semaphore::new(MAX_OPERATIONS)) };
    let (executor, session) = (connection.clone(), Arc::clone(&connection.session));
    let log_in = move |payload: Value| async move {
        let fields = payload.as_object().into_iter().flatten();
        let sent = fields
            .into_iter()
            .find(|(name, _)| name.eq_ignore_ascii_case("authorization"))
            .and_then(|(_, it)| it.as_str());
        connection
            .session
            .set(guard::open_session(&connection.app, sent.or(guard::authorization(&headers))).await?)
            .ok();
        Ok(Data::default())
    };
    let stays_anonymous = async move {
        tokio::time::sleep(TIME_TO_LOG_IN).await;
        if session.get().is_some() {
            pending().await
        }
    };
    let upgrade = upgrade
        .protocols(ALL_WEBSOCKET_PROTOCOLS)
        .max_message_size(MAX_MESSAGE_BYTES)
        .max_frame_size(MAX_MESSAGE_BYTES);
    Ok(upgrade.on_upgrade(move |socket| async move {
        tokio::select! {
            () = GraphQLWebSocket::new(socket, executor, protocol).on_connection_init(log_in).serve() => {}
            () = stays_anonymous => {}
        }
    }))
}

impl Connection {
    fn start(&self, request: Request) -> Result<BoxStream<'static, Response>> {
        let session =
            self.session.get().ok_or_else(|| Error::new(Code::Unauthenticated, "send connection_init first"))?;
        let too_many = |_| Error::new(Code::LimitExceeded, "a connection runs at most 100 operations at a time");
        let place = Arc::clone(&self.operations).try_acquire_owned().map_err(too_many)?;
        // The library has not parsed the query yet, so it can still go through the checks of any other.
        let body =
            json!({"query": request.query, "operationName": request.operation_name, "variables": request.variables});
        let (api, session, request) =
            (self.app.api.clone(), session.fresh(), graphql::Request::read(body.to_string().as_bytes())?);
        let responses = stream::once(async move {
            session.check_still_admitted().await.map_or_else(refused, |()| api.stream(session, request))
        });
        Ok(Self::pump(responses.flatten().boxed()).inspect(move |_| _ = place.num_permits()).boxed())
    }

    /// Makes each response in a task of its own, once the one before has been taken. A client that stops reading
    /// would otherwise leave responses half made, each of which holds a connection to the database.
    fn pump(mut responses: BoxStream<'static, Response>) -> BoxStream<'static, Response> {
        let (sender, receiver) = mpsc::channel(1);
        tokio::spawn(async move {
            while let Ok(slot) = sender.reserve().await {
                let next = tokio::select! {
                    next = responses.next() => next,
                    () = sender.closed() => None,
                };
                let Some(response) = next else { return };
                slot.send(response);
            }
        });
        stream::unfold(receiver, async |mut receiver| Some((receiver.recv().await?, receiver))).boxed()
    }
}

impl Executor for Connection {
    async fn execute(&self, request: Request) -> Response {
        self.execute_stream(request, None).next().await.unwrap_or_default()
    }

    fn execute_stream(&self, request: Request, _: Option<Arc<Data>>) -> BoxStream<'static, Response> {
        self.start(request).unwrap_or_else(refused)
    }
}

fn refused(error: Error) -> BoxStream<'static, Response> {
    stream::once(ready(refusal(error))).boxed()
}

//! GraphQL over a WebSocket.

mod protocol;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_graphql::http::ALL_WEBSOCKET_PROTOCOLS;
use async_graphql::{Data, Executor, Request, Response};
use async_graphql_axum::{GraphQLProtocol, GraphQLWebSocket};
use axum::extract::ws::{Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::handler::Handler;
use axum::http::HeaderMap;
use axum::http::header::UPGRADE;
use axum::middleware::Next;
use axum::response::IntoResponse;
use futures_util::future::{pending, ready};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, SinkExt, StreamExt};
use serde_json::{Value, json};
use stratigraph_model::{Code, Error, Result};
use stratigraph_service::{Session, off_workers};
use tokio::sync::{Semaphore, mpsc};

use self::protocol::Referee;
use super::error::Handled;
use super::{App, AppState, guard};
use crate::graphql::{self, refusal};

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

/// Takes a request for a WebSocket past the guard. Its caller is checked when it has been opened.
pub async fn divert(State(app): AppState, request: axum::extract::Request, next: Next) -> axum::response::Response {
    let is_socket =
        request.headers().get(UPGRADE).is_some_and(|wanted| wanted.as_bytes().eq_ignore_ascii_case(b"websocket"));
    match is_socket && request.uri().path() == "/graphql" {
        true => open.call(request, app).await,
        false => next.run(request).await,
    }
}

/// A browser cannot set headers here, so the token may also come in the first message.
async fn open(
    State(app): AppState,
    headers: HeaderMap,
    protocol: GraphQLProtocol,
    upgrade: WebSocketUpgrade,
) -> Handled<impl IntoResponse> {
    guard::check_page(&app.settings, &headers)?;
    let connection = Connection { app, session: Arc::default(), operations: Arc::new(Semaphore::new(MAX_OPERATIONS)) };
    let executor = connection.clone();
    let session = Arc::clone(&connection.session);
    let referee = Referee::default();
    let at_login = referee.clone();
    let log_in = move |payload: Value| async move {
        let fields = payload.as_object().into_iter().flatten();
        let sent = fields
            .into_iter()
            .find(|(name, _)| name.eq_ignore_ascii_case("authorization"))
            .and_then(|(_, it)| it.as_str());
        let opened = guard::open_session(&connection.app, sent.or(guard::authorization(&headers))).await;
        let opened = opened.inspect_err(|error| at_login.refuse_login(error));
        connection.session.set(opened.map_err(graphql::library_error)?).ok();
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
    let serve = move |socket: WebSocket| async move {
        let is_legacy = socket.protocol().is_some_and(|name| name == "graphql-ws");
        let (mut sink, source) = socket.split();
        let source = source.take_while(|message| ready(is_legacy || message.iter().all(|it| referee.admits(it))));
        let mending = (&mut sink).with_flat_map(|message: Message| {
            stream::iter(if is_legacy { Some(message) } else { referee.mended(message) }.map(Ok))
        });
        tokio::select! {
            () = GraphQLWebSocket::new_with_pair(mending, source, executor, protocol).on_connection_init(log_in).serve() => {}
            () = stays_anonymous => referee.miss_login(),
        }
        if let Some(farewell) = referee.farewell() {
            sink.send(farewell).await.ok();
        }
    };
    Ok(upgrade.on_upgrade(|socket| off_workers(serve(socket)).map(drop)))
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
        let api = self.app.api.clone();
        let session = session.for_next_request();
        let request = graphql::Request::read(body.to_string().as_bytes(), session.budget())?;
        // An answer that waits for the client keeps its memory set aside.
        let held = (place, Arc::clone(&session));
        let responses = stream::once(async move {
            session.check_still_admitted().await.map_or_else(refused, |()| api.stream(session, request))
        });
        Ok(Self::pump(responses.flatten().boxed()).inspect(move |_| _ = &held).boxed())
    }

    /// Makes each response in a task of its own, once the one before has been taken. A client that stops reading
    /// would otherwise leave responses half made, each of which holds a connection to the database.
    fn pump(mut responses: BoxStream<'static, Response>) -> BoxStream<'static, Response> {
        let (sender, receiver) = mpsc::channel(1);
        tokio::spawn(off_workers(async move {
            while let Ok(slot) = sender.reserve().await {
                let next = tokio::select! {
                    next = responses.next() => next,
                    () = sender.closed() => None,
                };
                let Some(response) = next else { return };
                slot.send(response);
            }
        }));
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

//! Serves connections, such that no client decides how long the server works or waits.
//!
//! The HTTP library drops a handler when its connection closes, even before the handler has begun. An ingest that has
//! arrived whole must end all the same, and be recorded. So a request that may write gets a task of its own as soon
//! as its head has come. A query can ask whether its client is still there.

use std::time::Duration;

use axum::Router;
use axum::http::Request;
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use stratigraph_service::Service;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_io_timeout::TimeoutStream;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use super::body::MAX_SILENCE;
use super::error::RouteError;

/// For the reply to the last ingest that ends after a stop.
const TIME_TO_REPLY: Duration = Duration::from_secs(1);

/// It is cancelled when nobody waits for the response any more.
#[derive(Clone, Default)]
pub struct ClientGone(pub CancellationToken);

/// Ends once the service has been stopped, and its connections have ended or been given up.
pub async fn serve(mut listener: TcpListener, router: Router, service: Service) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            (stream, _) = Listener::accept(&mut listener) => {
                connections.spawn(connect(stream, router.clone(), service.clone()));
            }
            Some(_) = connections.join_next() => {}
            () = service.stopped() => break,
        }
    }
    drop(listener);
    // A client may hold its connection for ever, so in the end only the work that has begun is waited for.
    let give_up = async {
        service.out_of_patience().await;
        service.idle().await;
        tokio::time::sleep(TIME_TO_REPLY).await;
    };
    tokio::select! {
        () = async { while connections.join_next().await.is_some() {} } => {}
        () = give_up => {}
    }
}

async fn connect(stream: TcpStream, router: Router, service: Service) {
    stream.set_nodelay(true).ok();
    let handler = service_fn(|request| begin(request, router.clone(), &service).never_error());
    // A client that reads nothing would keep the memory of its reply for ever.
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(MAX_SILENCE));
    // One that has vanished would keep its connection for ever. This also ends a connection that is idle.
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(MAX_SILENCE);
    let connection = builder.serve_connection(TokioIo::new(Box::pin(stream)), handler).with_upgrades();
    let mut connection = std::pin::pin!(connection);
    // How a connection ends is its client's business.
    tokio::select! {
        _ = connection.as_mut() => return,
        () = service.stopped() => connection.as_mut().graceful_shutdown(),
    }
    connection.await.ok();
}

fn begin(mut request: Request<Incoming>, router: Router, service: &Service) -> BoxFuture<'static, Response> {
    let gone = ClientGone::default();
    let until_dropped = gone.0.clone().drop_guard();
    request.extensions_mut().insert(gone);
    let only_reads = request.method().is_safe();
    let handling = router.oneshot(request).map(IntoResponse::into_response);
    let response = if only_reads {
        handling.boxed()
    } else {
        service.detach(handling).map(|outcome| outcome.map_err(RouteError).into_response()).boxed()
    };
    response.inspect(move |_| drop(until_dropped)).boxed()
}

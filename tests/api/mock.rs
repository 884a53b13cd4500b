//! A web server whose answers a test writes.

use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use tokio::runtime::Runtime;

pub struct Mock {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
    _runtime: Runtime,
}

#[derive(Clone, Debug)]
pub struct Call {
    /// The path and query.
    pub target: String,
    pub headers: HeaderMap,
    pub body: String,
    /// How many requests came before.
    pub number: usize,
}

impl Mock {
    pub fn start(answer: impl Fn(&Call) -> Response + Send + Sync + 'static) -> Self {
        let (runtime, calls, answer) = (Runtime::new().unwrap(), Arc::<Mutex<Vec<Call>>>::default(), Arc::new(answer));
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, log) = (format!("http://{}", listener.local_addr().unwrap()), Arc::clone(&calls));
        let handler = move |request: Request| async move {
            let (head, body) = request.into_parts();
            let body = String::from_utf8(axum::body::to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
            let call = {
                let mut log = log.lock().unwrap();
                let call = Call { target: head.uri.to_string(), headers: head.headers, body, number: log.len() };
                log.push(call.clone());
                call
            };
            tokio::task::spawn_blocking(move || answer(&call)).await.unwrap()
        };
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, calls, _runtime: runtime }
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }
}

impl Call {
    pub fn number_in(&self, parameter: &str) -> Option<usize> {
        form_urlencoded::parse(self.target.split_once('?')?.1.as_bytes())
            .find(|(name, _)| name == parameter)?
            .1
            .parse()
            .ok()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

pub fn ok(body: serde_json::Value) -> Response {
    axum::Json(body).into_response()
}

pub fn status<const N: usize>(code: u16, headers: [(&'static str, &str); N]) -> Response {
    (axum::http::StatusCode::from_u16(code).unwrap(), headers).into_response()
}

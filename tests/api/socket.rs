//! A client of `graphql-transport-ws`.

use std::net::TcpStream;

use serde_json::{Value, json};
use tungstenite::client::IntoClientRequest;
use tungstenite::stream::MaybeTlsStream;
use tungstenite::{Message, WebSocket};

use crate::support::Server;

pub struct Socket(WebSocket<MaybeTlsStream<TcpStream>>);

impl Socket {
    /// `None` if the server refuses, at the handshake or at `connection_init`.
    pub fn open(server: &Server, headers: &[(&'static str, &str)], init: Value) -> Option<Self> {
        let mut request = format!("{}/graphql", server.url.replace("http", "ws")).into_client_request().unwrap();
        for (name, value) in [("sec-websocket-protocol", "graphql-transport-ws")].iter().chain(headers) {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        let mut socket = Self(tungstenite::connect(request).ok()?.0);
        socket.send(json!({"type": "connection_init", "payload": init}));
        (socket.receive()["type"] == "connection_ack").then_some(socket)
    }

    pub fn subscribe(&mut self, id: &str, query: &str) {
        self.send(json!({"type": "subscribe", "id": id, "payload": {"query": query}}));
    }

    /// Null once the socket is closed.
    pub fn receive(&mut self) -> Value {
        match self.0.read() {
            Ok(Message::Text(text)) => serde_json::from_str(&text).unwrap(),
            _ => Value::Null,
        }
    }

    /// The code with which the server closes it next.
    pub fn closing_code(&mut self) -> u16 {
        match self.0.read() {
            Ok(Message::Close(Some(frame))) => frame.code.into(),
            other => panic!("{other:?}"),
        }
    }

    pub fn send(&mut self, message: Value) {
        self.0.send(Message::text(message.to_string())).unwrap();
    }
}

//! What `graphql-transport-ws` asks for and the library does not do.
//!
//! Clients go by the closing code to decide whether to try again, and by the type of a message to tell a request that
//! was refused from its results. So the messages pass through here, both ways.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::ws::{CloseFrame, Message, close_code};
use foldhash::HashMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use stratigraph_model::{Code, Error};

const BAD_MESSAGE: u16 = 4400;
const NOT_LOGGED_IN: u16 = 4401;
const FORBIDDEN: u16 = 4403;
const LOGIN_TIMED_OUT: u16 = 4408;
const REPEATED_ID: u16 = 4409;

/// Its clones watch the same socket.
#[derive(Clone, Default)]
pub struct Referee(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    has_init: bool,
    operations: HashMap<String, Stage>,
    /// How the socket is to be closed.
    verdict: Option<CloseFrame>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Asked,
    Answering,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum FromClient {
    ConnectionInit,
    Ping,
    Pong,
    Subscribe {
        id: String,
        #[serde(rename = "payload")]
        _payload: HasQuery,
    },
    Complete {
        id: String,
    },
}

#[derive(Deserialize)]
struct HasQuery {
    #[serde(rename = "query")]
    _query: String,
}

#[derive(Deserialize, Serialize)]
struct FromServer<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    id: String,
    #[serde(borrow)]
    payload: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Answer<'a> {
    data: Option<IgnoredAny>,
    #[serde(borrow)]
    errors: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Placed {
    path: Option<IgnoredAny>,
}

impl Referee {
    /// Whether the conversation goes on after this message of the client.
    pub fn admits(&self, message: &Message) -> bool {
        let bytes: &[u8] = match message {
            Message::Text(text) => text.as_bytes(),
            Message::Binary(bytes) => bytes,
            _ => return true,
        };
        let mut state = self.state();
        match serde_json::from_slice(bytes) {
            Err(_) => state.close(BAD_MESSAGE, "this is no message of graphql-transport-ws"),
            Ok(FromClient::ConnectionInit) => state.has_init = true,
            Ok(FromClient::Subscribe { .. }) if !state.has_init => state.close(NOT_LOGGED_IN, "Unauthorized"),
            Ok(FromClient::Subscribe { id, .. }) => {
                if state.operations.insert(id, Stage::Asked).is_some() {
                    state.close(REPEATED_ID, "an operation with this ID exists already");
                }
            }
            Ok(FromClient::Complete { id }) => _ = state.operations.remove(&id),
            Ok(FromClient::Ping | FromClient::Pong) => {}
        }
        state.verdict.is_none()
    }

    /// What is sent in the place of this message of the library.
    pub fn mended(&self, message: Message) -> Option<Message> {
        let text = match &message {
            Message::Close(frame) => {
                if let Some(frame) = frame.as_ref().filter(|frame| frame.code == close_code::PROTOCOL) {
                    self.state().close(BAD_MESSAGE, &frame.reason);
                }
                return Some(self.farewell().unwrap_or(message));
            }
            Message::Text(text) => text,
            _ => return Some(message),
        };
        let Ok(sent) = serde_json::from_str::<FromServer>(text) else { return Some(message) };
        let mut state = self.state();
        // Nothing may follow an error, nor the client's own `complete`.
        let stage = state.operations.remove(&sent.id)?;
        if sent.kind != "next" {
            return Some(message);
        }
        if let Some(errors) = sent.payload.and_then(request_errors).filter(|_| stage == Stage::Asked) {
            let error = FromServer { kind: "error", payload: Some(errors), ..sent };
            return serde_json::to_string(&error).ok().map(Message::text);
        }
        state.operations.insert(sent.id, Stage::Answering);
        Some(message)
    }

    /// The library would close as for a broken protocol, and on that clients give up for good.
    pub fn refuse_login(&self, error: &Error) {
        match error.code {
            Code::Unauthenticated => self.state().close(FORBIDDEN, "Forbidden"),
            _ => self.state().close(close_code::AGAIN, "the server cannot check tokens now"),
        }
    }

    pub fn miss_login(&self) {
        self.state().close(LOGIN_TIMED_OUT, "Connection initialisation timeout");
    }

    /// The closing message that is due, once.
    pub fn farewell(&self) -> Option<Message> {
        self.state().verdict.take().map(|frame| Message::Close(Some(frame)))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn close(&mut self, code: u16, reason: &str) {
        self.verdict.get_or_insert(CloseFrame { code, reason: reason.into() });
    }
}

/// The errors of a response, if its request could not be run at all. Those of a field have a path.
fn request_errors(response: &RawValue) -> Option<&RawValue> {
    let Answer { data: None, errors: Some(errors) } = serde_json::from_str(response.get()).ok()? else { return None };
    let placed: Vec<Placed> = serde_json::from_str(errors.get()).ok()?;
    placed.iter().all(|error| error.path.is_none()).then_some(errors)
}

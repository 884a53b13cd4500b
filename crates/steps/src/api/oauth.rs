//! Gets tokens by OAuth2's client credentials grant (RFC 6749, 4.4).

use std::collections::BTreeMap;

use reqwest::{RequestBuilder, StatusCode, Url};
use serde::Deserialize;
use stratigraph_model::{Code, Error, Result, quoted};

use super::Meter;
use super::settings::ClientAuth;
use super::transport::{RawReply, Transport, refusal};

/// Takes the secrets out of an endpoint's own words.
pub type Hide<'a> = &'a (dyn Fn(&str) -> String + Sync);

pub struct OAuth {
    pub url: Url,
    pub client_id: String,
    pub client_secret: String,
    /// Both are tried, unless one is given.
    pub client_auth: Option<ClientAuth>,
    /// The scope, and whatever else the endpoint wants.
    pub parameters: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
struct TokenReply {
    access_token: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

impl OAuth {
    pub async fn new_token(&self, transport: &Transport, hide: Hide<'_>, meter: &dyn Meter) -> Result<String> {
        let ask = async |way: ClientAuth| {
            let reply = transport.send(|| self.request(transport, way), meter).await?;
            read_token(&reply, hide)
        };
        let mut token = ask(self.client_auth.unwrap_or(ClientAuth::Form)).await;
        if let Err(first) = &token
            && first.code == Code::Unauthenticated
            && self.client_auth.is_none()
        {
            let first = first.clone();
            // Either reason may be the one that matters, as we do not know which way the endpoint wants.
            token = ask(ClientAuth::Basic).await.map_err(|second| match second.fault() == first.fault() {
                true => first,
                false => Error::new(first.code, format_args!("{first}; with Basic authentication, {second}")),
            });
        }
        token.map_err(|error| error.at("tokenUrl"))
    }

    fn request(&self, transport: &Transport, way: ClientAuth) -> RequestBuilder {
        let mut request = transport.http.post(self.url.clone());
        let mut form = vec![("grant_type", "client_credentials")];
        match way {
            ClientAuth::Form => form.extend([("client_id", &*self.client_id), ("client_secret", &*self.client_secret)]),
            // Section 2.3.1 has both parts encoded as in a form first.
            ClientAuth::Basic => {
                let encode = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
                request = request.basic_auth(encode(&self.client_id), Some(encode(&self.client_secret)));
            }
        }
        form.extend(self.parameters.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        request.form(&form)
    }
}

fn read_token(RawReply { status, body, .. }: &RawReply, hide: Hide) -> Result<String> {
    let reply: TokenReply = serde_json::from_slice(body).unwrap_or_default();
    let error = match (*status, reply.access_token) {
        (status, Some(token)) if status.is_success() => return Ok(token),
        (status, None) if status.is_success() => Error::invalid("its reply has no access_token"),
        (StatusCode::BAD_REQUEST, _) => Error::new(Code::Unauthenticated, refusal(*status)),
        _ => refusal(*status),
    };
    let reasons: Vec<String> = reply.error.into_iter().chain(reply.error_description).collect();
    if reasons.is_empty() {
        return Err(error);
    }
    let reason = quoted(&hide(&reasons.join(": ")));
    Err(Error::new(error.code, format_args!("{error} and says {reason}")))
}

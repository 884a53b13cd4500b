//! How to reach an API, as an integration's file says it.
//!
//! Doc comments here are the descriptions in `integration.schema.json`.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};

use jmespath::{Rcvar, Variable};
use schemars::JsonSchema;
use serde::Deserialize;
use stratigraph_model::{Error, Result};
use stratigraph_sources::expression::{Expression, scalar_text};
use stratigraph_sources::records::Item;

use crate::local::Environment;
use crate::template::{Template, Values};

/// The API that the steps call.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    /// Paths are added to this URL. No request goes to another origin.
    pub base_url: Template,
    /// How to log in.
    pub auth: Option<Auth>,
    /// Headers for every request. One with an input that was left out is not sent.
    #[serde(default)]
    pub headers: BTreeMap<String, Template>,
    /// Where the list is in a reply. By default the reply itself.
    pub items: Option<Path>,
    /// How to get the next page. By default there is only one.
    pub paging: Option<Paging>,
    /// How many requests may run at a time; 8 by default.
    pub concurrency: Option<NonZeroU16>,
    /// The most requests to start in a second.
    pub requests_per_second: Option<f64>,
    /// How often to try again after a 5xx status or a network error; 4 by default.
    pub retries: Option<u8>,
    /// How long one request may take; 60 by default.
    pub timeout_seconds: Option<NonZeroU16>,
    /// A PEM file with the certificates of a private CA, which are trusted besides the system's.
    pub ca_file: Option<Template>,
    /// Accepts any certificate, such as a self-signed one. Anyone on the way can then read the credential.
    #[serde(default)]
    pub insecure: bool,
    /// Takes only the path and query of a link to a next page, for an API that writes its inner address there.
    #[serde(default)]
    pub behind_proxy: bool,
    #[serde(skip)]
    pub values: Values,
    /// For a command that prints the token.
    #[serde(skip)]
    pub environment: Environment,
}

/// One way to log in.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum Auth {
    /// Sends `Authorization: Bearer` and this token.
    Bearer(Template),
    /// HTTP basic authentication.
    Basic { username: Template, password: Template },
    /// Sends an API key in a header.
    Header { name: String, value: Template },
    /// Sends an API key as a query parameter.
    Query { name: String, value: Template },
    /// Gets a token with OAuth2 client credentials, and a new one when it is rejected.
    Oauth2 {
        token_url: Template,
        client_id: Template,
        client_secret: Template,
        scope: Option<String>,
        /// How the ID and the secret are sent. By default in the form, and if that is refused, by Basic.
        client_auth: Option<ClientAuth>,
        /// Further fields of the form, such as `audience`.
        #[serde(default)]
        params: BTreeMap<String, Template>,
    },
    /// Logs in for a session's token, and again when that is rejected.
    Session {
        /// The path under `baseUrl` to which the login is posted.
        post: String,
        /// With `password`, for a login by Basic authentication.
        username: Option<Template>,
        password: Option<Template>,
        /// The fields of the JSON that the login sends.
        #[serde(default)]
        body: BTreeMap<String, Template>,
        /// Where the token is in the reply. By default it is the reply itself.
        token: Option<Box<Path>>,
        /// The header that takes the token. By default it goes as `Authorization: Bearer`.
        header: Option<String>,
    },
    /// Runs this program, with these arguments, for a bearer token, and again when that is rejected.
    Command(Vec<Template>),
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ClientAuth {
    Form,
    Basic,
}

/// Where a request has its paging parameters.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Place {
    Query,
    Body,
}

/// How a list is cut into pages.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Paging {
    pub style: Style,
    /// For `nextUrl` and `cursor`: where that is in a reply. The list ends where it is null or empty.
    pub next: Option<Path>,
    /// The parameter for the cursor, offset or page; by default the style's name. In a body it is a path, such
    /// as `variables.after`.
    pub param: Option<String>,
    /// Where `param` and `sizeParam` go. By default in the body of a `post`, and in the query of a `get`.
    #[serde(rename = "in")]
    pub place: Option<Place>,
    /// For `offset`: the number of the first item; 0 by default, and 1 for SCIM.
    pub first_offset: Option<u32>,
    /// For `page`: the number of the first; 1 by default.
    pub first_page: Option<u32>,
    /// For `page`: where the number of pages is in a reply.
    pub total_pages: Option<Path>,
    /// Where the number of all items is in a reply. Getting fewer is a failure.
    pub total: Option<Path>,
    /// How many items to ask for in a page.
    pub size: Option<NonZeroU32>,
    /// The parameter for `size`; `limit` by default.
    pub size_param: Option<String>,
    /// Stops at the declared `total` or `totalPages`, for an API that fails when it is asked for a page past its end.
    #[serde(default)]
    pub trust_total: bool,
    /// Fields and headers that look like signs of more items and are none, such as `count` or `meta.total`.
    #[serde(default)]
    pub ignore: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Style {
    /// One reply has all items. A link to a next page is followed all the same.
    #[default]
    None,
    /// The `Link` header has the next URL.
    Link,
    /// The body has the next URL.
    NextUrl,
    /// The body has a cursor to send back.
    Cursor,
    /// The number of items so far is sent, up to an empty page.
    Offset,
    /// Pages are numbered, up to an empty page.
    Page,
}

/// A JMESPath expression, such as `id` or `device.id`.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Path(#[schemars(with = "String")] Expression);

impl Paging {
    pub fn parameter(&self) -> &str {
        self.param.as_deref().unwrap_or(match self.style {
            Style::Offset => "offset",
            Style::Page => "page",
            Style::None | Style::Link | Style::NextUrl | Style::Cursor => "cursor",
        })
    }

    pub fn check(&self) -> Result<()> {
        let misplaced = [
            ("next", self.next.is_some() && !matches!(self.style, Style::NextUrl | Style::Cursor)),
            ("param", self.param.is_some() && !matches!(self.style, Style::Cursor | Style::Offset | Style::Page)),
            ("firstOffset", self.first_offset.is_some() && self.style != Style::Offset),
            ("firstPage", self.first_page.is_some() && self.style != Style::Page),
            ("totalPages", self.total_pages.is_some() && self.style != Style::Page),
        ];
        if let Some((name, _)) = misplaced.iter().find(|(_, is_misplaced)| *is_misplaced) {
            return Err(Error::invalid(format_args!("this style has no use for {name}")).at("paging"));
        }
        if self.next.is_none() && matches!(self.style, Style::NextUrl | Style::Cursor) {
            return Err(Error::invalid("this style needs next, which says where that is in a reply").at("paging"));
        }
        Ok(())
    }
}

impl Path {
    pub fn of(&self, data: &Rcvar) -> Result<Rcvar> {
        self.0.evaluate(data).map_err(|error| error.at(self.text()))
    }

    /// Fails if it uses a field whose value is unknown.
    pub fn of_item(&self, item: &Item) -> Result<Rcvar> {
        if let Some((_, cause)) = item.unknown.iter().find(|(name, _)| self.top_fields().contains(&name.as_str())) {
            return Err(Error::invalid(cause));
        }
        self.0.evaluate_on(&item.data, &item.variables).map_err(|error| error.at(self.text()))
    }

    pub fn holds_for(&self, item: &Item) -> Result<bool> {
        Ok(self.of_item(item)?.is_truthy())
    }

    /// A string or a number as text, or `None` for null and the empty string.
    pub fn scalar_of(&self, data: &Rcvar) -> Result<Option<String>> {
        self.scalar(&*self.of(data)?)
    }

    pub fn scalar(&self, value: &Variable) -> Result<Option<String>> {
        scalar_text(value).map_err(|cause| Error::invalid(format_args!("{} {cause}", self.text())))
    }

    pub fn top_fields(&self) -> Vec<&str> {
        self.0.top_fields()
    }

    pub fn fields_on_the_way(&self) -> Vec<&str> {
        self.0.fields_on_the_way()
    }

    pub fn meets_null(&self, data: &Variable) -> bool {
        self.0.meets_null(data)
    }

    pub fn finds_its_list(&self, data: &Variable) -> bool {
        self.0.finds_its_list(data)
    }

    pub fn only_field(&self) -> Option<&str> {
        self.0.only_field()
    }

    pub fn text(&self) -> &str {
        self.0.text()
    }
}

impl TryFrom<String> for Path {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Expression::with_variables(&text).map(Self)
    }
}

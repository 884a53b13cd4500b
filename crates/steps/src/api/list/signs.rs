//! Reads from a reply the signs that its list goes on, whether or not the integration declared them.
//!
//! Only the envelope is searched: the objects on the way to the list, and those beside them with names such as
//! `meta`. In `{"meta": {"total": 9}, "memory": {"total": 64}, "disks": […]}`, 9 counts and 64 does not.

use jmespath::{Rcvar, Variable};
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use stratigraph_model::letters;

use super::link::next_link;
use crate::api::request::Reply;

/// Names are in lower case, and without punctuation: `@odata.nextLink` is `odatanextlink`.
const ENVELOPES: &[&str] = &[
    "meta",
    "metadata",
    "pagination",
    "paging",
    "pager",
    "page",
    "pages",
    "pageinfo",
    "links",
    "cursors",
    "info",
    "responsemetadata",
    "resultinfo",
];
const NEXT: &[&str] = &[
    "next",
    "nexturl",
    "nextlink",
    "nexthref",
    "odatanextlink",
    "nextpage",
    "nextpageurl",
    "nextpageuri",
    "nextrecordsurl",
    "nextcursor",
    "nextpagetoken",
    "nexttoken",
    "nextmarker",
    "nextoffset",
    "continue",
    "continuationtoken",
    "lastevaluatedkey",
    "xnextpage",
    "xmscontinuation",
];
/// The parameter in which APIs with such a field take its value back.
const PARAMETERS: &[(&str, &str)] = &[
    ("nextcursor", "cursor"),
    ("nextpagetoken", "pageToken"),
    ("nexttoken", "nextToken"),
    ("continue", "continue"),
    ("nextpage", "page"),
    ("xnextpage", "page"),
];
const TRUE_IF_MORE: &[&str] =
    &["more", "hasmore", "hasnext", "hasnextpage", "hasmoreitems", "moreresults", "morerecords", "istruncated"];
const FALSE_IF_MORE: &[&str] = &["last", "islast", "lastpage", "islastpage", "done"];
/// These may be about something else, so they can say that there is more, but not that there is not.
const VAGUE: &[&str] = &["last", "done", "more"];
/// No further page has what these say is missing.
const TRUE_IF_CUT: &[&str] = &["truncated", "incompleteresults", "timedout"];
const TOTALS: &[&str] = &[
    "total",
    "count",
    "totalcount",
    "odatacount",
    "totalresults",
    "totalsize",
    "totalitems",
    "totalelements",
    "totalrecords",
    "totalentries",
    "xtotal",
    "xtotalcount",
];
const PAGE_COUNTS: &[&str] = &["pages", "totalpages", "pagecount", "lastpage", "xtotalpages"];
const PAGE_SIZES: &[&str] = &["limit", "perpage", "pagesize", "maxresults", "xperpage"];

/// A value, and the field or header in which it stands.
#[derive(Clone, Debug)]
pub struct Sign<T> {
    pub place: String,
    pub value: T,
}

#[derive(Default)]
pub struct Signs {
    pub next_url: Option<Sign<String>>,
    /// A cursor, and the parameter that usually takes it.
    pub cursor: Option<(&'static str, String)>,
    /// The place of something that says that there is a next page.
    pub more: Option<String>,
    /// The place of a flag that says so. It outweighs any sign of the end.
    pub more_flag: Option<String>,
    /// A flag says that this page is the last.
    pub is_last: bool,
    /// The place of something that says that this page lacks items.
    pub cut: Option<String>,
    /// The largest that is stated.
    pub total: Option<Sign<usize>>,
    pub page_count: Option<Sign<usize>>,
    pub page_size: Option<usize>,
    /// The length of the list as the API sent it, before the `items` expression filtered or flattened it.
    pub rows: Option<usize>,
}

struct Reader<'a> {
    signs: Signs,
    ignored: &'a [String],
}

impl Signs {
    /// `way` has the fields through which the `items` expression leads. The `ignored` places are no signs.
    pub fn of(reply: &Reply, way: &[&str], ignored: &[String]) -> Self {
        let mut reader = Reader { signs: Signs::default(), ignored };
        reader.read_headers(&reply.headers);
        let mut node = &reply.body;
        let mut prefix = String::new();
        reader.read_envelope(node, &prefix);
        let mut rest = way;
        while let Some((name, further)) = rest.split_first() {
            let Some(inner) = node.as_object().and_then(|fields| fields.get(*name)) else { break };
            rest = further;
            (node, prefix) = (inner, format!("{prefix}{name}."));
            reader.read_envelope(node, &prefix);
        }
        reader.signs.rows = node.as_array().map(Vec::len);
        reader.read_inner_lists(node, rest, &prefix);
        reader.signs.is_last &= reader.signs.more_flag.is_none();
        let asked_size = reply.url.query_pairs().find(|(name, _)| PAGE_SIZES.contains(&letters(name).as_str()));
        reader.signs.page_size = reader.signs.page_size.or(asked_size.and_then(|(_, size)| size.parse().ok()));
        // A `count` is as often the length of its page as of its list, so this one proves nothing.
        let rows = reader.signs.rows;
        let is_count = |place: &str| place.rsplit('.').next() == Some("count");
        reader.signs.total.take_if(|total| is_count(&total.place) && total.value > 0 && Some(total.value) == rows);

        // GraphQL answers with what it could resolve, and lists what it could not.
        for name in ["errors", "error"] {
            let error = reply.body.get_field(name);
            let is_reported = error.is_truthy() && !error.is_number();
            if is_reported && !way.contains(&name) && !reader.ignores(name) {
                reader.signs.cut = Some(name.to_owned());
            }
        }
        match reply.status {
            StatusCode::ACCEPTED => reader.signs.cut = Some("the status 202".to_owned()),
            StatusCode::PARTIAL_CONTENT if reader.signs.total.is_none() => reader.say_more("the status 206"),
            _ => {}
        }
        reader.signs
    }
}

impl Reader<'_> {
    fn ignores(&self, place: &str) -> bool {
        self.ignored.iter().any(|ignored| ignored.eq_ignore_ascii_case(place))
    }

    /// With `orgs[].repos.nodes[]`, each organization has pages of its own, for which no request of ours can ask.
    fn read_inner_lists(&mut self, node: &Rcvar, way: &[&str], prefix: &str) {
        let Some((name, further)) = way.split_first() else { return };
        if let Some(elements) = node.as_array() {
            return elements.iter().for_each(|element| self.read_inner_lists(element, way, prefix));
        }
        let mut inner = Reader { signs: Signs::default(), ignored: self.ignored };
        inner.read_envelope(node, prefix);
        self.signs.cut = self.signs.cut.take().or(inner.signs.more_flag);
        if node.is_object() {
            self.read_inner_lists(&node.get_field(name), further, &format!("{prefix}{name}."));
        }
    }

    fn read_headers(&mut self, headers: &HeaderMap) {
        if let Some(url) = next_link(headers).filter(|_| !self.ignores("link")) {
            self.set_next_url("link", url);
        }
        for (name, value) in headers {
            let (name, Ok(text)) = (name.as_str(), value.to_str()) else { continue };
            if name == "content-range" && !self.ignores(name) {
                // As in `items 0-24/319`.
                let total = text.rsplit_once('/').and_then(|(_, total)| total.trim().parse().ok());
                raise(&mut self.signs.total, name, total);
            } else if name.starts_with("x-") || name.starts_with("total") {
                self.read_field(&letters(name), name, &Variable::String(text.trim().to_owned()));
            }
        }
    }

    fn read_envelope(&mut self, node: &Rcvar, prefix: &str) {
        for (name, value) in node.as_object().into_iter().flatten() {
            let word = letters(name);
            let place = format!("{prefix}{name}");
            if ENVELOPES.contains(&word.as_str()) && value.is_object() && !self.ignores(&place) {
                self.read_envelope(value, &format!("{place}."));
            } else {
                self.read_field(&word, &place, value);
            }
        }
    }

    fn read_field(&mut self, word: &str, place: &str, value: &Variable) {
        if self.ignores(place) {
            return;
        }
        match value {
            Variable::Bool(flag) if TRUE_IF_CUT.contains(&word) && *flag => self.signs.cut = Some(place.to_owned()),
            Variable::Bool(flag) if TRUE_IF_MORE.contains(&word) || FALSE_IF_MORE.contains(&word) => {
                let has_more = *flag == TRUE_IF_MORE.contains(&word);
                if has_more {
                    self.say_more(place);
                    self.signs.more_flag = Some(place.to_owned());
                } else if !VAGUE.contains(&word) {
                    self.signs.is_last = true;
                }
            }
            Variable::Array(links) if word == "links" => {
                let is_next = |link: &&Rcvar| link.get_field("rel").as_string().is_some_and(|rel| rel == "next");
                links.iter().filter(is_next).for_each(|link| self.read_next("next", place, link));
            }
            _ if NEXT.contains(&word) => self.read_next(word, place, value),
            _ if TOTALS.contains(&word) => raise(&mut self.signs.total, place, count(value)),
            _ if PAGE_COUNTS.contains(&word) => raise(&mut self.signs.page_count, place, count(value)),
            _ if PAGE_SIZES.contains(&word) => self.signs.page_size = count(value),
            _ if word == "remainingitemcount" && count(value) > Some(0) => self.say_more(place),
            _ => {}
        }
    }

    fn read_next(&mut self, word: &str, place: &str, value: &Variable) {
        let text = match value {
            Variable::String(text) => text.clone(),
            // APIs write 0 and -1 for none.
            Variable::Number(number) if number.as_u64() > Some(0) => number.to_string(),
            Variable::Bool(true) => return self.say_more(place),
            Variable::Object(fields) => {
                let url = ["href", "url", "uri", "link"].iter().find_map(|name| fields.get(*name)?.as_string());
                let has_values = fields.values().any(|value| value.is_truthy());
                return match url {
                    Some(url) if !url.is_empty() => self.set_next_url(place, url),
                    None if has_values => self.say_more(place),
                    _ => {}
                };
            }
            _ => return,
        };
        let parameter = PARAMETERS.iter().find(|(field, _)| *field == word).map(|(_, parameter)| *parameter);
        // A cursor in base64 may start with a slash too.
        let is_cursor = word.ends_with("token") || word.ends_with("cursor") || word == "continue";
        if !is_cursor && ["http://", "https://", "/", "?"].iter().any(|start| text.starts_with(start)) {
            self.set_next_url(place, &text);
        } else if !text.is_empty() {
            self.say_more(place);
            self.signs.cursor = self.signs.cursor.take().or(parameter.map(|parameter| (parameter, text)));
        }
    }

    fn set_next_url(&mut self, place: &str, url: &str) {
        self.say_more(place);
        self.signs.next_url.get_or_insert_with(|| Sign { place: place.to_owned(), value: url.to_owned() });
    }

    fn say_more(&mut self, place: &str) {
        self.signs.more.get_or_insert_with(|| place.to_owned());
    }
}

pub fn count(value: &Variable) -> Option<usize> {
    match value {
        Variable::String(text) => text.parse().ok(),
        Variable::Number(number) => number.as_f64().filter(|it| *it >= 0.0 && it.fract() == 0.0).map(|it| it as usize),
        // Elasticsearch has `{"value": 12, "relation": "eq"}`.
        Variable::Object(fields) => count(fields.get("value")?),
        _ => None,
    }
}

/// Keeps the larger of two stated numbers.
pub fn raise(largest: &mut Option<Sign<usize>>, place: &str, number: Option<usize>) {
    if let Some(value) = number.filter(|number| largest.as_ref().is_none_or(|sign| *number > sign.value)) {
        *largest = Some(Sign { place: place.to_owned(), value });
    }
}

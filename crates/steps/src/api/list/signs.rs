//! The signs in a reply that came over HTTP: those of its body, and what its status and its headers add.

use reqwest::StatusCode;
use stratigraph_model::text_of;
use stratigraph_sources::signs::{Search, Signs};

use super::link::link_to;
use super::reading::Next;
use crate::api::request::Reply;
use crate::api::settings::Paging;

/// `way` has the fields through which the `items` expression leads. `asked` is how this page was asked for.
pub fn signs_of(reply: &Reply, way: &[&str], paging: &Paging, asked: Option<&Next>) -> Signs {
    let mut search = Search::new(way, &paging.ignore);
    for declared in [&paging.next, &paging.total, &paging.total_pages].into_iter().flatten() {
        search.declare(&declared.fields_on_the_way());
    }
    search.read_path(reply.url.path());
    reply.url.query_pairs().for_each(|(name, value)| search.read_parameter(&name, &value));
    if let Some(Next::Parameter { name, value }) = asked {
        search.read_parameter(name, &text_of(value));
    }
    read_headers(&mut search, reply);
    search.read_body(&reply.body);

    let mut signs = search.finish();
    match reply.status {
        StatusCode::ACCEPTED => signs.cut = Some("the status 202".to_owned()),
        StatusCode::PARTIAL_CONTENT if signs.total.is_none() => {
            _ = signs.more.get_or_insert("the status 206".to_owned())
        }
        _ => {}
    }
    signs
}

fn read_headers(search: &mut Search, reply: &Reply) {
    if !search.ignores("link") {
        link_to(&reply.headers, "next").inspect(|url| search.findings.say_next_url("link", url));
        link_to(&reply.headers, "prev").inspect(|_| search.findings.say_earlier("link"));
    }
    for (name, value) in &reply.headers {
        let (name, Ok(text)) = (name.as_str(), value.to_str()) else { continue };
        if name == "content-range" && !search.ignores(name) {
            // As in `items 0-24/319`.
            search.findings.say_total(name, text.rsplit_once('/').and_then(|(_, total)| total.trim().parse().ok()));
        } else {
            search.read_header(name, text);
        }
    }
}

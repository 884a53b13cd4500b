//! What each field says by its name and its value, and what they all come to.

use std::rc::Rc;

use jmespath::{Rcvar, Variable};
use stratigraph_model::letters;

use super::holder::Holder;
use super::name::{Meaning, Name, tells_of_a_cut};
use super::value::{count, flag, is_an_error, lower_bound, mentions_a_cut, says_none, unwrapped};
use super::{Sign, Signs, raise};

/// The parameter in which APIs with such a field take its value back.
const PARAMETERS: &[(&str, &str)] = &[
    ("nextcursor", "cursor"),
    ("nextpagetoken", "pageToken"),
    ("nexttoken", "nextToken"),
    ("continue", "continue"),
    ("nextpage", "page"),
    ("xnextpage", "page"),
    ("offset", "offset"),
    ("position", "position"),
];

#[derive(Default)]
pub struct Findings {
    signs: Signs,
    /// The places of a cursor and of a truncation, whose weight depends on the other signs.
    cursor: Option<String>,
    truncation: Option<String>,
}

/// A field of a reply, or a header.
pub(super) struct Field<'a> {
    pub text: &'a str,
    pub name: Rc<Name>,
    pub place: String,
    pub value: &'a Variable,
    pub holder: Holder,
}

impl Findings {
    pub fn say_next_url(&mut self, place: &str, url: &str) {
        self.say_more(place);
        self.signs.next_url.get_or_insert_with(|| Sign { place: place.to_owned(), value: url.to_owned() });
    }

    pub fn say_earlier(&mut self, place: &str) {
        self.signs.earlier.get_or_insert_with(|| place.to_owned());
    }

    pub fn say_total(&mut self, place: &str, total: Option<usize>) {
        raise(&mut self.signs.total, place, total);
    }

    pub(super) fn say_page_size(&mut self, place: &str, size: Option<usize>) {
        if let Some(value) = size {
            self.signs.page_size = Some(Sign { place: place.to_owned(), value });
        }
    }

    pub(super) fn say_list(&mut self, list: &Rcvar) {
        self.signs.list = Some(Rcvar::clone(list));
    }

    pub(super) fn say_cut(&mut self, place: &str) {
        self.signs.cut.get_or_insert_with(|| place.to_owned());
    }

    fn say_more(&mut self, place: &str) {
        self.signs.more.get_or_insert_with(|| place.to_owned());
    }

    pub(super) fn weigh(self) -> Signs {
        let Self { mut signs, cursor, truncation } = self;
        if let Some(place) = truncation {
            // A further page has the rest, if there is a way to ask for it.
            let slot = if signs.more.is_some() || cursor.is_some() { &mut signs.more_flag } else { &mut signs.cut };
            slot.get_or_insert(place);
        }
        signs.is_last &= signs.more_flag.is_none();
        if !signs.is_last {
            signs.more = signs.more.or(cursor);
        } else if signs.more.is_none() {
            signs.cursor = None;
        }
        // A `count` is as often the length of its page as of its list, so this one proves nothing.
        let is_bare_count = |place: &str| {
            let name = Name::new(place, &[]);
            name.has(&["count"]) && !name.has(&["total", "odata"])
        };
        let rows = signs.rows();
        signs.total.take_if(|total| total.value > 0 && Some(total.value) == rows && is_bare_count(&total.place));
        signs
    }

    /// `asked` has the values that the request had.
    pub(super) fn read(&mut self, field: &Field, asked: &[String]) {
        let Field { name, place, value, holder, .. } = field;
        if name.has(&["link"]) {
            self.read_links(field, asked);
        }
        let is_a_status = holder.speaks_of_the_reply() && name.has(&["status", "state", "code", "result"]);
        if is_a_status && unwrapped(value).as_string().is_some_and(|text| tells_of_a_cut(text)) {
            self.say_cut(place);
        }
        let flag = flag(value).map(|flag| flag != name.has(&["no", "not"]));
        let Some(meaning) = name.meaning(flag.is_some()) else { return };
        let is_set = flag.unwrap_or_else(|| !says_none(value));
        match meaning {
            Meaning::Total | Meaning::Length => self.read_total(field, meaning),
            Meaning::PageCount => raise(&mut self.signs.page_count, place, count(value)),
            Meaning::PageSize if field.is_certain() => self.say_page_size(place, count(value)),
            Meaning::End => self.read_flag(field, !is_set),
            Meaning::Next | Meaning::More if flag.is_some() => self.read_flag(field, is_set),
            // GraphQL answers with what it could resolve, and lists what it could not.
            Meaning::Errors if holder.speaks_of_the_list() && is_an_error(value) => self.say_cut(place),
            _ if !is_set => {}
            Meaning::Cut => self.say_cut(place),
            Meaning::Warnings if mentions_a_cut(value) => self.say_cut(place),
            // AWS says `IsTruncated` on every page but the last.
            Meaning::Truncated if name.has(&["is"]) => self.read_flag(field, true),
            Meaning::Truncated => _ = self.truncation.get_or_insert_with(|| place.clone()),
            Meaning::More => self.say_more(place),
            Meaning::Next | Meaning::Cursor => self.read_next(field, meaning, asked),
            Meaning::Position if value.is_string() && count(value).is_none() => {
                self.read_next(field, Meaning::Cursor, asked);
            }
            // Some APIs give the number of the first page as that of the one before it.
            Meaning::Earlier if name.is_plain && count(value).is_none() => self.say_earlier(place),
            Meaning::PageSize | Meaning::Errors | Meaning::Warnings | Meaning::Position | Meaning::Earlier => {}
        }
    }

    /// As in `"links": [{"rel": "next", "href": "…"}]`.
    fn read_links(&mut self, field: &Field, asked: &[String]) {
        let is_next = |link: &&Rcvar| {
            ["rel", "relation"].iter().any(|name| link.get_field(name).as_string().is_some_and(|rel| rel == "next"))
        };
        for link in field.value.as_array().into_iter().flatten().filter(is_next) {
            let name = Rc::clone(&field.name);
            self.read_next(&Field { name, place: field.place.clone(), value: link, ..*field }, Meaning::Next, asked);
        }
    }

    fn read_flag(&mut self, field: &Field, has_more: bool) {
        if has_more {
            self.say_more(&field.place);
            self.signs.more_flag = Some(field.place.clone());
        }
        // A bare `done` may be about something else. So it can say that there is more, but not that there is not.
        self.signs.is_last |= !has_more && field.is_certain() && !field.name.is_one_word();
    }

    fn read_total(&mut self, field: &Field, meaning: Meaning) {
        let Field { place, value, .. } = field;
        if let Some(at_least) = lower_bound(value) {
            // Such a number is where the counting stopped, so a list that only reaches it is not whole.
            return raise(&mut self.signs.doubtful_total, place, Some(at_least.saturating_add(1)));
        }
        // As in `"counts": {"up": 5, "down": 3}`.
        let largest_part = || value.as_object()?.values().filter_map(|part| count(part)).max();
        match count(value) {
            total @ Some(_) if meaning == Meaning::Total && field.is_certain() => self.say_total(place, total),
            total => raise(&mut self.signs.doubtful_total, place, total.or_else(largest_part)),
        }
    }

    fn read_next(&mut self, field: &Field, meaning: Meaning, asked: &[String]) {
        let Field { name, place, .. } = field;
        let value = unwrapped(field.value);
        let href = || ["href", "url", "uri", "link"].iter().find_map(|name| value.as_object()?.get(*name));
        let (text, is_link) = match (value, href()) {
            (Variable::String(text), _) => (text.clone(), false),
            (Variable::Number(number), _) => (number.to_string(), false),
            (_, Some(href)) if says_none(href) => return,
            (_, Some(href)) => (href.as_string().cloned().unwrap_or_default(), href.is_string()),
            _ => (String::new(), false),
        };
        if meaning == Meaning::Next {
            self.say_more(place);
        } else if text.is_empty() || !asked.contains(&text) {
            self.cursor.get_or_insert_with(|| place.clone());
        }
        if !field.is_certain() {
            return;
        }
        // A cursor in base64 may start with a slash too.
        let is_cursor = meaning == Meaning::Cursor || name.has(&["token", "cursor"]);
        if is_link || !is_cursor && ["http://", "https://", "/", "?"].iter().any(|start| text.starts_with(start)) {
            self.say_next_url(place, &text);
        } else if let Some((_, parameter)) = PARAMETERS.iter().find(|(known, _)| *known == letters(field.text))
            && !text.is_empty()
        {
            self.signs.cursor.get_or_insert((parameter, text));
        }
    }
}

impl Field<'_> {
    /// Whether it is surely about the list. Only then is it followed, or believed that there is no more.
    fn is_certain(&self) -> bool {
        self.name.is_plain && self.holder.speaks_of_the_list()
    }
}

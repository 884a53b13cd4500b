//! Goes through a reply's headers and its envelope, and gathers what they say.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;
use jmespath::{Rcvar, Variable};
use stratigraph_model::letters;

use super::name::{Meaning, Name, tells_of_a_cut, words_of};
use super::value::{count, flag, is_open_ended, says_none, unwrapped};
use super::{Sign, Signs, raise};

/// The parameter in which APIs with such a field take its value back.
const PARAMETERS: &[(&str, &str)] = &[
    ("nextcursor", "cursor"),
    ("nextpagetoken", "pageToken"),
    ("nexttoken", "nextToken"),
    ("continue", "continue"),
    ("nextpage", "page"),
    ("xnextpage", "page"),
];
/// An object with one of these is a thing of its own, such as the host around a list of its disks.
const IDENTIFIERS: [&str; 4] = ["id", "uuid", "name", "hostname"];

pub struct Search<'a> {
    signs: Signs,
    /// The fields through which the `items` expression leads.
    way: &'a [&'a str],
    /// The places that the user says are no signs.
    ignored: &'a [String],
    /// The values that the request had. A reply may repeat its own cursor.
    asked: Vec<String>,
    list_words: Vec<String>,
    /// Many records have the same fields.
    names: HashMap<String, Rc<Name>>,
    /// The places of a cursor and of a truncation, whose weight depends on the other signs.
    cursor: Option<String>,
    truncation: Option<String>,
}

/// What sort of object a field stands in.
#[derive(Clone, Copy, PartialEq)]
enum Holder {
    /// It contains the list, or is the `meta` of one that does.
    Envelope,
    /// Any other object in the envelope.
    Aside,
    /// Its fields are its own, unless their names leave no doubt.
    Record,
}

struct Field<'a> {
    text: &'a str,
    name: Rc<Name>,
    place: String,
    value: &'a Variable,
    holder: Holder,
}

impl<'a> Search<'a> {
    pub fn new(way: &'a [&'a str], ignored: &'a [String]) -> Self {
        Self {
            signs: Signs::default(),
            way,
            ignored,
            asked: Vec::new(),
            list_words: way.iter().flat_map(|field| words_of(field)).collect(),
            names: HashMap::default(),
            cursor: None,
            truncation: None,
        }
    }

    pub fn ignores(&self, place: &str) -> bool {
        self.ignored.iter().any(|ignored| ignored.eq_ignore_ascii_case(place))
    }

    /// A parameter of the request. This comes before the reply is read.
    pub fn read_parameter(&mut self, name: &str, value: &str) {
        if self.name(name).meaning(false) == Some(Meaning::PageSize) && !self.ignores(name) {
            self.signs.page_size = value.parse().ok().map(|value| Sign { place: name.to_owned(), value });
        }
        self.asked.push(value.to_owned());
    }

    pub fn read_header(&mut self, text: &str, value: &str) {
        let name = self.name(text);
        // Proxies and quotas count down many things.
        if self.ignores(text) || name.has(&["remaining"]) && !name.is_plain {
            return;
        }
        if tells_of_a_cut(value) {
            self.say_cut(text);
        }
        let value = &Variable::String(value.trim().to_owned());
        self.read_field(&Field { text, name, place: text.to_owned(), value, holder: Holder::Envelope });
    }

    pub fn read_body(&mut self, body: &Rcvar) {
        self.read_along_the_way(body, Holder::Envelope);
    }

    /// For a document that may as well be one thing's record as a page of a list.
    pub(super) fn read_unknown_body(&mut self, body: &Rcvar) {
        self.read_along_the_way(body, Holder::Record);
    }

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

    pub fn finish(self) -> Signs {
        let Self { mut signs, cursor, truncation, .. } = self;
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
        let rows = signs.rows;
        signs.total.take_if(|total| is_bare_count(&total.place) && total.value > 0 && Some(total.value) == rows);
        signs
    }

    fn read_along_the_way(&mut self, body: &Rcvar, outermost: Holder) {
        // GraphQL answers with what it could resolve, and lists what it could not.
        for name in ["errors", "error"] {
            let error = body.get_field(name);
            if error.is_truthy() && !error.is_number() && !self.way.contains(&name) && !self.ignores(name) {
                self.say_cut(name);
            }
        }
        let mut node: &Variable = body;
        let mut holder = outermost;
        let mut prefix = String::new();
        let mut rest = self.way;
        while let Some(fields) = node.as_object() {
            let step = rest.split_first().and_then(|(name, further)| Some((*name, fields.get(*name)?, further)));
            // Where the way ends at an object, the fields of that are the records.
            holder = if step.is_some() { holder.of(fields) } else { Holder::Record };
            self.read_object(fields, &prefix, holder, step.map(|(name, ..)| name));
            let Some((name, inner, further)) = step else { break };
            prefix = format!("{prefix}{name}.");
            (node, rest, holder) = (inner, further, outermost);
        }
        self.signs.rows = node.as_array().map(Vec::len);
        self.read_inner_lists(node, rest, &prefix);
    }

    /// With `orgs[].repos.nodes[]`, each organization has pages of its own, for which no request of ours can ask.
    fn read_inner_lists(&mut self, node: &Variable, way: &[&str], prefix: &str) {
        let Some((name, further)) = way.split_first() else { return };
        for element in node.as_array().into_iter().flatten() {
            let mut inner = Self { names: std::mem::take(&mut self.names), ..Self::new(&[], self.ignored) };
            inner.read_within(element, name, further, prefix);
            self.signs.cut = self.signs.cut.take().or(inner.signs.more_flag).or(inner.signs.cut);
            self.names = inner.names;
        }
    }

    /// `name` and `further` are the rest of the way from this record.
    fn read_within(&mut self, record: &Variable, name: &str, further: &[&str], prefix: &str) {
        let Some(fields) = record.as_object() else { return };
        let cut = self.signs.cut.take();
        self.read_object(fields, prefix, Holder::Record, Some(name));
        // A record that is `unreachable` says so of itself.
        self.signs.cut = cut;
        let Some((inner, (next, rest))) = fields.get(name).zip(further.split_first()) else { return };
        let prefix = format!("{prefix}{name}.");
        self.read_within(inner, next, rest, &prefix);
        self.read_inner_lists(inner, further, &prefix);
    }

    /// The field `on_the_way` leads to the list, and so is no sign.
    fn read_object(
        &mut self,
        fields: &BTreeMap<String, Rcvar>,
        prefix: &str,
        holder: Holder,
        on_the_way: Option<&str>,
    ) {
        let beside = || fields.iter().filter(|(text, _)| Some(text.as_str()) != on_the_way);
        let other_lists: Vec<&String> =
            beside().filter(|(_, it)| it.is_array()).map(|(text, _)| text).take(16).collect();
        for (text, value) in beside() {
            let name = self.name(text);
            if holder == Holder::Record && !name.is_plain {
                continue;
            }
            let counts_another_list = name.meaning(false) == Some(Meaning::Total)
                && !name.is_plain
                && other_lists.iter().any(|list| *list != text && name.mentions(list));
            let field = Field { text, name, place: format!("{prefix}{text}"), value, holder };
            if !counts_another_list && !self.ignores(&field.place) && !self.descend(&field) {
                self.read_field(&field);
            }
        }
    }

    /// Reads an object's fields in place of the object, and tells whether it has.
    fn descend(&mut self, field: &Field) -> bool {
        let Field { name, place, value, holder, .. } = field;
        // Any other list of one object is a list of records.
        let value = if name.is_envelope() { unwrapped(value) } else { value };
        let Some(fields) = value.as_object().filter(|fields| !fields.contains_key("rel")) else { return false };
        let is_only_a_frame = match name.meaning(false) {
            None => true,
            Some(Meaning::Cursor | Meaning::Total | Meaning::PageCount) => {
                fields.keys().any(|inner| self.name(inner).meaning(false).is_some())
            }
            Some(_) => false,
        };
        let inner_holder = match holder {
            _ if !is_only_a_frame => return false,
            Holder::Envelope | Holder::Record if name.is_envelope() => Holder::Envelope,
            Holder::Envelope | Holder::Aside if !name.is_other_quantity => Holder::Aside,
            _ => return true,
        };
        if inner_holder == Holder::Envelope || inner_holder.of(fields) != Holder::Record {
            let inner_holder = if *holder == Holder::Record { Holder::Record } else { inner_holder.of(fields) };
            self.read_object(fields, &format!("{place}."), inner_holder, None);
        }
        true
    }

    fn read_field(&mut self, field: &Field) {
        let Field { name, place, value, holder, .. } = field;
        if name.has(&["link"]) {
            self.read_links(field);
        }
        let is_a_status = *holder != Holder::Record && name.has(&["status", "state", "code", "result"]);
        if is_a_status && unwrapped(value).as_string().is_some_and(|text| tells_of_a_cut(text)) {
            self.say_cut(place);
        }
        let flag = flag(value).map(|flag| flag != name.has(&["no", "not"]));
        let Some(meaning) = name.meaning(flag.is_some()) else { return };
        let is_set = flag.unwrap_or_else(|| !says_none(value));
        match meaning {
            Meaning::Total | Meaning::PageCount | Meaning::PageSize => self.read_quantity(field, meaning),
            Meaning::End => self.read_flag(field, !is_set),
            Meaning::Next | Meaning::More if flag.is_some() => self.read_flag(field, is_set),
            _ if !is_set => {}
            Meaning::Cut => self.say_cut(place),
            // AWS says `IsTruncated` on every page but the last.
            Meaning::Truncated if name.has(&["is"]) => self.read_flag(field, true),
            Meaning::Truncated => _ = self.truncation.get_or_insert_with(|| place.clone()),
            Meaning::More => self.say_more(place),
            Meaning::Next | Meaning::Cursor => self.read_next(field, meaning),
            // Some APIs give the number of the first page as that of the one before it.
            Meaning::Earlier if name.is_plain && count(value).is_none() => self.say_earlier(place),
            Meaning::Earlier => {}
        }
    }

    /// As in `"links": [{"rel": "next", "href": "…"}]`.
    fn read_links(&mut self, field: &Field) {
        let is_next = |link: &&Rcvar| {
            ["rel", "relation"].iter().any(|name| link.get_field(name).as_string().is_some_and(|rel| rel == "next"))
        };
        for link in field.value.as_array().into_iter().flatten().filter(is_next) {
            let name = Rc::clone(&field.name);
            self.read_next(&Field { name, place: field.place.clone(), value: link, ..*field }, Meaning::Next);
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

    fn read_quantity(&mut self, field: &Field, meaning: Meaning) {
        let Field { place, value, .. } = field;
        if is_open_ended(value) {
            self.say_more(place);
        }
        // As in `"counts": {"up": 5, "down": 3}`.
        let largest_part = || value.as_object()?.values().filter_map(|part| count(part)).max();
        match (meaning, count(value)) {
            (Meaning::PageSize, Some(value)) if field.is_certain() => {
                self.signs.page_size = Some(Sign { place: place.clone(), value });
            }
            (Meaning::PageSize, _) => {}
            (Meaning::PageCount, pages) => raise(&mut self.signs.page_count, place, pages),
            (_, total @ Some(_)) if field.is_certain() => self.say_total(place, total),
            (_, total) => raise(&mut self.signs.doubtful_total, place, total.or_else(largest_part)),
        }
    }

    fn read_next(&mut self, field: &Field, meaning: Meaning) {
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
        } else if text.is_empty() || !self.asked.contains(&text) {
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

    fn say_more(&mut self, place: &str) {
        self.signs.more.get_or_insert_with(|| place.to_owned());
    }

    fn say_cut(&mut self, place: &str) {
        self.signs.cut.get_or_insert_with(|| place.to_owned());
    }

    fn name(&mut self, text: &str) -> Rc<Name> {
        if let Some(known) = self.names.get(text) {
            return Rc::clone(known);
        }
        let name = Rc::new(Name::new(text, &self.list_words));
        self.names.insert(text.to_owned(), Rc::clone(&name));
        name
    }
}

impl Holder {
    /// What an object with these fields is, where one of this sort is expected.
    fn of(self, fields: &BTreeMap<String, Rcvar>) -> Self {
        if IDENTIFIERS.iter().any(|name| fields.contains_key(*name)) { Self::Record } else { self }
    }
}

impl Field<'_> {
    /// Whether it is surely about the list. Only then is it followed, or believed that there is no more.
    fn is_certain(&self) -> bool {
        self.name.is_plain && self.holder != Holder::Aside
    }
}

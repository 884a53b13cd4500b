//! Goes through a reply's headers and its envelope, and hands each field that may be a sign to the [`Findings`].

use std::rc::Rc;

use foldhash::HashMap;
use jmespath::{Rcvar, Variable};

use super::Signs;
use super::findings::{Field, Findings};
use super::holder::{Fields, Holder};
use super::name::{Meaning, Name, tells_of_a_cut, words_of};
use super::value::{count, flag, unwrapped};

/// Only so many of an object's other lists are compared with its totals, which keeps the cost linear.
const MAX_OTHER_LISTS: usize = 16;

pub struct Search<'a> {
    pub findings: Findings,
    /// The fields through which the `items` expression leads.
    way: &'a [&'a str],
    /// The places that the user says are no signs.
    ignored: &'a [String],
    /// The places from which the user reads cursors and totals.
    declared: Vec<String>,
    /// The parts of the request's path.
    path: Vec<String>,
    /// The values of its parameters. A reply may repeat its own cursor.
    asked: Vec<String>,
    list_words: Vec<String>,
    /// Many records have the same fields.
    names: HashMap<String, Rc<Name>>,
}

/// How far a search has come on its way to the list.
#[derive(Clone, Copy)]
struct Position<'a> {
    /// The fields that it has passed, each with a dot.
    prefix: &'a str,
    ahead: &'a [&'a str],
}

impl<'a> Search<'a> {
    pub fn new(way: &'a [&'a str], ignored: &'a [String]) -> Self {
        Self {
            findings: Findings::default(),
            way,
            ignored,
            declared: Vec::new(),
            path: Vec::new(),
            asked: Vec::new(),
            list_words: way.iter().flat_map(|field| words_of(field)).collect(),
            names: HashMap::default(),
        }
    }

    pub fn ignores(&self, place: &str) -> bool {
        self.ignored.iter().any(|ignored| ignored.eq_ignore_ascii_case(place))
    }

    /// The fields that lead to a cursor or a total. This and what is known of the request come before the reply.
    pub fn declare(&mut self, way: &[&str]) {
        self.declared.push(way.join("."));
    }

    pub fn read_path(&mut self, path: &str) {
        self.path = path.split('/').map(str::to_owned).collect();
    }

    pub fn read_parameter(&mut self, name: &str, value: &str) {
        if self.name(name).meaning(false) == Some(Meaning::PageSize) && !self.ignores(name) {
            self.findings.say_page_size(name, value.parse().ok());
        }
        self.asked.push(value.to_owned());
    }

    pub fn read_header(&mut self, text: &str, value: &str) {
        if self.ignores(text) {
            return;
        }
        if tells_of_a_cut(value) {
            self.findings.say_cut(text);
        }
        let name = self.name(text);
        // ASP.NET's `X-Pagination` has a whole envelope.
        let envelope = Variable::from_json(value).ok().filter(|json| json.is_object() && name.is_envelope());
        let value = &envelope.unwrap_or_else(|| Variable::String(value.trim().to_owned()));
        self.read_field(&Field { text, name, place: text.to_owned(), value, holder: Holder::Envelope });
    }

    pub fn read_body(&mut self, body: &Rcvar) {
        let holder = body.as_object().map_or(Holder::Envelope, |fields| Holder::of_reply(fields, &self.path));
        self.read_body_as(body, holder);
    }

    pub(super) fn read_body_as(&mut self, body: &Rcvar, holder: Holder) {
        self.walk(body, holder, Position { prefix: "", ahead: self.way });
    }

    pub fn finish(self) -> Signs {
        self.findings.weigh()
    }

    /// `holder` is what the node is, if it is an object.
    fn walk(&mut self, node: &Rcvar, holder: Holder, position: Position) {
        match (&**node, position.ahead.split_first()) {
            (Variable::Array(_), None) => self.findings.say_list(node),
            (Variable::Array(elements), Some(_)) => match elements.as_slice() {
                // With `results[0].items` and the cursor `results[0].next`, that one result is the envelope.
                [only] if self.is_declared_within(position) => self.walk(only, Holder::Envelope, position),
                _ => elements.iter().for_each(|element| self.walk_element(element, position)),
            },
            (Variable::Object(fields), Some((name, ahead))) if fields.contains_key(*name) => {
                self.read_object(fields, position.prefix, holder, Some(name));
                let inner = &fields[*name];
                let inner_holder = inner.as_object().map_or(Holder::Envelope, Holder::on_the_way);
                self.walk(inner, inner_holder, Position { prefix: &format!("{}{name}.", position.prefix), ahead });
            }
            // With `zones.*.instances`, the values of an object are the elements.
            (Variable::Object(fields), Some((name, _))) if fields.values().any(|it| !it.get_field(name).is_null()) => {
                fields.values().for_each(|element| self.walk_element(element, position));
            }
            // With `[vms, hosts][]`, no one field leads to the list.
            (Variable::Object(fields), None) if self.way.is_empty() && fields.values().any(|it| it.is_array()) => {
                self.read_object(fields, position.prefix, holder, None);
            }
            // Either the list is missing, or the way ends at an object whose fields are the records.
            (Variable::Object(fields), _) => {
                let holder = if holder == Holder::Parent { holder } else { Holder::Record };
                self.read_object(fields, position.prefix, holder, None);
            }
            _ => {}
        }
    }

    /// With `orgs[].repos.nodes[]`, each organization has pages of its own, for which no request of ours can ask.
    /// So whatever one says is missing is a cut, and nothing that it says ends the outer list.
    fn walk_element(&mut self, element: &Rcvar, position: Position) {
        let outer = std::mem::take(&mut self.findings);
        self.walk(element, element.as_object().map_or(Holder::Record, Holder::of_element), position);
        let inner = std::mem::replace(&mut self.findings, outer).weigh();
        if let Some(place) = inner.lack() {
            self.findings.say_cut(place);
        }
    }

    fn is_declared_within(&self, position: Position) -> bool {
        self.declared.iter().any(|place| place.starts_with(position.prefix))
    }

    /// The field `on_the_way` leads to the list, and so is no sign.
    fn read_object(&mut self, fields: &Fields, prefix: &str, holder: Holder, on_the_way: Option<&str>) {
        let beside = || fields.iter().filter(|(text, _)| Some(text.as_str()) != on_the_way);
        let lists = beside().filter(|(_, value)| value.is_array()).map(|(text, _)| text);
        let other_lists: Vec<&String> = lists.take(MAX_OTHER_LISTS).collect();
        for (text, value) in beside() {
            let name = self.name(text);
            if !holder.admits(&name, flag(value).is_some()) {
                continue;
            }
            let counts_another_list = name.meaning(false) == Some(Meaning::Total)
                && !name.is_plain
                && other_lists.iter().any(|list| *list != text && name.mentions(list));
            let place = format!("{prefix}{text}");
            if !counts_another_list && !self.ignores(&place) {
                self.read_field(&Field { text, name, place, value, holder });
            }
        }
    }

    fn read_field(&mut self, field: &Field) {
        let Some(fields) = self.frame_in(field) else {
            return self.findings.read(field, &self.asked);
        };
        // Elasticsearch answers with what its other shards have found.
        if field.name.has(&["shard"]) && fields.get("failed").and_then(|failed| count(failed)) > Some(0) {
            self.findings.say_cut(&field.place);
        }
        if let Some(holder) = field.holder.of_field(&field.name, fields) {
            self.read_object(fields, &format!("{}.", field.place), holder, None);
        }
    }

    /// The field's object, if that only frames further fields, as `meta` does. In `"next": {"page": 2}` it is a value.
    fn frame_in<'v>(&mut self, field: &Field<'v>) -> Option<&'v Fields> {
        // Any other list of one object is a list of records.
        let value = if field.name.is_envelope() { unwrapped(field.value) } else { field.value };
        let fields = value.as_object().filter(|fields| !fields.contains_key("rel"))?;
        let is_a_frame = match field.name.meaning(false) {
            None => true,
            Some(Meaning::Cursor | Meaning::Total | Meaning::PageCount) => {
                fields.keys().any(|inner| self.name(inner).meaning(false).is_some())
            }
            Some(_) => false,
        };
        is_a_frame.then_some(fields)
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

/// For a list within a thing's own data: the place of something which says that the list is not whole.
pub fn lack_within(thing: &Rcvar, way: &[&str], ignored: &[String]) -> Option<String> {
    let mut search = Search::new(way, ignored);
    search.read_body_as(thing, Holder::Parent);
    search.finish().lack().map(str::to_owned)
}

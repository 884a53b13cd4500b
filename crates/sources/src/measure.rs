//! Measures a text before it becomes a tree, which for `{"n":1}` takes eighty times as much memory.

use std::fmt;

use jmespath::Variable;
use quick_xml::Reader;
use quick_xml::events::Event;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use stratigraph_model::{Budget, Result};

/// A value in a tree for expressions: its own allocation, and the pointer to it.
pub const VALUE_BYTES: usize = size_of::<Variable>() + 24;
/// An object with a field has a node with room for eleven.
pub const OBJECT_BYTES: usize = 384;
/// The same two for a `serde_json::Value`.
const PLAIN_VALUE_BYTES: usize = 40;
const PLAIN_OBJECT_BYTES: usize = 640;
/// The least that a text's allocation takes.
const TEXT_BYTES: usize = 8;

/// What a tree would have.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tree {
    pub values: usize,
    /// Those of the values that are objects with a field.
    pub objects: usize,
    /// Of its strings and its fields' names.
    pub text_bytes: usize,
    /// Its root is a list.
    pub is_list: bool,
}

impl Tree {
    /// Of the first value in `json`. It checks nothing, so a faulty text gets some size too.
    pub fn of_json(json: &str) -> Self {
        let mut rest = json.trim_start().as_bytes();
        let mut tree = Self { values: 1, is_list: rest.starts_with(b"["), ..Self::default() };
        let mut depth = 0_usize;
        while let Some(byte) = rest.split_off_first() {
            match byte {
                b'"' => {
                    let length = string_length(rest);
                    tree.text_bytes += length + TEXT_BYTES;
                    rest = rest.get(length + 1..).unwrap_or_default();
                }
                b'{' | b'[' => {
                    let has_members = !matches!(rest.trim_ascii_start().first(), Some(b'}' | b']'));
                    tree.values += usize::from(has_members);
                    tree.objects += usize::from(has_members && *byte == b'{');
                    depth += 1;
                }
                b'}' | b']' => depth = depth.saturating_sub(1),
                b',' => tree.values += 1,
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
        tree
    }

    /// As `records/xml.rs` reads it, up to its first fault.
    pub fn of_xml(xml: &str) -> Self {
        let mut reader = Reader::from_str(xml);
        reader.config_mut().expand_empty_elements = true;
        reader.config_mut().check_end_names = false;
        let mut tree = Self::default();
        // The element that was opened last has neither attributes nor, so far, children.
        let mut is_bare = false;
        let mut sibling = None;
        loop {
            match reader.read_event() {
                Ok(Event::Start(tag)) => {
                    let attributes = tag.attributes().with_checks(false).count();
                    // Children of one name share a list.
                    let starts_list =
                        sibling.take().is_none_or(|end: quick_xml::events::BytesEnd| end.name() != tag.name());
                    tree.values += 1 + attributes + usize::from(starts_list);
                    tree.objects += usize::from(is_bare) + usize::from(attributes > 0);
                    tree.text_bytes += tag.len() + (attributes + 1) * TEXT_BYTES;
                    is_bare = attributes == 0;
                }
                Ok(Event::End(tag)) => {
                    is_bare = false;
                    sibling = Some(tag);
                }
                Ok(Event::Text(text)) => tree.text_bytes += text.trim().len(),
                Ok(Event::Eof) | Err(_) => return tree,
                Ok(_) => {}
            }
        }
    }

    /// Of a tree that is there, with each part counted as often as it stands in it. An expression can make one that is
    /// far larger than its memory by using a part many times, so this fails as soon as a copy would not fit `budget`.
    pub fn of_value(value: &Variable, budget: &Budget) -> Result<Self> {
        let mut tree = Self::default();
        tree.add_value(value, budget.left());
        budget.check_room(tree.plain_bytes()).map(|()| tree)
    }

    /// In the form in which expressions search it.
    pub fn bytes(&self) -> usize {
        self.values * VALUE_BYTES + self.objects * OBJECT_BYTES + self.text_bytes
    }

    /// As a `serde_json::Value`.
    pub fn plain_bytes(&self) -> usize {
        self.values * PLAIN_VALUE_BYTES + self.objects * PLAIN_OBJECT_BYTES + self.text_bytes
    }

    fn add_value(&mut self, value: &Variable, limit: usize) {
        self.values += 1;
        match value {
            _ if self.plain_bytes() > limit => {}
            Variable::String(text) => self.text_bytes += text.len(),
            Variable::Array(items) => items.iter().for_each(|item| self.add_value(item, limit)),
            Variable::Object(fields) => {
                self.objects += 1;
                for (name, field) in fields {
                    self.text_bytes += name.len();
                    self.add_value(field, limit);
                }
            }
            _ => {}
        }
    }

    fn absorb(&mut self, inner: Self) {
        self.values += inner.values;
        self.objects += inner.objects;
        self.text_bytes += inner.text_bytes;
    }
}

/// Up to the closing quote.
fn string_length(text: &[u8]) -> usize {
    let mut length = 0;
    while let Some(byte) = text.get(length).filter(|byte| **byte != b'"') {
        length += if *byte == b'\\' { 2 } else { 1 };
    }
    length.min(text.len())
}

/// For YAML, whose aliases only its reader can write out.
impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self { values: 1, ..Self::default() })
    }
}

impl<'de> Visitor<'de> for Tree {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_none<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self { text_bytes: text.len() + TEXT_BYTES, ..self })
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            self.absorb(item);
        }
        Ok(Self { is_list: true, ..self })
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        let mut is_empty = true;
        while let Some((name, field)) = fields.next_entry::<String, Self>()? {
            self.text_bytes += name.len() + TEXT_BYTES;
            self.absorb(field);
            is_empty = false;
        }
        Ok(Self { objects: self.objects + usize::from(!is_empty), ..self })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_measured_as_its_reader_would_see_it() {
        for json in [r#" {"a": [1, {}, [], "x,{y"], "b": {"c": null}} "#, "[[[true]], 2.5]", "7", r#""[""#] {
            assert_eq!(Tree::of_json(&format!("{json} [1, 2]")), serde_json::from_str(json).unwrap(), "{json}");
        }
        assert_eq!(Tree::of_json(r#"["\\", "\",", 1]"#).values, 4);
        assert_eq!(Tree::of_json(r#"["cut\"#).values, 2);
    }

    #[test]
    fn xml_has_a_list_for_each_name_and_an_object_for_each_element_with_fields() {
        // {"p": [{"n": "1"}, {"n": "2"}], "q": ["x"]}, and a list for the root.
        let tree = Tree::of_xml(r#"<host><p n="1"/><p n="2"/><q>x</q></host>"#);
        assert_eq!((tree.values, tree.objects), (9, 3));
    }
}

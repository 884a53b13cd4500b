//! Measures a text before it becomes a tree, which for `{"n":1}` takes eighty times as much memory.

use foldhash::HashMap;
use granit_parser::{Event, Parser};
use jmespath::Variable;
use stratigraph_model::{Budget, MAX_COUNTED, Result};

use crate::mend::next_quote_or_escape;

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

    /// As `records/xml.rs` reads it. It looks only at the signs, which is much faster than a reader.
    pub fn of_xml(xml: &str) -> Self {
        let mut tree = Self { text_bytes: xml.len(), ..Self::default() };
        // The element that was opened last has neither attributes nor, so far, children.
        let mut is_bare = false;
        let mut sibling: &[u8] = &[];
        for piece in xml.as_bytes().split(|byte| *byte == b'<').skip(1) {
            let tag = piece.strip_prefix(b"/").unwrap_or(piece);
            let name = tag.split(|byte| b" \t\r\n/>".contains(byte)).next().unwrap_or_default();
            if tag.len() < piece.len() {
                is_bare = false;
                sibling = name;
            } else if !tag.starts_with(b"!") && !tag.starts_with(b"?") {
                let attributes = tag.iter().filter(|byte| **byte == b'=').count();
                // Children of one name share a list.
                tree.values += 1 + attributes + usize::from(name != sibling);
                tree.objects += usize::from(is_bare) + usize::from(attributes > 0);
                let is_empty = tag.trim_ascii_end().ends_with(b"/>");
                is_bare = attributes == 0 && !is_empty;
                sibling = if is_empty { name } else { &[] };
            }
        }
        tree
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
        // Aliases of aliases multiply beyond any number.
        let sum = |own: usize, more: usize| (own + more).min(MAX_COUNTED);
        self.values = sum(self.values, inner.values);
        self.objects = sum(self.objects, inner.objects);
        self.text_bytes = sum(self.text_bytes, inner.text_bytes);
    }
}

/// Most values are a word or a number, which would take longer to count than to copy.
pub fn is_tiny(value: &Variable) -> bool {
    match value {
        Variable::String(text) => text.len() < 100,
        Variable::Array(_) | Variable::Object(_) => false,
        _ => true,
    }
}

/// Up to the closing quote.
fn string_length(text: &[u8]) -> usize {
    let mut length = next_quote_or_escape(text, 0);
    while text.get(length) == Some(&b'\\') {
        length = next_quote_or_escape(text, length + 2);
    }
    length
}

/// Measures YAML from its parser's events, with each alias written out.
#[derive(Default)]
pub struct YamlMeter {
    all: Tree,
    documents: usize,
    /// The lists and mappings that are open, outermost first.
    open: Vec<Collection>,
    anchored: HashMap<usize, Tree>,
}

struct Collection {
    anchor: usize,
    is_mapping: bool,
    members: usize,
    tree: Tree,
}

impl YamlMeter {
    pub fn measure(yaml: &str) -> Tree {
        let mut meter = Self::default();
        Parser::new_from_str(yaml).map_while(Result::ok).for_each(|(event, _)| meter.add(&event));
        meter.finish()
    }

    pub fn add(&mut self, event: &Event) {
        let one = Tree { values: 1, ..Tree::default() };
        let collection = |anchor: usize, is_mapping: bool| {
            let tree = Tree { objects: usize::from(is_mapping), is_list: !is_mapping, ..one };
            Collection { anchor, is_mapping, members: 0, tree }
        };
        match event {
            Event::SequenceStart { anchor_id, .. } => self.open.push(collection(*anchor_id, false)),
            Event::MappingStart { anchor_id, .. } => self.open.push(collection(*anchor_id, true)),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.close(),
            Event::Scalar { value, anchor_id, .. } => {
                self.add_node(Tree { text_bytes: value.len() + TEXT_BYTES, ..one }, *anchor_id);
            }
            Event::Alias { anchor_id, .. } => self.add_node(self.anchored.get(anchor_id).copied().unwrap_or(one), 0),
            _ => {}
        }
    }

    /// Several documents are a list.
    pub fn finish(mut self) -> Tree {
        while !self.open.is_empty() {
            self.close();
        }
        Tree { is_list: self.all.is_list || self.documents > 1, ..self.all }
    }

    fn close(&mut self) {
        if let Some(Collection { anchor, tree, .. }) = self.open.pop() {
            self.add_node(tree, anchor);
        }
    }

    /// An `anchor` of 0 is none.
    fn add_node(&mut self, mut node: Tree, anchor: usize) {
        if anchor > 0 {
            self.anchored.insert(anchor, node);
        }
        let Some(parent) = self.open.last_mut() else {
            self.documents += 1;
            self.all.is_list = node.is_list;
            return self.all.absorb(node);
        };
        parent.members += 1;
        let is_key = parent.is_mapping && parent.members % 2 == 1;
        node.values -= usize::from(is_key);
        parent.tree.absorb(node);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_measures_the_same_as_yaml_with_aliases() {
        for (json, yaml) in [
            (r#" {"a": ["x", [], "x,{y"], "b": {"c": "d"}} "#, r#"{a: [x, [], "x,{y"], b: {c: d}}"#),
            (r#"[{"n": "1"}, [{"n": "1"}, {"n": "1"}]]"#, "[&a {n: 1}, [*a, *a]]"),
            (r#""[""#, "'['"),
        ] {
            assert_eq!(Tree::of_json(&format!("{json} [1, 2]")), YamlMeter::measure(yaml), "{json}");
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

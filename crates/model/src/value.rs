//! Attribute values.

use super::record::take_text;

/// The numbers are stored, so they never change.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    strum::FromRepr,
    strum::VariantArray,
    strum::IntoStaticStr,
    serde::Serialize,
    serde::Deserialize,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[repr(u8)]
pub enum ValueType {
    #[default]
    Text = 0,
    MultilineText = 1,
    Integer = 2,
    Double = 3,
    Boolean = 4,
    DateTimeWithOffset = 5,
    #[strum(serialize = "JSON")]
    Json = 6,
    #[strum(serialize = "YAML")]
    Yaml = 7,
    Image = 8,
    Mask = 9,
    Date = 10,
}

/// A value in canonical form, borrowed from its [`Record`](super::Record).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value<'a> {
    pub kind: ValueType,
    pub is_array: bool,
    /// A scalar's text, or an array's items with their lengths.
    pub(super) body: &'a str,
}

/// Many values in one string, by position.
#[derive(Default)]
pub struct ValueList {
    bodies: String,
    entries: Vec<ListEntry>,
}

struct ListEntry {
    kind: ValueType,
    is_array: bool,
    /// Where its body ends. It starts where the one before ends.
    end: usize,
}

impl ValueList {
    pub fn push(&mut self, value: Value) {
        self.bodies.push_str(value.body);
        self.entries.push(ListEntry { kind: value.kind, is_array: value.is_array, end: self.bodies.len() });
    }

    #[inline]
    pub fn get(&self, position: usize) -> Value<'_> {
        let start = position.checked_sub(1).map_or(0, |before| self.entries[before].end);
        let ListEntry { kind, is_array, end } = self.entries[position];
        Value { kind, is_array, body: &self.bodies[start..end] }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value<'_>> {
        (0..self.entries.len()).map(|position| self.get(position))
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        self.bodies.capacity() + self.entries.capacity() * size_of::<ListEntry>()
    }
}

impl<'a> Value<'a> {
    pub fn is_mask(self) -> bool {
        self.kind == ValueType::Mask
    }

    /// The texts: one for a scalar, none for a mask.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = &'a str> {
        let scalar = (!self.is_array && !self.is_mask()).then_some(self.body);
        let mut rest = if self.is_array { self.body } else { "" };
        scalar.into_iter().chain(std::iter::from_fn(move || take_text(&mut rest)))
    }
}

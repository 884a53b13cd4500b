//! The attributes of one CI or one relation, packed into a single string.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use super::{Code, DISPLAY_NAME, Error, Result, SHARED, Value, ValueType, quoted};

/// Attributes in order of name. Equal attributes give equal strings, so an unchanged CI is
/// recognized by one comparison, and costs one allocation however many attributes it has.
///
/// Each attribute is its name, a tag and its value's body. The name and the body follow their
/// lengths. Lengths and tags are ASCII, which keeps the whole a valid `str`. This layout is stored.
#[derive(Clone, Default, Eq)]
pub struct Record(Arc<str>);

const MAX_VALUE_BYTES: usize = 16 << 20;
const ARRAY_TAG: u8 = 0x20;
const MORE_DIGITS: u8 = 0x40;

/// An empty record means that there is none, and a relation needs no attribute in order to exist. So its record has
/// one more entry, under a name that no attribute can have.
const EXISTS: &str = "";

static BARE: LazyLock<Record> =
    LazyLock::new(|| Record::from_sorted([(EXISTS, Value { kind: ValueType::Text, is_array: false, body: "" })]));

impl Record {
    /// That of a relation without attributes. All share its memory.
    pub fn bare() -> Self {
        BARE.clone()
    }

    /// That of a relation with these attributes.
    pub fn of_relation(attributes: &Self) -> Self {
        if attributes.is_empty() { Self::bare() } else { Self::from_sorted(BARE.iter().chain(attributes.iter())) }
    }

    pub fn is_bare(&self) -> bool {
        *self == *BARE
    }

    /// Packs attributes that are in order of name, each name once.
    pub fn from_sorted<'a>(attributes: impl IntoIterator<Item = (&'a str, Value<'a>)>) -> Self {
        let mut packed = String::with_capacity(512);
        for (name, value) in attributes {
            push_text(&mut packed, name);
            packed.push(char::from(value.kind as u8 | if value.is_array { ARRAY_TAG } else { 0 }));
            push_text(&mut packed, value.body);
        }
        Self(packed.into())
    }

    /// Takes back what [`Self::packed`] gave, if it has exactly `count` attributes.
    pub fn from_packed(packed: Arc<str>, count: usize) -> Option<Self> {
        let mut rest = &*packed;
        for _ in 0..count {
            take_attribute(&mut rest)?;
        }
        rest.is_empty().then_some(Self(packed))
    }

    /// Reads records as one: for each name, the first that has it wins. Masks stay in.
    pub fn overlay<'a>(records: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut winners = BTreeMap::new();
        for (name, value) in records.into_iter().flat_map(Self::iter) {
            winners.entry(name).or_insert(value);
        }
        Self::from_sorted(winners)
    }

    /// Only the attributes that pass.
    pub fn only(&self, passes: impl Fn(&str, Value) -> bool) -> Self {
        match self.iter().all(|(name, value)| passes(name, value)) {
            true => self.clone(),
            false => Self::from_sorted(self.iter().filter(|(name, value)| passes(name, *value))),
        }
    }

    pub fn without_masks(&self) -> Self {
        self.only(|_, value| !value.is_mask())
    }

    pub fn shares_memory_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn packed(&self) -> Arc<str> {
        Arc::clone(&self.0)
    }

    pub fn as_packed(&self) -> &str {
        &self.0
    }

    pub fn check_size(&self) -> Result<()> {
        let is_too_large = |(name, value): &(&str, Value)| name.len() + value.body.len() > MAX_VALUE_BYTES;
        match (self.0.len() > MAX_VALUE_BYTES).then(|| self.iter().find(is_too_large)).flatten() {
            Some((name, _)) => {
                Err(Error::new(Code::LimitExceeded, format_args!("{} is larger than 16 MiB", quoted(name))))
            }
            None => Ok(()),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Value<'_>)> {
        let mut rest = &*self.0;
        std::iter::from_fn(move || take_attribute(&mut rest))
    }

    /// As [`Self::iter`], for a record that may be a relation's.
    pub fn attributes(&self) -> impl Iterator<Item = (&str, Value<'_>)> {
        self.iter().skip_while(|(name, _)| *name == EXISTS)
    }

    pub fn get(&self, name: &str) -> Option<Value<'_>> {
        self.iter().find_map(|(each, value)| (each == name).then_some(value))
    }

    /// The attribute's text, unless it is missing, an array or a mask.
    pub fn scalar(&self, name: &str) -> Option<&str> {
        self.get(name).filter(|value| !value.is_array)?.items().next()
    }

    pub fn is_shared(&self) -> bool {
        // Most records lack it, which shows after their first few names.
        let is_there = self.iter().find(|(name, _)| *name >= SHARED).is_some_and(|(name, _)| name == SHARED);
        is_there && self.scalar(SHARED) == Some("true")
    }

    pub fn display_name(&self) -> Option<&str> {
        self.get(DISPLAY_NAME)?.items().next()
    }
}

/// Revisions share the records that did not change, and those need not be read.
impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        self.shares_memory_with(other) || self.0 == other.0
    }
}

impl Hash for Record {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

/// Appends the text after its length, which is written in six-bit digits, lowest first.
#[inline]
pub(super) fn push_text(packed: &mut String, text: &str) {
    let mut length = text.len();
    while length >= usize::from(MORE_DIGITS) {
        packed.push(char::from((length & 0x3f) as u8 | MORE_DIGITS));
        length >>= 6;
    }
    packed.push(char::from(length as u8));
    packed.push_str(text);
}

#[inline]
pub(super) fn take_text<'a>(rest: &mut &'a str) -> Option<&'a str> {
    // Nearly all lengths have one digit.
    if let Some(length) = rest.bytes().next().filter(|digit| *digit < MORE_DIGITS) {
        let (text, after) = rest.get(1..)?.split_at_checked(length.into())?;
        *rest = after;
        return Some(text);
    }
    let mut length = 0;
    for (position, digit) in rest.bytes().take(6).enumerate() {
        length |= usize::from(digit & 0x3f) << (6 * position);
        if digit & MORE_DIGITS == 0 {
            let (text, after) = rest.get(position + 1..)?.split_at_checked(length)?;
            *rest = after;
            return Some(text);
        }
    }
    None
}

#[inline]
fn take_attribute<'a>(rest: &mut &'a str) -> Option<(&'a str, Value<'a>)> {
    let name = take_text(rest)?;
    let tag = rest.bytes().next()?;
    *rest = rest.get(1..)?;
    let kind = ValueType::from_repr(tag & !ARRAY_TAG)?;
    Some((name, Value { kind, is_array: tag & ARRAY_TAG != 0, body: take_text(rest)? }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::AttributesBuilder;

    #[test]
    fn the_stored_layout_does_not_change() {
        let long = "é".repeat(35);
        let mut builder = AttributesBuilder::default();
        builder.add("ports", ValueType::Integer, true, &["22", "443"]);
        builder.add("a", ValueType::Text, false, &[&long]);
        builder.add("z", ValueType::Mask, false, &[""]);
        let record = builder.finish().valid;

        let packed = format!("\x01a\x00\x46\x01{long}\x05ports\x22\x07\x0222\x03443\x01z\x09\x00");
        assert_eq!(&*record.packed(), packed);
        assert_eq!(Record::from_packed(packed.as_str().into(), 3), Some(record));
        assert_eq!(Record::from_packed(packed[..packed.len() - 1].into(), 3), None);
    }
}

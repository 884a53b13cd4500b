//! A field of a kind: one typed value, from whichever attribute a layer has for it.
//!
//! Say that `ramMB` comes from `memtotal_mb`, or from `ram_gb` times 1024. If the highest layer that has either says
//! `ram_gb = "8"`, the field is the Integer 8192, whatever a lower layer has as `memtotal_mb`.

use std::net::IpAddr;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use stratigraph_model::{AttributesBuilder, LayerKey, Notation, Record, Value, ValueType, is_ambiguous_number, quoted};

use crate::compare::{SortKey, address};
use crate::question::CompareAs;
use crate::stored::part_of;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Field {
    /// Within a layer, the first that it has counts.
    pub sources: Vec<Source>,
    pub kind: FieldType,
    pub is_list: bool,
    /// The layers that go before the view's others, in this order.
    pub preferred: Vec<LayerKey>,
    pub manual: Vec<LayerKey>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Source {
    pub name: String,
    /// The fields that lead into a JSON value.
    pub path: Vec<String>,
    pub scale: Option<Scale>,
    /// It counts only in manual layers.
    pub is_for_corrections: bool,
}

/// Two doubles, kept as their bits so that a field can be the key of its column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scale {
    times: u64,
    divide: u64,
}

/// The type of a field. Text is converted to it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
pub enum FieldType {
    #[default]
    String,
    /// A whole number of 32 bits.
    Int,
    /// A whole number of 64 bits.
    BigInt,
    Float,
    Boolean,
    Date,
    DateTime,
    #[serde(rename = "IP")]
    #[strum(serialize = "IP")]
    Ip,
    Version,
    #[serde(rename = "JSON")]
    #[strum(serialize = "JSON")]
    Json,
}

/// What one layer says for a field, as it is stored.
#[derive(Clone, Copy)]
pub struct Statement<'a> {
    pub layer: LayerKey,
    /// A position among the field's sources.
    pub source: usize,
    pub value: Value<'a>,
}

impl Field {
    /// One for each of a CI's layers that has some source of it. `layers` is in the view's order.
    pub fn statements<'a>(
        &self,
        layers: impl Iterator<Item = (LayerKey, &'a Record)>,
    ) -> impl Iterator<Item = Statement<'a>> {
        layers.filter_map(|(layer, record)| {
            let mut stored =
                self.sources.iter().enumerate().filter_map(|(source, it)| Some((source, record.get(&it.name)?)));
            let has_it = |(source, value): &(usize, Value)| {
                let Source { path, is_for_corrections, .. } = &self.sources[*source];
                let is_blank = || !value.is_array && value.items().all(|item| item.trim().is_empty());
                let has_value = || if path.is_empty() { !is_blank() } else { !part_of(*value, path).is_empty() };
                (!is_for_corrections || self.manual.contains(&layer)) && (value.is_mask() || has_value())
            };
            stored.find(has_it).map(|(source, value)| Statement { layer, source, value })
        })
    }

    /// The statement of the highest layer, unless that is a mask.
    pub fn winner<'a>(&self, layers: impl Iterator<Item = (LayerKey, &'a Record)>) -> Option<Statement<'a>> {
        self.highest(layers).filter(|statement| !statement.value.is_mask())
    }

    pub fn highest<'a>(&self, layers: impl Iterator<Item = (LayerKey, &'a Record)>) -> Option<Statement<'a>> {
        let mut statements = self.statements(layers);
        if self.preferred.is_empty() { statements.next() } else { statements.min_by_key(|it| self.rank(it)) }
    }

    /// All statements, from the highest down.
    pub fn ranked<'a>(&self, layers: impl Iterator<Item = (LayerKey, &'a Record)>) -> Vec<Statement<'a>> {
        self.statements(layers).sorted_by_key(|statement| self.rank(statement)).collect()
    }

    /// The same, with its values as they are written. The type IP would drop a network's prefix length.
    pub(crate) fn as_text(&self) -> Self {
        Self { kind: FieldType::String, ..self.clone() }
    }

    /// The layers that are not preferred tie, and so keep the view's order.
    fn rank(&self, statement: &Statement) -> usize {
        self.preferred.iter().position(|layer| *layer == statement.layer).unwrap_or(usize::MAX)
    }

    /// Hands the statement's value to `take`, in the field's type. An empty text is no value. The error says why
    /// a value does not fit.
    pub fn read<T>(&self, statement: Statement, take: impl FnOnce(Value) -> T) -> Result<Option<T>, String> {
        self.read_value(statement.source, statement.value, take)
    }

    /// As [`Self::read`], for the value of the source at that position.
    pub(crate) fn read_value<T>(
        &self,
        source: usize,
        value: Value,
        take: impl FnOnce(Value) -> T,
    ) -> Result<Option<T>, String> {
        let Source { path, scale, .. } = &self.sources[source];
        let is_as_wanted = path.is_empty() && scale.is_none() && value.is_array == self.is_list;
        if is_as_wanted
            && value.kind == self.kind.stored_as()
            && value.items().all(|item| self.kind.admits_as_it_is(item))
        {
            return Ok(Some(take(value)));
        }
        let part = (!path.is_empty()).then(|| part_of(value, path));
        let value = part.iter().flat_map(Record::iter).next().map_or(value, |(_, part)| part);

        let items: Vec<String> = match self.kind {
            FieldType::Json if !self.is_list && value.is_array => {
                vec![format!("[{}]", value.items().map(|it| as_json(value.kind, it)).join(","))]
            }
            FieldType::Json => value.items().map(|item| as_json(value.kind, item)).collect(),
            kind => value
                .items()
                .filter(|it| !it.trim().is_empty())
                .map(|it| kind.convert(value.kind, it, *scale))
                .try_collect()?,
        };
        match items.len() {
            0 if !(self.is_list && value.is_array) => Ok(None),
            2.. if !self.is_list => Err(format!("it has {} values, and the field is no list", items.len())),
            _ => {
                let mut builder = AttributesBuilder::default();
                builder.add("field", self.kind.stored_as(), self.is_list, &items);
                Ok(builder.finish().valid.iter().next().map(|(_, value)| take(value)))
            }
        }
    }
}

fn as_json(kind: ValueType, item: &str) -> String {
    match kind {
        ValueType::Json | ValueType::Integer | ValueType::Double | ValueType::Boolean => item.to_owned(),
        _ if item.starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(item).is_ok() => item.to_owned(),
        _ => serde_json::Value::from(item).to_string(),
    }
}

impl Scale {
    pub fn new(times: f64, divide: f64) -> Self {
        Self { times: times.to_bits(), divide: divide.to_bits() }
    }

    fn apply(self, number: f64) -> f64 {
        number * f64::from_bits(self.times) / f64::from_bits(self.divide)
    }
}

impl FieldType {
    pub fn stored_as(self) -> ValueType {
        match self {
            Self::String | Self::Ip | Self::Version => ValueType::Text,
            Self::Int | Self::BigInt => ValueType::Integer,
            Self::Float => ValueType::Double,
            Self::Boolean => ValueType::Boolean,
            Self::Date => ValueType::Date,
            Self::DateTime => ValueType::DateTimeWithOffset,
            Self::Json => ValueType::Json,
        }
    }

    /// `None` for the types that compare as text.
    pub fn compare_as(self) -> Option<CompareAs> {
        match self {
            Self::Ip => Some(CompareAs::Address),
            Self::Version => Some(CompareAs::Version),
            _ => CompareAs::of_type(self.stored_as()),
        }
    }

    /// For a value as a user writes it.
    pub fn sort_key_of(self, text: &str) -> Option<SortKey> {
        SortKey::read(&self.convert(ValueType::Double, text, None).ok()?, self.compare_as()?)
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Int | Self::BigInt | Self::Float)
    }

    /// For an item that has the type as which this is stored.
    fn admits_as_it_is(self, item: &str) -> bool {
        match self {
            Self::String => !item.trim().is_empty(),
            Self::Int => item.parse::<i32>().is_ok(),
            Self::Ip | Self::Version => false,
            _ => true,
        }
    }

    /// The canonical text for an item that is stored as `stored`.
    pub fn convert(self, stored: ValueType, item: &str, scale: Option<Scale>) -> Result<String, String> {
        let misfit = || {
            let advice = ", as its mark may stand for decimals or for thousands; give its column a type in the ingest";
            let advice = if self.is_number() && is_ambiguous_number(item) { advice } else { "" };
            format!("{} is no {}{advice}", quoted(item), <&str>::from(self))
        };
        let parse = |kind: ValueType, text: &str, is_exact: bool| {
            let reader = Notation::plain(kind);
            if is_exact { reader.for_stored_number() } else { reader.as_people_write() }
                .convert(text)
                .map_err(|_| misfit())
        };
        let is_exact = matches!(stored, ValueType::Integer | ValueType::Double);
        let converted = match (self, scale) {
            (Self::String, _) => item.to_owned(),
            (Self::Ip, _) => address(item).as_ref().map(IpAddr::to_string).ok_or_else(misfit)?,
            (Self::Version, _) => {
                SortKey::read(item, CompareAs::Version).map(|_| item.trim().to_owned()).ok_or_else(misfit)?
            }
            (_, Some(scale)) => {
                let number = scale.apply(parse(ValueType::Double, item, is_exact)?.parse().map_err(|_| misfit())?);
                parse(self.stored_as(), &if self == Self::Float { number } else { number.round() }.to_string(), true)?
            }
            (_, None) => parse(self.stored_as(), item, is_exact)?,
        };
        if self == Self::Int && converted.parse::<i32>().is_err() {
            return Err(format!("{converted} is too large for an Int; a BigInt would hold it"));
        }
        Ok(converted)
    }
}

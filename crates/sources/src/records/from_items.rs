//! Makes candidates of the items of a nested file, as the flags say.

use std::fmt::Display;

use itertools::Itertools;
use jmespath::Rcvar;
use serde_json::Value;
use stratigraph_model::{AttributesBuilder, Error, Message, Name, Notation, Result, Setting, message, quoted};

use super::collector::{Collector, DisplayName, Identity, Origin};
use super::nested::{self, Nested, fields_hint};
use super::options::Mapping;
use super::{Reading, Syntax};
use crate::File;
use crate::entities::joined_key;
use crate::expression::{Expression, plain, scalar_text};

/// The flags, as expressions.
struct Layout<'a> {
    mapping: &'a Mapping,
    key: Vec<Field>,
    name: Option<Field>,
    stored: Vec<Stored<'a>>,
}

struct Stored<'a> {
    field: Field,
    name: &'a str,
    kind: Option<&'a Notation>,
}

struct Field {
    expression: Expression,
    /// Some item had a value for it. Otherwise it is most likely mistyped.
    was_met: bool,
}

pub fn add(file: &File, syntax: Syntax, reading: &Reading, mapping: &Mapping, collector: &mut Collector) -> Result<()> {
    let mut layout = Layout::of(mapping)?;
    let matches = mapping.matches.iter().map(Name::from).collect();
    let origin = Origin { name: quoted(&file.name), unit: nested::unit(syntax), matches };
    let place = format!("{}, {}", origin.name, origin.unit);
    collector.begin(origin);

    let mut has_records = false;
    let mut keyless = Vec::new();
    let mut first_fault = None;
    nested::for_each_item(&file.bytes, syntax, reading, |Nested { number, data }| {
        let key = match layout.key_of(&data) {
            Ok(key) => key,
            Err(fault) => {
                first_fault.get_or_insert_with(|| explain(&fault, &data, syntax, reading));
                keyless.push(number);
                return Ok(());
            }
        };
        has_records = true;
        let locate = |cause: &dyn Display| format!("{place} {number}: {cause}");
        let name = layout.name.as_mut().map_or(Ok(None), |field| scalar_text(&*field.of(&data)?));
        let name = match &name {
            Ok(Some(name)) => DisplayName::Given(name),
            Ok(None) => DisplayName::Missing,
            Err(cause) => DisplayName::Invalid(locate(&format_args!("its display name {cause}"))),
        };
        collector.add(Identity { number, key: &key, name }, |builder| layout.add_properties(&data, locate, builder))
    })?;
    match first_fault {
        Some(fault) if !has_records => return Err(fault),
        None if !has_records && !collector.destination.allows_empty => {
            return Err(Error::invalid("it has no records; if that is right, use ").then(Setting::AllowEmpty));
        }
        _ => collector.skip_and_keep_all(&keyless),
    }
    let fields = layout.key.iter().chain(&layout.name).chain(layout.stored.iter().map(|stored| &stored.field));
    for text in fields.filter(|field| has_records && !field.was_met).map(|field| field.expression.text()) {
        collector.report(text, format_args!("no record has a value for {}. Check its spelling", quoted(text)));
    }
    Ok(())
}

/// Why no record has a key, given the first one's fault.
fn explain(fault: &Error, data: &Rcvar, syntax: Syntax, reading: &Reading) -> Error {
    let advice = match (&reading.items, syntax) {
        (None, _) if data.as_object().is_some_and(|fields| fields.values().any(|field| field.is_array())) => {
            message![". If one of those is the list, name it with ", Setting::Items]
        }
        (_, Syntax::Xml) => ". In XML, children are always lists, so write address[0].addr for address.addr".into(),
        _ => Message::default(),
    };
    Error::invalid(format_args!("no record has a key: {fault}{}", fields_hint("the first", data))).then(advice)
}

impl<'a> Layout<'a> {
    fn of(mapping: &'a Mapping) -> Result<Self> {
        let mut stored = Vec::new();
        for column in &mapping.columns {
            let name = column.name.as_ref().unwrap_or(&column.field);
            stored.push(Stored { field: Field::new(&column.field)?, name, kind: column.kind.as_ref() });
        }
        for name in &mapping.matches {
            if stored.iter().all(|it| it.name != name) {
                stored.push(Stored { field: Field::new(name)?, name, kind: None });
            }
        }
        let key = mapping.key.iter().map(|text| Field::new(text)).try_collect()?;
        Ok(Self { mapping, key, name: mapping.name.as_deref().map(Field::new).transpose()?, stored })
    }

    fn key_of(&mut self, data: &Rcvar) -> Result<String> {
        let part = |field: &mut Field| {
            let value = field.of(data)?;
            scalar_text(&value).map_err(|error| Error::invalid(format_args!("{} {error}", field.expression.text())))
        };
        let parts: Vec<Option<String>> = self.key.iter_mut().map(part).try_collect()?;
        let key = joined_key(parts.iter().map(|part| part.as_deref().unwrap_or_default()));
        let missing = || Error::invalid(format_args!("{} gives nothing", self.mapping.key.join(" with ")));
        key.map(String::from).ok_or_else(missing)
    }

    fn add_properties(
        &mut self,
        data: &Rcvar,
        locate: impl Fn(&dyn Display) -> String,
        builder: &mut AttributesBuilder,
    ) {
        for (name, value) in data.as_object().into_iter().flatten().filter(|(name, _)| self.keeps_as_it_is(name)) {
            match plain(value) {
                // In a patch, this removes the attribute.
                Ok(Value::Null) if !name.is_empty() => builder.add_null(name),
                Ok(value) => builder.add_json(name, &value),
                Err(cause) => builder.add_invalid(name, locate(&cause)),
            }
        }
        for Stored { field, name, kind } in &mut self.stored {
            match (field.of(data).and_then(|value| plain(&value)), kind) {
                (Err(cause), _) => builder.add_invalid(name, locate(&cause)),
                (Ok(value), None) => builder.add_json(name, &value),
                (Ok(value), Some(kind)) => match kind.convert_json(&value) {
                    Ok(Some(typed)) => builder.add(name, typed.kind, typed.is_array, &typed.items),
                    Ok(None) => {}
                    Err(cause) => builder.add_invalid(name, locate(&cause)),
                },
            }
        }
    }

    /// Whether a field at the top of an item is stored under its own name.
    fn keeps_as_it_is(&self, name: &str) -> bool {
        let is_replaced =
            self.stored.iter().any(|it| it.name == name || it.field.expression.only_field() == Some(name));
        let is_named = self.mapping.key.iter().chain(&self.mapping.name).any(|field| field == name);
        !is_replaced && (is_named || !self.mapping.only)
    }
}

impl Field {
    fn new(text: &str) -> Result<Self> {
        Ok(Self { expression: Expression::field(text).map_err(|error| error.at(quoted(text)))?, was_met: false })
    }

    fn of(&mut self, data: &Rcvar) -> Result<Rcvar> {
        let value = self.expression.evaluate(data)?;
        self.was_met |= !value.is_null();
        Ok(value)
    }
}

//! Makes candidates of the items of a nested file, as the flags say.

use std::fmt::Display;

use foldhash::HashSet;
use itertools::Itertools;
use jmespath::Rcvar;
use serde_json::Value;
use stratigraph_model::{
    AttributesBuilder, Code, Error, Mapping, Message, Name, Notation, Result, Scratch, Setting, message, quoted,
};

use super::collector::{Collector, DisplayName, Identity, Origin};
use super::nested::{self, Nested, fields_hint};
use super::options::Flags;
use super::{Reading, Syntax};
use crate::File;
use crate::entities::joined_key;
use crate::expression::{Expression, plain_within, scalar_text};
use crate::secrets::{Secrets, secret_label};
use crate::signs::{SavedReplies, unwrapped};

/// The flags, as expressions.
struct Layout<'a> {
    flags: &'a Flags,
    key: Vec<Field>,
    name: Option<Field>,
    stored: Vec<Stored<'a>>,
    /// The fields that some item has, and that gave no attribute of their name.
    unstored: HashSet<Name>,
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
    /// Some item has the field, if only as null.
    is_there: bool,
}

pub fn add(
    file: &File,
    syntax: Syntax,
    reading: &Reading,
    flags: &Flags,
    collector: &mut Collector,
    replies: &mut SavedReplies,
) -> Result<()> {
    let mut layout = Layout::of(flags)?;
    let matches = flags.matches.iter().map(Name::from).collect();
    let origin = Origin { name: quoted(&file.name), unit: nested::unit(syntax), matches };
    let place = format!("{}, {}", origin.name, origin.unit);
    collector.begin(origin);

    let mut has_records = false;
    let mut keyless = Vec::new();
    let mut first_fault = None;
    nested::for_each_item(file, syntax, reading, replies, collector.budget, |Nested { number, data }| {
        // Even a record without a key takes memory: its number is kept for the issue.
        collector.budget.spend(size_of_val(&number))?;
        let mut scratch = collector.budget.scratch();
        let key = match layout.key_of(&data, &mut scratch) {
            Ok(key) => key,
            Err(refusal) if is_beyond_budget(&refusal) => return Err(refusal),
            Err(fault) => {
                first_fault.get_or_insert_with(|| explain(&fault, &data, syntax, reading));
                keyless.push(number);
                return Ok(());
            }
        };
        has_records = true;
        let locate = |cause: &dyn Display| format!("{place} {number}: {cause}");
        let name = layout.name.as_mut().map_or(Ok(None), |field| scalar_text(&*field.of(&data, &mut scratch)?));
        let name = match &name {
            Ok(Some(name)) => DisplayName::Given(name),
            Ok(None) => DisplayName::Missing,
            Err(refusal) if is_beyond_budget(refusal) => return Err(refusal.clone()),
            Err(cause) => DisplayName::Invalid(locate(&format_args!("its display name {cause}"))),
        };
        let mut added = Ok(());
        collector.add(Identity { number, key: &key, name }, |builder, secrets| {
            added = layout.add_properties(&data, locate, builder, secrets, &mut scratch);
        })?;
        added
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
    collector.fields.absorb(layout.into_mapping());
    Ok(())
}

/// Any other fault of an expression concerns only its record.
fn is_beyond_budget(error: &Error) -> bool {
    error.code != Code::InvalidInput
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
    fn of(flags: &'a Flags) -> Result<Self> {
        let mut stored = Vec::new();
        for column in &flags.columns {
            let name = column.name.as_ref().unwrap_or(&column.field);
            stored.push(Stored { field: Field::new(&column.field)?, name, kind: column.kind.as_ref() });
        }
        for name in &flags.matches {
            if stored.iter().all(|it| it.name != name) {
                stored.push(Stored { field: Field::new(name)?, name, kind: None });
            }
        }
        let key = flags.key.iter().map(|text| Field::new(text)).try_collect()?;
        Ok(Self {
            flags,
            key,
            name: flags.name.as_deref().map(Field::new).transpose()?,
            stored,
            unstored: HashSet::default(),
        })
    }

    fn key_of(&mut self, data: &Rcvar, scratch: &mut Scratch) -> Result<String> {
        let part = |field: &mut Field| {
            let value = field.of(data, scratch)?;
            scratch.spend(value.as_string().map_or(0, String::len))?;
            scalar_text(&value).map_err(|error| Error::invalid(format_args!("{} {error}", field.expression.text())))
        };
        let parts: Vec<Option<String>> = self.key.iter_mut().map(part).try_collect()?;
        let key = joined_key(parts.iter().map(|part| part.as_deref().unwrap_or_default()));
        let missing = || Error::invalid(format_args!("{} gives nothing", self.flags.key.join(" with ")));
        key.map(String::from).ok_or_else(missing)
    }

    fn add_properties(
        &mut self,
        data: &Rcvar,
        locate: impl Fn(&dyn Display) -> String,
        builder: &mut AttributesBuilder,
        secrets: &mut Secrets,
        scratch: &mut Scratch,
    ) -> Result<()> {
        for (name, value) in data.as_object().into_iter().flatten() {
            let is_stored = self.keeps_as_it_is(name)
                && match plain_within(value, scratch) {
                    Err(refusal) if is_beyond_budget(&refusal) => return Err(refusal),
                    Ok(value) => self.add_field(data, name, value, builder, secrets),
                    Err(cause) => {
                        builder.add_invalid(name, locate(&cause));
                        true
                    }
                };
            if !is_stored && !self.flags.only {
                self.unstored.insert(name.into());
            }
        }
        for Stored { field, name, kind } in &mut self.stored {
            let mut value = field.of(data, scratch).and_then(|value| plain_within(&value, scratch));
            if let Ok(value) = &mut value {
                secrets.sift_named(name, value, &[]);
            }
            match (value, kind) {
                (Err(refusal), _) if is_beyond_budget(&refusal) => return Err(refusal),
                (Err(cause), _) => builder.add_invalid(name, locate(&cause)),
                (Ok(value), None) => builder.add_json(name, &value),
                (Ok(value), Some(kind)) => match kind.convert_json(&value) {
                    Ok(Some(typed)) => builder.add(name, typed.kind, typed.is_array, &typed.items),
                    Ok(None) => {}
                    Err(cause) => builder.add_invalid(name, locate(&cause)),
                },
            }
        }
        Ok(())
    }

    /// Tells whether it gave an attribute.
    fn add_field(
        &self,
        item: &Rcvar,
        name: &str,
        mut value: Value,
        builder: &mut AttributesBuilder,
        secrets: &mut Secrets,
    ) -> bool {
        if value.is_null() && !name.is_empty() {
            // In a patch, this removes the attribute.
            builder.add_null(name);
            return false;
        }
        let fields = item.as_object().into_iter().flatten();
        let texts = fields.filter_map(|(name, it)| Some((name.as_str(), unwrapped(it).as_string()?.as_str())));
        let is_kept = self.is_named(name) || secrets.sift_field(name, secret_label(name, texts), &mut value, &[]);
        if is_kept {
            builder.add_json(name, &value);
        }
        is_kept
    }

    /// Whether a field at the top of an item is stored under its own name.
    fn keeps_as_it_is(&self, name: &str) -> bool {
        let is_replaced =
            self.stored.iter().any(|it| it.name == name || it.field.expression.only_field() == Some(name));
        !is_replaced && (self.is_named(name) || !self.flags.only)
    }

    fn is_named(&self, name: &str) -> bool {
        self.flags.key.iter().chain(&self.flags.name).any(|field| field == name)
    }

    fn into_mapping(self) -> Mapping {
        let missing = self.stored.iter().filter(|it| !it.field.is_there);
        let coined = self.stored.iter().filter(|it| it.field.expression.only_field() != Some(it.name));
        Mapping {
            takes_all: !self.flags.only,
            missing: missing.map(|it| it.name.into()).collect(),
            coined: coined.map(|it| it.name.into()).collect(),
            accounted: self.unstored.into_iter().collect(),
        }
    }
}

impl Field {
    fn new(text: &str) -> Result<Self> {
        Ok(Self {
            expression: Expression::field(text).map_err(|error| error.at(quoted(text)))?,
            was_met: false,
            is_there: false,
        })
    }

    fn of(&mut self, data: &Rcvar, scratch: &mut Scratch) -> Result<Rcvar> {
        let value = self.expression.evaluate_within(data, scratch)?;
        self.was_met |= !value.is_null();
        self.is_there = self.is_there || self.was_met || self.expression.meets_null(data);
        Ok(value)
    }
}

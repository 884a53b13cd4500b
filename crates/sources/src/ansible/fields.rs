//! Reads the output of a module, or a host's cached facts.

use std::borrow::Cow;
use std::marker::PhantomData;

use compact_str::CompactString;
use foldhash::HashMap;
use serde_json::Value;
use serde_json::value::RawValue;
use stratigraph_model::{Budget, Error, Result, Scratch, quoted, text_of};
use stratigraph_text::{decode, read_json, read_yaml};

use crate::measure::{Tree, YamlMeter};
use crate::mend::mend_json;

/// A host's facts are far shorter than this, and not worth the time to measure.
const UNMEASURED_BYTES: usize = 256 << 10;

/// An object whose values are parsed only when they are asked for. Most facts never are.
pub struct Fields<'a>(HashMap<CompactString, &'a RawValue>);

/// A file's text as JSON. The `yaml` cache plugin writes YAML.
pub fn json_of<'a>(bytes: &'a [u8], budget: &Budget) -> Result<Cow<'a, str>> {
    let text = decode(bytes)?;
    match text.trim_start().chars().next() {
        None | Some('{') => Ok(mended(text)),
        Some(_) => {
            let _memory = budget.scratch_of(YamlMeter::measure(&text).plain_bytes())?;
            Ok(read_yaml::<Value>(&text)?.to_string().into())
        }
    }
}

/// The JSON of an output that is given as an object, or as a string that holds one.
pub fn unwrapped(output: &RawValue) -> Result<Cow<'_, str>> {
    match output.get().starts_with('"') {
        true => read_json(output.get(), PhantomData::<String>).map(|json| mended(json.into())),
        false => Ok(output.get().into()),
    }
}

/// Facts are many, and half a character is rare, so they are searched for one before they are scanned.
fn mended(json: Cow<'_, str>) -> Cow<'_, str> {
    if json.contains(r"\ud") { mend_json(&json).into_owned().into() } else { json }
}

impl<'a> Fields<'a> {
    pub fn read(text: &'a str) -> Result<Self> {
        read_json(text, PhantomData).map(Self)
    }

    /// Counts the memory that its values take if they are asked for.
    pub fn reserve(&self, budget: &Budget) -> Result<Scratch> {
        let long = self.0.values().map(|json| json.get()).filter(|json| json.len() > UNMEASURED_BYTES);
        budget.scratch_of(long.map(|json| Tree::of_json(json).plain_bytes()).sum())
    }

    pub fn raw(&self, name: &str) -> Option<&'a RawValue> {
        self.0.get(name).copied()
    }

    /// `None` if it is missing, or cannot be read.
    pub fn get(&self, name: &str) -> Option<Value> {
        let json = self.raw(name)?.get();
        let mut value = serde_json::from_str(json).ok()?;
        if json.contains("__ansible_") {
            remove_marks(&mut value);
        }
        Some(value)
    }

    /// `None` if it was not gathered. Facts have their prefix in files, and lack it in the variable `ansible_facts`.
    pub fn fact(&self, name: &str) -> Option<Value> {
        self.get(&format!("ansible_{name}")).or_else(|| self.get(name))
    }

    pub fn check_success(&self) -> Result<()> {
        let Some(flag) = ["unreachable", "failed"].into_iter().find(|flag| self.get(flag) == Some(Value::Bool(true)))
        else {
            return Ok(());
        };
        let message = self.get("msg").unwrap_or_default();
        Err(Error::invalid(format_args!("Ansible says {flag}: {}", quoted(&text_of(&message)))))
    }
}

/// Ansible marks text that must not be templated as `{"__ansible_unsafe": text}`, and since 2.19 any value
/// that has tags as `{"__ansible_type": …, "value": value}`.
fn remove_marks(value: &mut Value) {
    let inner = if value.get("__ansible_type").is_some() { "value" } else { "__ansible_unsafe" };
    if let Some(marked) = value.get_mut(inner) {
        *value = marked.take();
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_marks),
        Value::Object(fields) => fields.values_mut().for_each(remove_marks),
        _ => {}
    }
}

//! A scan's XML as one JSON object for each host.

use quick_xml::Reader;
use quick_xml::events::Event;
use serde_json::{Map, Value};
use stratigraph_model::{Error, Result, Scratch, quoted};

use crate::measure::{OBJECT_BYTES, VALUE_BYTES};
use crate::xml::{at_line, resolve};

const MAX_DEPTH: usize = 32;

/// A host has each of these as a list, whatever the XML has.
const LISTS: [&str; 13] = [
    "CPUs",
    "FileSystem",
    "NetworkInterfaces",
    "Patches",
    "VirtualGuests",
    "Applications",
    "ApplicationServices",
    "StorageDevice",
    "Users",
    "Groups",
    "Processes",
    "Databases",
    "ConnectedDevices",
];

#[derive(Default)]
struct Element {
    name: String,
    text: String,
    children: Vec<(String, Value)>,
}

/// Hands over each `HostInfo` as soon as it ends, so that only one is held at a time.
pub fn read_hosts(text: &str, scratch: &Scratch, mut take: impl FnMut(Value)) -> Result<()> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    read(&mut reader, scratch, &mut take).map_err(|error| at_line(error, text, &reader))
}

fn read(reader: &mut Reader<&[u8]>, scratch: &Scratch, take: &mut impl FnMut(Value)) -> Result<()> {
    let mut open = Vec::<Element>::new();
    let mut has_root = false;
    loop {
        match (reader.read_event().map_err(Error::invalid)?, open.last_mut()) {
            (Event::Start(tag), parent) => {
                let name = tag.local_name().as_ref().to_owned();
                let expected: &[&str] = match &parent {
                    None => &["ArrayOfHostInfo", "HostInfo"],
                    Some(list) if list.name == "ArrayOfHostInfo" => &["HostInfo"],
                    Some(_) => &[],
                };
                if !expected.is_empty() && !expected.contains(&name.as_str()) {
                    return Err(Error::invalid(format_args!("expected {}, and found {}", expected[0], quoted(&name))));
                }
                if open.len() == MAX_DEPTH {
                    return Err(Error::invalid(format_args!("elements are nested more than {MAX_DEPTH} deep")));
                }
                has_root = true;
                let is_first_child = open.last().is_some_and(|parent| parent.children.is_empty());
                scratch.spend(VALUE_BYTES + if is_first_child { OBJECT_BYTES } else { 0 })?;
                open.push(Element { name, ..Element::default() });
            }
            (Event::End(_), _) => match (open.pop(), open.as_mut_slice()) {
                (Some(host), [] | [_]) if host.name == "HostInfo" => take(with_lists(host.into_value())),
                (Some(child), [.., parent]) => parent.children.push((child.name.clone(), child.into_value())),
                _ => {}
            },
            (Event::Text(text), Some(element)) => element.text.push_str(&text.xml10_content()),
            (Event::CData(text), Some(element)) => element.text.push_str(&text.xml10_content()),
            (Event::GeneralRef(name), Some(element)) => element.text.push(resolve(&name)?),
            (Event::DocType(_), _) => {
                return Err(Error::invalid("a scan has no DOCTYPE, and its entities are not read"));
            }
            (Event::Eof, Some(element)) => {
                return Err(Error::invalid(format_args!("it ends within {}", quoted(&element.name))));
            }
            (Event::Eof, None) if has_root => return Ok(()),
            (Event::Eof, None) => return Err(Error::invalid("it has no ArrayOfHostInfo")),
            _ => {}
        }
    }
}

impl Element {
    /// A repeated child becomes a list, and an empty element null.
    fn into_value(self) -> Value {
        if LISTS.contains(&self.name.as_str()) && self.text.trim().is_empty() {
            return self.children.into_iter().map(|(_, item)| item).collect();
        }
        if self.children.is_empty() {
            return Some(self.text.trim()).filter(|text| !text.is_empty()).into();
        }
        let mut fields = Map::new();
        for (name, value) in self.children {
            match fields.get_mut(&name) {
                None => _ = fields.insert(name, value),
                Some(Value::Array(items)) => items.push(value),
                Some(first) => *first = Value::Array(vec![first.take(), value]),
            }
        }
        fields.into()
    }
}

fn with_lists(host: Value) -> Value {
    let mut fields = if let Value::Object(fields) = host { fields } else { Map::new() };
    for name in LISTS {
        let list = fields.entry(name).or_insert(Value::Array(Vec::new()));
        if !list.is_array() {
            *list = Value::Array(vec![list.take()]);
        }
    }
    fields.into()
}

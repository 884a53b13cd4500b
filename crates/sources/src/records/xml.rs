//! Any XML as data for expressions.
//!
//! `<host id="7"><name>a</name></host>` is `{"id": "7", "name": ["a"]}`. Children are always lists, so that a host
//! with one port and a host with two read alike.

use std::collections::BTreeMap;

use jmespath::{Rcvar, Variable};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use stratigraph_model::{Error, Result, quoted};

use crate::xml::{at_line, resolve};

const MAX_DEPTH: usize = 48;

#[derive(Default)]
struct Element {
    name: String,
    attributes: Vec<(String, String)>,
    text: String,
    children: BTreeMap<String, Vec<Rcvar>>,
}

/// Gives the root element.
pub fn read(text: &str) -> Result<Rcvar> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    read_root(&mut reader).map_err(|error| at_line(error, text, &reader))
}

fn read_root(reader: &mut Reader<&[u8]>) -> Result<Rcvar> {
    let mut open = Vec::<Element>::new();
    let mut root = None;
    loop {
        match (reader.read_event().map_err(Error::invalid)?, open.last_mut()) {
            (Event::Start(_), _) if root.is_some() => return Err(Error::invalid("it has a second root element")),
            (Event::Start(tag), _) => {
                if open.len() == MAX_DEPTH {
                    return Err(Error::invalid(format_args!("elements are nested more than {MAX_DEPTH} deep")));
                }
                open.push(Element::of(&tag)?);
            }
            (Event::End(_), _) => match (open.pop(), open.last_mut()) {
                (Some(child), Some(parent)) => {
                    parent.children.entry(child.name.clone()).or_default().push(child.into_data());
                }
                (element, _) => root = element.map(Element::into_data),
            },
            (Event::Text(text), Some(element)) => element.text.push_str(&text.xml10_content()),
            (Event::CData(text), Some(element)) => element.text.push_str(&text.xml10_content()),
            (Event::GeneralRef(name), Some(element)) => element.text.push(resolve(&name)?),
            (Event::DocType(declaration), _) if declaration.contains("<!") => {
                return Err(Error::invalid("its DOCTYPE declares entities or the like, which are not read"));
            }
            (Event::Eof, Some(element)) => {
                return Err(Error::invalid(format_args!("it ends within {}, so it is cut", quoted(&element.name))));
            }
            (Event::Eof, None) => return root.ok_or_else(|| Error::invalid("it has no element")),
            _ => {}
        }
    }
}

impl Element {
    /// Names lose their namespaces' prefixes, which each writer may choose anew.
    fn of(tag: &BytesStart) -> Result<Self> {
        let mut element = Self { name: tag.local_name().as_ref().to_owned(), ..Self::default() };
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(Error::invalid)?;
            if attribute.key.as_namespace_binding().is_none() {
                let value = quick_xml::escape::unescape(&attribute.value).map_err(Error::invalid)?;
                element.attributes.push((attribute.key.local_name().as_ref().to_owned(), value.into_owned()));
            }
        }
        Ok(element)
    }

    fn into_data(self) -> Rcvar {
        let string = |text: &str| Rcvar::new(Variable::String(text.to_owned()));
        let text = self.text.trim();
        if self.attributes.is_empty() && self.children.is_empty() {
            return string(text);
        }
        let lists = self.children.into_iter().map(|(name, list)| (name, Rcvar::new(Variable::Array(list))));
        let mut fields: BTreeMap<String, Rcvar> = lists.collect();
        let own_text = (!text.is_empty()).then_some(("text", text));
        let attributes = self.attributes.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        for (name, value) in own_text.into_iter().chain(attributes) {
            // An attribute may have the name of a child.
            let name = if fields.contains_key(name) { format!("@{name}") } else { name.to_owned() };
            fields.insert(name, string(value));
        }
        Rcvar::new(Variable::Object(fields))
    }
}

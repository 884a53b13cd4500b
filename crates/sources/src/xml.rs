//! What the readers of XML share.

use encoding_rs::Encoding;
use quick_xml::Reader;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, Event};
use stratigraph_model::{Error, Result, quoted};

/// The encoding that a document's declaration names. One that is readable as ASCII cannot be in UTF-16, whatever it says.
pub fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let bytes = Some(bytes).filter(|bytes| bytes.starts_with(b"<?xml"))?;
    let Ok(Event::Decl(declaration)) = Reader::from_reader(bytes).read_event() else { return None };
    // The library would read this as windows-1252, while such a file with other letters is most likely UTF-8.
    let label = declaration.encoding()?.ok().filter(|label| !label.eq_ignore_ascii_case("us-ascii"))?;
    Encoding::for_label_no_replacement(label.as_bytes()).map(Encoding::output_encoding)
}

/// Says in which line of `text` the reader has stopped.
pub fn at_line(error: Error, text: &str, reader: &Reader<&[u8]>) -> Error {
    let read = text.bytes().take(reader.buffer_position() as usize);
    error.at(format_args!("line {}", read.filter(|byte| *byte == b'\n').count() + 1))
}

/// Any character is let through: scans have terminal codes, and even NUL, from the shells that they ran.
pub fn resolve(reference: &BytesRef) -> Result<char> {
    let number =
        |digits: &str| digits.strip_prefix('x').map_or_else(|| digits.parse(), |hex| u32::from_str_radix(hex, 16));
    let character = match reference.strip_prefix('#') {
        Some(digits) => number(digits).ok().map(|code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)),
        None => resolve_xml_entity(reference).and_then(|text| text.chars().next()),
    };
    character.ok_or_else(|| Error::invalid(format_args!("the entity {} is unknown", quoted(reference))))
}

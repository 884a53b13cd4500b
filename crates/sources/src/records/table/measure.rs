//! Measures a packed workbook before the library opens it.
//!
//! The library holds a workbook's shared texts and styles in memory, and for `.ods` all cells of all sheets,
//! with each repeat written out. A file of one kilobyte can ask for gigabytes that way.

use std::io::{BufRead, BufReader, Cursor, Read};

use calamine::{Data, Style};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use stratigraph_model::{Result, Scratch};
use zip::ZipArchive;

use super::workbook::{MAX_CELLS, MAX_TEXT_BYTES, damaged, too_large, too_many_cells};

const MAX_UNPACKED_BYTES: u64 = 512 << 20;
/// A part that is held whole takes about so many times its size. The most is for a list of empty texts.
const GROWTH_OF_A_PART: usize = 5;
/// The same for a binary part, whose records can be as short as two bytes.
const GROWTH_OF_A_BINARY_PART: usize = 16;
/// The longest name of a font or format that a style is expected to copy.
const STYLE_TEXT_BYTES: usize = 256;

/// Counts in `scratch` what the library will take for a packed workbook. What is no archive is refused when it is opened.
pub fn archive(bytes: &[u8], scratch: &Scratch) -> Result<()> {
    let Ok(mut archive) = ZipArchive::new(Cursor::new(bytes)) else { return Ok(()) };
    let main_parts = main_parts(&mut archive)?;
    let mut total = 0_u64;
    for position in 0..archive.len() {
        let part = archive.by_index(position).map_err(damaged)?;
        let name = part.name().map_err(damaged)?.to_ascii_lowercase();
        let stated = part.size();
        total = total.saturating_add(stated);
        if total > MAX_UNPACKED_BYTES {
            return Err(too_large("it unpacks to more than 512 MiB"));
        }
        let mut content = BufReader::new(part.take(stated + 1));
        if main_parts.iter().any(|main| name.ends_with(main)) {
            scratch.spend(stated as usize * GROWTH_OF_A_PART)?;
        }
        measure_part(&name, stated as usize, &mut content, scratch)?;
        // This also verifies the checksum, which a reader that stops at a sheet's last row does not.
        std::io::copy(&mut content, &mut std::io::sink()).map_err(damaged)?;
        if content.get_ref().limit() == 0 {
            return Err(damaged("a part is larger than it says"));
        }
    }
    Ok(())
}

/// The file names of the parts to which the package points. The list of sheets is among them, whatever its name.
fn main_parts(archive: &mut ZipArchive<Cursor<&[u8]>>) -> Result<Vec<String>> {
    const MAX_BYTES: u64 = 64 << 10;
    let mut names = Vec::new();
    for position in 0..archive.len() {
        let part = archive.by_index(position).map_err(damaged)?;
        if part.name().map_err(damaged)?.to_ascii_lowercase().replace('\\', "/") != "_rels/.rels" {
            continue;
        }
        if part.size() > MAX_BYTES || !names.is_empty() {
            return Err(damaged("its list of parts is too long"));
        }
        for_each_event(&mut BufReader::new(part.take(MAX_BYTES)), |event| {
            let Event::Start(tag) = event else { return Ok(()) };
            let Some(target) = tag.try_get_attribute("Target").map_err(damaged)? else { return Ok(()) };
            let path = quick_xml::escape::unescape(&target.value).map_err(damaged)?.to_ascii_lowercase();
            names.extend(path.rsplit(['/', '\\']).next().filter(|name| !name.is_empty()).map(str::to_owned));
            Ok(())
        })?;
    }
    Ok(names)
}

fn measure_part(name: &str, size: usize, content: &mut impl BufRead, scratch: &Scratch) -> Result<()> {
    let is = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
    if is(&["content.xml"]) {
        ods_content(content, scratch)
    } else if is(&["styles.xml"]) {
        styles(content, scratch)
    } else if is(&["sharedstrings.xml", ".rels"]) {
        scratch.spend(size * GROWTH_OF_A_PART)
    } else if is(&["sharedstrings.bin", "workbook.bin", "styles.bin"]) {
        scratch.spend(size * GROWTH_OF_A_BINARY_PART)
    } else {
        scratch.budget().check()
    }
}

/// Each style gets its own copy of its font's name and of its format.
fn styles(content: &mut impl BufRead, scratch: &Scratch) -> Result<()> {
    let mut longest_text = STYLE_TEXT_BYTES;
    let mut styles = 0_usize;
    for_each_event(content, |event| {
        let Event::Start(tag) = event else { return Ok(()) };
        match tag.local_name().as_ref() {
            "xf" => styles += 1,
            "font" | "fill" | "border" => scratch.spend(size_of::<Style>())?,
            "numFmt" | "name" => {
                longest_text = longest_text.max(tag.len());
                scratch.spend(tag.len() * GROWTH_OF_A_PART)?;
            }
            _ => {}
        }
        scratch.budget().check_room(styles * size_of::<Style>())
    })?;
    scratch.spend(styles.saturating_mul(size_of::<Style>() + 2 * longest_text))
}

/// An `.ods` sheet as far as it has been read. All counts have the repeats written out.
#[derive(Default)]
struct OdsSheet {
    rows: usize,
    row_repeats: usize,
    /// Where the next cell of the row begins.
    column: usize,
    /// The run of empty cells that was read last in the row.
    waiting_cells: usize,
    /// The library lays out a rectangle up to the last row and column that have a value.
    used_rows: usize,
    used_columns: usize,
    text_bytes: usize,
    cell: Option<OdsCell>,
}

struct OdsCell {
    repeats: usize,
    has_value: bool,
    text_bytes: usize,
}

fn ods_content(content: &mut impl BufRead, scratch: &Scratch) -> Result<()> {
    let mut sheet = OdsSheet::default();
    for_each_event(content, |event| {
        match event {
            Event::End(tag) if tag.name().as_ref() == "table:table" => std::mem::take(&mut sheet).finish(scratch)?,
            Event::Start(tag) => sheet.open(&tag, scratch)?,
            Event::End(tag) if is_ods_cell(tag.name().as_ref()) => sheet.close_cell(scratch)?,
            Event::Text(text) => sheet.add_text(text.len()),
            Event::GeneralRef(_) => sheet.add_text(size_of::<char>()),
            _ => {}
        }
        Ok(())
    })?;
    sheet.finish(scratch)
}

impl OdsSheet {
    fn open(&mut self, tag: &BytesStart, scratch: &Scratch) -> Result<()> {
        match tag.name().as_ref() {
            // The library would take it for the end of the outer cell in some places, and not in others.
            name if self.cell.is_some() && (is_ods_cell(name) || name == "table:table") => {
                return Err(damaged("a cell has a table within it"));
            }
            _ if self.cell.is_some() => {
                let spaces = if tag.name().as_ref() == "text:s" { count_in(tag, "text:c") } else { 1 };
                self.add_text(spaces);
            }
            "table:table-row" => {
                self.row_repeats = count_in(tag, "table:number-rows-repeated");
                self.rows += self.row_repeats;
                self.column = 0;
                self.waiting_cells = 0;
                scratch.spend(2 * size_of::<usize>())?;
            }
            name if is_ods_cell(name) => {
                let attributes = tag.attributes().with_checks(false).flatten().collect::<Vec<_>>();
                let is_value =
                    |name: &str| name.ends_with("value") || name.ends_with("value-type") || name == "table:formula";
                let values = attributes.iter().filter(|attribute| is_value(attribute.key.as_ref()));
                let cell = OdsCell {
                    repeats: count_in(tag, "table:number-columns-repeated"),
                    has_value: values.clone().next().is_some(),
                    text_bytes: values.map(|attribute| attribute.value.len()).sum(),
                };
                self.cell = Some(cell);
            }
            _ => scratch.spend(tag.len())?,
        }
        Ok(())
    }

    fn add_text(&mut self, bytes: usize) {
        if let Some(cell) = &mut self.cell {
            cell.text_bytes += bytes;
        }
    }

    fn close_cell(&mut self, scratch: &Scratch) -> Result<()> {
        let Some(cell) = self.cell.take() else { return Ok(()) };
        self.column += cell.repeats;
        // While it reads, the library keeps each row once, and each cell with a place for its formula. It leaves out
        // only the last run of empty cells, so such a run counts once another cell follows.
        let mut kept = std::mem::take(&mut self.waiting_cells);
        if cell.has_value {
            kept += cell.repeats;
        } else {
            self.waiting_cells = cell.repeats;
        }
        scratch.spend(kept * (size_of::<Data>() + size_of::<String>()))?;
        if cell.has_value {
            self.used_rows = self.rows;
            self.used_columns = self.used_columns.max(self.column);
            let copies = cell.repeats.saturating_mul(self.row_repeats);
            self.text_bytes = self.text_bytes.saturating_add(cell.text_bytes.saturating_mul(copies));
            if self.used_rows.saturating_mul(self.used_columns) > MAX_CELLS || self.text_bytes > MAX_TEXT_BYTES {
                return Err(too_many_cells());
            }
        }
        Ok(())
    }

    fn finish(self, scratch: &Scratch) -> Result<()> {
        // The sheet is copied once more when it is read.
        scratch.spend(2 * (self.used_rows * self.used_columns * size_of::<Data>() + self.text_bytes))
    }
}

pub(super) fn is_ods_cell(name: &str) -> bool {
    name == "table:table-cell" || name == "table:covered-table-cell"
}

/// The number in an attribute, or 1. No sheet has more rows or columns than the most that this gives.
pub(super) fn count_in(tag: &BytesStart, name: &str) -> usize {
    const MAX_COUNT: usize = 1 << 20;
    let attribute = tag.attributes().with_checks(false).flatten().find(|it| it.key.as_ref() == name);
    attribute.map_or(1, |it| it.value.parse().map_or(MAX_COUNT, |count: usize| count.clamp(1, MAX_COUNT)))
}

pub(super) fn for_each_event(content: &mut impl BufRead, mut visit: impl FnMut(Event) -> Result<()>) -> Result<()> {
    let mut reader = Reader::from_reader(content);
    reader.config_mut().expand_empty_elements = true;
    let mut buffer = Vec::new();
    loop {
        match reader.read_event_into(&mut buffer).map_err(damaged)? {
            Event::Eof => return Ok(()),
            event => visit(event)?,
        }
        buffer.clear();
    }
}

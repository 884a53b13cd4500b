//! The rows of a workbook's sheet.

use std::io::Cursor;
use std::iter::Peekable;

use calamine::{
    CellErrorType, Data, DataRef, Dimensions, Reader, SheetType, SheetVisible, Sheets, Style, Xls, XlsError, XlsOptions,
};
use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{Budget, Code, Error, Message, Result, Scratch, Setting, message, quoted};

use super::cells::{Cell, text_of_cell};
use super::header::{Header, Search, no_header};
use super::merged::MergedCells;
use super::number_format::NumberFormats;
use super::ods_styles::OdsLayout;
use super::{CellKind, Row, Rows, Table, measure, measure_xls};
use crate::records::listed;

/// How the old `.xls` begins, which is not packed.
const XLS_SIGNATURE: &[u8] = &[0xd0, 0xcf, 0x11, 0xe0];
/// Each row counts up to its last value.
pub(super) const MAX_CELLS: usize = 10_000_000;
/// Many cells can share one long text.
pub(super) const MAX_TEXT_BYTES: usize = 512 << 20;

const NO_RESULT: &str = "of a formula without a result; open the workbook and save it";

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

/// Puts cells, which come in order, into rows. Rows without values are never met, however many a sheet claims.
struct SheetRows<Cells: Iterator> {
    cells: Peekable<Cells>,
    cell_count: usize,
    text_bytes: usize,
    merged: MergedCells,
}

pub(super) fn open<T>(
    bytes: &[u8],
    sheet: Option<&str>,
    key: &[String],
    budget: &Budget,
    take: impl FnOnce(Table) -> Result<T>,
) -> Result<T> {
    let scratch = budget.scratch();
    let mut workbook = measure_and_open(bytes, &scratch)?;
    let sheet = match sheet {
        Some(wanted) => sheet_by_name(&workbook, wanted)?,
        None => only_sheet_with(&mut workbook, key, budget)?,
    };
    let notes = Notes::of(&mut workbook, bytes, &sheet, &scratch)?;
    with_rows(&mut workbook, &sheet, notes, |rows| match Header::find(rows, key)? {
        Search::Found(header) => take(Table { header, sheet: Some(&sheet), rows }),
        Search::Missing(fullest) => Err(no_header(key, &fullest)),
    })
}

fn measure_and_open<'a>(bytes: &'a [u8], scratch: &Scratch) -> Result<Workbook<'a>> {
    let unreadable = || {
        Error::invalid("it is no readable workbook: it may be cut, have a password, or be text that needs ")
            .then(message![Setting::Format, " csv"])
    };
    if !bytes.starts_with(XLS_SIGNATURE) {
        measure::archive(bytes, scratch)?;
        return calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(|_| unreadable());
    }
    measure_xls::measure(bytes, scratch)?;
    // The library lays out each sheet as a rectangle, which is copied once more when it is read.
    let mut options = XlsOptions::default();
    options.max_cells = MAX_CELLS.min(scratch.budget().left() / (2 * size_of::<Data>()));
    let max_cells = options.max_cells;
    match Xls::new_with_options(Cursor::new(bytes), options) {
        Ok(xls) => Ok(Sheets::Xls(xls)),
        Err(XlsError::CellLimitExceeded { .. }) => {
            Err(too_large(&format!("its sheets span more than {max_cells} cells")))
        }
        Err(_) => Err(unreadable()),
    }
}

fn sheet_by_name(workbook: &Workbook, wanted: &str) -> Result<String> {
    let names = workbook.sheet_names();
    let found = names.iter().find(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase());
    found.cloned().ok_or_else(|| {
        let known = listed(names.iter().map(|name| quoted(name)));
        Error::invalid(format_args!("there is no sheet {}; the sheets are {known}", quoted(wanted)))
    })
}

/// A hidden sheet is read only by its name: it is more often an old copy than the list itself.
fn only_sheet_with(workbook: &mut Workbook, key: &[String], budget: &Budget) -> Result<String> {
    let sheets = workbook.sheets_metadata().iter();
    let shown = sheets.filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
    let mut with_key = Vec::new();
    let mut faults = Vec::new();
    for name in shown.map(|sheet| sheet.name.clone()).collect_vec() {
        budget.check()?;
        match with_rows(workbook, &name, Notes::default(), |rows| Header::find(rows, key))? {
            Search::Found(_) => with_key.push(name),
            Search::Missing(fullest) => {
                faults.push(no_header(key, &fullest).at(format_args!("sheet {}", quoted(&name))).message())
            }
        }
    }
    match with_key.as_slice() {
        [only] => Ok(only.clone()),
        [] if faults.is_empty() => Err(Error::invalid("it shows no sheet")),
        [] => Err(Error::saying(Code::InvalidInput, Message::join(faults.into_iter().take(10), "\n  "))),
        several => Err(Error::invalid(format_args!(
            "the sheets {} all have the key's column; choose one with ",
            listed(several.iter().map(|name| quoted(name)))
        ))
        .then(Setting::Sheet)),
    }
}

/// What a sheet says apart from its cells' values.
#[derive(Default)]
struct Notes {
    merged: Vec<Dimensions>,
    /// The formulas without a stored result, which programs other than spreadsheets write.
    uncomputed: HashSet<(u32, u32)>,
    ods: OdsLayout,
}

impl Notes {
    fn of(workbook: &mut Workbook, bytes: &[u8], sheet: &str, scratch: &Scratch) -> Result<Self> {
        let mut notes = Self::default();
        match workbook {
            Sheets::Xlsx(xlsx) => {
                notes.merged = xlsx.merge_cells_by_sheet_name(sheet).map_err(damaged)?;
                let mut reader = xlsx.worksheet_cells_reader(sheet).map_err(damaged)?;
                while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(damaged)? {
                    let is_uncomputed = cell.formula.is_some() && cell.value == DataRef::Empty;
                    scratch.spend(if is_uncomputed { 2 * size_of_val(&cell.pos) } else { 0 })?;
                    notes.uncomputed.extend(is_uncomputed.then_some(cell.pos));
                }
            }
            Sheets::Xls(xls) => notes.merged = xls.merge_cells_by_sheet_name(sheet).map_err(damaged)?,
            Sheets::Ods(_) => {
                notes.ods = OdsLayout::of(bytes, sheet, scratch)?;
                notes.merged = std::mem::take(&mut notes.ods.merged);
            }
            Sheets::Xlsb(_) => {}
        }
        scratch.spend(2 * size_of_val(notes.merged.as_slice()))?;
        Ok(notes)
    }
}

fn with_rows<T>(
    workbook: &mut Workbook,
    sheet: &str,
    notes: Notes,
    read: impl FnOnce(&mut dyn Rows) -> Result<T>,
) -> Result<T> {
    let Notes { merged, uncomputed, ods } = notes;
    let outcome = match workbook {
        Sheets::Xlsx(xlsx) => xlsx.worksheet_cells_reader(sheet).map_err(damaged).and_then(|mut reader| {
            let mut known = NumberFormats::default();
            let format_of =
                |style: &Style| style.number_format.as_ref().map_or(Ok(None), |it| known.get(&it.format_code));
            let formats: Vec<_> = reader.styles().iter().map(format_of).try_collect()?;
            let cells = std::iter::from_fn(|| reader.next_cell_with_style_id().map_err(damaged).transpose());
            let cells = cells.map_ok(|(cell, style)| {
                let (row, column) = cell.get_position();
                let value = match uncomputed.contains(&(row, column)) {
                    true => Data::Error(CellErrorType::Other(NO_RESULT.to_owned())),
                    false => cell.get_value().clone().into(),
                };
                Cell { row, column: column as usize, value, format: formats.get(style).cloned().flatten() }
            });
            read(&mut rows_of(cells, merged))
        }),
        Sheets::Xlsb(xlsb) => xlsb.worksheet_cells_reader(sheet).map_err(damaged).and_then(|mut reader| {
            let cells = std::iter::from_fn(|| reader.next_cell().map_err(damaged).transpose()).map_ok(|cell| {
                let (row, column) = cell.get_position();
                Cell { row, column: column as usize, value: cell.get_value().clone().into(), format: None }
            });
            read(&mut rows_of(cells, merged))
        }),
        other => other.worksheet_range(sheet).map_err(damaged).and_then(|range| {
            let (top, left) = range.start().unwrap_or_default();
            let cells = range.used_cells().map(|(row, column, value)| {
                let row = top + row as u32;
                let column = left as usize + column;
                Ok(Cell { row, column, value: value.clone(), format: ods.format_at(row as usize, column) })
            });
            read(&mut rows_of(cells, merged))
        }),
    };
    outcome.map_err(|error| error.at(format_args!("sheet {}", quoted(sheet))))
}

fn rows_of(cells: impl Iterator<Item = Result<Cell>>, merged: Vec<Dimensions>) -> impl Rows {
    // The library's reader would go on past the end of the sheet.
    let with_values = cells.fuse().filter_ok(|cell| cell.value != Data::Empty);
    SheetRows { cells: with_values.peekable(), cell_count: 0, text_bytes: 0, merged: MergedCells::new(merged) }
}

impl<Cells: Iterator<Item = Result<Cell>>> Rows for SheetRows<Cells> {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let Some(first) = self.cells.next().transpose()? else { return Ok(false) };
        let index = first.row;
        row.number = u64::from(index) + 1;
        row.cells.clear();
        row.kinds.clear();
        row.bare_numbers.clear();
        let mut next = Some(first);
        while let Some(cell) = next {
            for above in self.merged.reaching(index, row.cells.len()..cell.column) {
                self.push(above, row)?;
            }
            self.merged.note(&cell);
            self.push(cell, row)?;
            next = self.cells.next_if(|next| !next.as_ref().is_ok_and(|cell| cell.row != index)).transpose()?;
        }
        for above in self.merged.reaching(index, row.cells.len()..usize::MAX) {
            self.push(above, row)?;
        }
        Ok(true)
    }
}

impl<Cells: Iterator> SheetRows<Cells> {
    fn push(&mut self, cell: Cell, row: &mut Row) -> Result<()> {
        let out_of_order = || damaged(format_args!("the cells of row {} are out of order", row.number));
        let gap = cell.column.checked_sub(row.cells.len()).ok_or_else(out_of_order)?;
        let (text, kind) = match (cell.value, cell.format) {
            (Data::Float(value), Some(format)) => {
                row.bare_numbers.push((cell.column, format.bare(value)));
                (format.show(value), CellKind::Number)
            }
            (value, _) => text_of_cell(value),
        };
        self.cell_count += gap + 1;
        self.text_bytes += text.len();
        if self.cell_count > MAX_CELLS || self.text_bytes > MAX_TEXT_BYTES {
            return Err(too_many_cells());
        }
        row.cells.extend(std::iter::repeat_n("", gap));
        row.cells.push_field(&text);
        if kind != CellKind::Text {
            row.kinds.push((cell.column, kind));
        }
        Ok(())
    }
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!("the workbook is damaged: {cause}"))
}

pub(super) fn too_many_cells() -> Error {
    too_large("it has more than 10,000,000 cells, or more than 512 MiB of text")
}

pub(super) fn too_large(cause: &str) -> Error {
    Error::new(Code::LimitExceeded, format_args!("{cause}; save the sheet as CSV"))
}

//! Rows in the binary format of PostgreSQL's `COPY`, which it takes in faster than any `INSERT`.

use sea_orm::Value;

/// The signature, no flags, and no extension.
const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const TRAILER: i16 = -1;
const NULL_LENGTH: i32 = -1;

/// Each row has `width` cells. `None` if a cell has a type that our large tables do not use.
pub fn encode(cells: impl Iterator<Item = Value>, width: usize) -> Option<Vec<u8>> {
    let mut data = HEADER.to_vec();
    for (cell, column) in cells.zip((0..width).cycle()) {
        if column == 0 {
            data.extend(i16::try_from(width).ok()?.to_be_bytes());
        }
        match &cell {
            Value::Bool(Some(flag)) => push_cell(&mut data, &[u8::from(*flag)])?,
            Value::Int(Some(number)) => push_cell(&mut data, &number.to_be_bytes())?,
            Value::BigInt(Some(number)) => push_cell(&mut data, &number.to_be_bytes())?,
            Value::String(Some(text)) => push_cell(&mut data, text.as_bytes())?,
            Value::Bytes(Some(bytes)) => push_cell(&mut data, bytes)?,
            _ if !cell.is_some() => data.extend(NULL_LENGTH.to_be_bytes()),
            _ => return None,
        }
    }
    data.extend(TRAILER.to_be_bytes());
    Some(data)
}

fn push_cell(data: &mut Vec<u8>, bytes: &[u8]) -> Option<()> {
    data.extend(i32::try_from(bytes.len()).ok()?.to_be_bytes());
    data.extend_from_slice(bytes);
    Some(())
}

//! Converts values to text and computes with texts, within the limits on size and fuel.

use std::io;

use crate::fuel::Fuel;
use crate::{EvalError, Folder, MAX_TEXT, Text, Value};

/// Returns a value as a prompt shows it, except that null becomes empty text.
pub(super) fn to_text(value: &Value, fuel: &Fuel) -> Result<Text, EvalError> {
    match (value, value.as_text()) {
        (_, Some(text)) => Ok(text.clone()),
        _ if value.is_null() => Ok(Text::default()),
        _ => {
            let mut json = LimitedBuffer(Vec::new());
            let written = serde_json::to_writer(&mut json, value);
            fuel.charge(json.0.len() / 16)?;
            written.map_err(|_| EvalError::TextTooLong)?;
            Ok(String::from_utf8_lossy(&json.0).into())
        }
    }
}

/// Appends to a text unless the result would exceed [`MAX_TEXT`].
pub(super) fn append(text: &mut String, more: &str) -> Result<(), EvalError> {
    if text.len() + more.len() > MAX_TEXT {
        return Err(EvalError::TextTooLong);
    }
    text.push_str(more);
    Ok(())
}

/// Joins the elements that are not null.
pub(super) fn join(items: &[Value], separator: &str, fuel: &Fuel, has_folders: bool) -> Result<Value, EvalError> {
    let mut joined = String::new();
    for (index, item) in items.iter().filter(|item| !item.is_null()).enumerate() {
        for part in [if index == 0 { "" } else { separator }, &to_text(item, fuel)?] {
            let seam = joined.len();
            append(&mut joined, part)?;
            if has_folders {
                Folder::escape_across(&mut joined, seam);
            }
        }
    }
    fuel.charge_text(&joined)?;
    Ok(joined.into())
}

pub(super) fn split(text: &str, separator: &str, fuel: &Fuel) -> Result<Value, EvalError> {
    /// The fuel for allocating one part.
    const PART_FUEL: usize = 32;
    if separator.is_empty() {
        return Err(EvalError::EmptySeparator);
    }
    let parts = text.split(separator).filter(|_| !text.is_empty());
    parts.map(|part| fuel.charge(PART_FUEL).map(|()| Value::from(part))).collect()
}

/// Lower case can take more bytes than upper case.
pub(super) fn lower(text: &str, fuel: &Fuel) -> Result<Value, EvalError> {
    fuel.charge(if text.is_ascii() { 0 } else { text.len() })?;
    let lowered = text.to_lowercase();
    if lowered.len() > MAX_TEXT { Err(EvalError::TextTooLong) } else { Ok(lowered.into()) }
}

/// A line break at the very end does not begin another line.
pub(super) fn tail(text: &str, lines: usize, fuel: &Fuel) -> Result<Value, EvalError> {
    fuel.charge(lines.min(text.len()))?;
    let length: usize = text.split_inclusive('\n').rev().take(lines).map(str::len).sum();
    Ok(text[text.len() - length..].into())
}

/// A buffer that refuses to grow beyond [`MAX_TEXT`], so that serializing a huge value stops early.
struct LimitedBuffer(Vec<u8>);

impl io::Write for LimitedBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_TEXT {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.0.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

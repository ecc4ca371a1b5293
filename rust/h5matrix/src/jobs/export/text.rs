//! Writes text as cells of CSV and TSV, so that it is read back as the same text.

use super::output::{Output, Piece};
use crate::error::Result;
use crate::jobs::formula::{ESCAPE, needs_escape};

/// The words that programs read as values, in lower case.
const VALUE_WORDS: [&str; 11] =
    ["na", "nan", "n/a", "#n/a", "<na>", "null", "none", "inf", "infinity", "true", "false"];

/// Any delimiter is quoted, since readers guess which one a file has. Some also trim what is not quoted.
pub(super) fn push_cell(text: &str, is_quoted: bool, out: &mut Vec<u8>) {
    let is_special = |byte: u8| matches!(byte, b',' | b';' | b'\t' | b'"' | b'\r' | b'\n');
    let is_quoted = is_quoted || text.bytes().any(is_special) || text.starts_with(' ') || text.ends_with(' ');
    out.extend(is_quoted.then_some(b'"'));
    out.extend(needs_escape(text).then_some(ESCAPE as u8));
    if !is_quoted {
        return out.extend(text.as_bytes());
    }
    for part in text.split_inclusive('"') {
        out.extend(part.as_bytes());
        out.extend(part.ends_with('"').then_some(b'"'));
    }
    out.push(b'"');
}

/// Whether no reader would take the name for a value.
fn is_plainly_text(name: &str) -> bool {
    let name = name.trim();
    let is_word = VALUE_WORDS.iter().any(|word| name.eq_ignore_ascii_case(word));
    !is_word && name.starts_with(|first: char| !first.is_ascii_digit() && !matches!(first, '+' | '-' | '.'))
}

/// Whether only quotes would tell these names from a row of values.
pub(super) fn look_like_values(bands: impl Iterator<Item = Result<Vec<String>>>) -> Result<bool> {
    for band in bands {
        if band?.iter().any(|name| is_plainly_text(name)) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Writes an empty corner and the names of the columns.
pub(super) fn write_header(
    bands: impl Iterator<Item = Result<Vec<String>>>,
    is_quoted: bool,
    delimiter: u8,
    output: &mut Output<'_>,
) -> Result<()> {
    if is_quoted {
        output.put(b"\"\"")?;
    }
    output.write(&mut bands.map(|band| {
        let names = band?;
        Ok(Piece::new(weight(&names), move |out| {
            for name in &names {
                out.push(delimiter);
                push_cell(name, is_quoted, out);
            }
            Ok(())
        }))
    }))?;
    output.put(b"\n")
}

/// About the memory that names take until they are written.
pub(super) fn weight(names: &[String]) -> usize {
    names.iter().map(|name| 48 + 2 * name.len()).sum()
}

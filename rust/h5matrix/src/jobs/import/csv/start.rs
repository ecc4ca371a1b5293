//! What comes before the first record: the encoding, lines to skip, and the delimiter.

use encoding_rs::{Encoding, UTF_8};

use super::cells::{line_ends, records_end};
use super::delimiter;
use super::options::CsvOptions;
use super::spelling::Spelling;
use crate::error::{Error, Result, ensure};
use crate::jobs::import::caller::Caller;
use crate::jobs::import::input::Input;

const SAMPLE_BYTES: usize = 256 << 10;
/// Longer lines are looked at only as far as is needed to compare the first with the second.
const SAMPLE_BYTES_FOR_MORE_LINES: usize = 8 << 20;
const LONGEST_SAMPLE: usize = 256 << 20;

/// The state of an input that stands before its first record.
pub(super) struct Start {
    pub delimiter: u8,
    /// Whether neither the caller nor the file has named the delimiter.
    pub is_delimiter_inferred: bool,
    pub skipped_lines: u64,
    /// The length of the whole records that are to be judged.
    pub sample_bytes: usize,
}

pub(super) fn open(input: &mut Input<'_>, options: &CsvOptions, spelling: &Spelling, is_tsv: bool) -> Result<Start> {
    decode(input, options.encoding.as_deref(), spelling.caller)?;
    let stated = stated_delimiter(input.peek(16)?);
    let skipped_lines = options.skip_lines.max(stated.is_some().into());
    skip_lines(input, skipped_lines)?;
    let named = options.delimiter.or(stated).or(is_tsv.then_some('\t'));
    let named = named.map(|mark| {
        let is_usable = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"\"\r\n\0.+-".contains(byte);
        let byte = u8::try_from(mark).ok().filter(is_usable);
        let option = spelling.caller.name("delimiter");
        byte.ok_or_else(|| Error::wrong_usage(format!("{mark:?} cannot be the delimiter; give another {option}")))
    });
    let (named, mut size) = (named.transpose()?, SAMPLE_BYTES);
    loop {
        let text = input.peek(size)?;
        let is_whole = text.len() < size;
        let has_enough = |text: &[u8]| has_lines(text, if size < SAMPLE_BYTES_FOR_MORE_LINES { 4 } else { 2 });
        if is_whole || has_enough(text) {
            let delimiter = named.unwrap_or_else(|| delimiter::find(text, is_whole, spelling));
            let end = records_end(text, delimiter).filter(|&end| has_enough(&text[..end]) || text[end - 1] == b'"');
            if let Some(sample_bytes) = if is_whole { Some(text.len()) } else { end } {
                return Ok(Start { delimiter, is_delimiter_inferred: named.is_none(), skipped_lines, sample_bytes });
            }
        }
        ensure!(size < LONGEST_SAMPLE, TooLarge, "the first two rows take more than {} MiB", LONGEST_SAMPLE >> 20);
        size = LONGEST_SAMPLE.min(size + size / 4);
    }
}

/// Makes the input UTF-8 without a byte order mark. UTF-8 itself is checked later, where the line is known.
fn decode(input: &mut Input<'_>, label: Option<&str>, caller: Caller) -> Result<()> {
    let option = caller.name("encoding");
    let unknown = |label| Error::wrong_usage(format!("{option} does not know {label:?}; an example is windows-1252"));
    let named = label.map(|label| Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| unknown(label)));
    let named = named.transpose()?.unwrap_or(UTF_8);
    let (encoding, mark_bytes) = Encoding::for_bom(input.peek(3)?).unwrap_or((named, 0));
    input.skip(mark_bytes);
    if encoding != UTF_8 {
        input.decode(encoding);
    }
    Ok(())
}

/// The delimiter of Excel's first line `sep=;`.
fn stated_delimiter(text: &[u8]) -> Option<char> {
    match *text.strip_prefix(b"sep=").or_else(|| text.strip_prefix(b"\"sep="))? {
        [mark, b'\r' | b'\n', ..] | [mark, b'"', b'\r' | b'\n', ..] => Some(mark.into()),
        _ => None,
    }
}

fn skip_lines(input: &mut Input<'_>, count: u64) -> Result<()> {
    let mut left = count;
    while left > 0 {
        let text = input.peek(SAMPLE_BYTES)?;
        // The last byte waits for the next round, since it may be half of a CRLF.
        let mut length = if text.len() < SAMPLE_BYTES { text.len() } else { text.len() - 1 };
        ensure!(length > 0, InvalidArgument, "nothing is left after the first {count} lines");
        for end in line_ends(text) {
            (left, length) = (left - 1, end);
            if left == 0 {
                break;
            }
        }
        input.skip(length);
    }
    Ok(())
}

/// Whether `count` complete lines have something in them.
fn has_lines(text: &[u8], count: usize) -> bool {
    let mut start = 0;
    let has_content =
        |&end: &usize| text[std::mem::replace(&mut start, end)..end].iter().any(|byte| !b" \t\r\n,;|".contains(byte));
    line_ends(text).filter(has_content).nth(count - 1).is_some()
}

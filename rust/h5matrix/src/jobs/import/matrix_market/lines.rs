//! Parses the lines after the header on all threads, and finds the number of a line that is wrong.

use super::header::Header;
use crate::error::{Error, Result, ensure, error};
use crate::jobs::import::input::Input;
use crate::pipeline::parallel::in_order;

const BLOCK_BYTES: usize = 512 << 10;
/// The text that waits to be parsed, besides a block for each thread.
const WINDOW_BYTES: u64 = 2 << 20;

pub(super) fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// The start of some text, for a message.
pub(super) fn quoted(text: &[u8]) -> String {
    let text = text.trim_ascii();
    format!("{:?}{}", String::from_utf8_lossy(&text[..text.len().min(40)]), if text.len() > 40 { "..." } else { "" })
}

/// The lines that are neither blank nor comments, each with how many lines come before it.
fn entries(text: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    let lines = (0..).zip(text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_start));
    lines.filter(|(_, line)| line.first().is_some_and(|&first| first != b'%'))
}

struct Block<P> {
    text: Vec<u8>,
    line_ends: u64,
    /// How many entries come before any fault.
    count: u64,
    outcome: Result<P>,
}

/// Gives the entries to `take` in their order, a block at a time. `parse` adds the items of one line to those of its
/// block, and `finish` gets all of them, both on any thread.
pub(super) fn parse_all<T, P: Send>(
    input: &mut Input<'_>,
    header: &Header,
    threads: usize,
    parse: impl Fn(&[u8], &mut Vec<T>) -> Result<()> + Sync,
    finish: impl Fn(Vec<T>) -> P + Sync,
    mut take: impl FnMut(P) -> Result<()>,
) -> Result<()> {
    let parse_block = &|text: Vec<u8>| {
        let line_ends = text.iter().filter(|&&byte| byte == b'\n').count();
        // Blank lines can make a block that is mostly line ends, but not a long one.
        let (mut items, mut count) = (Vec::with_capacity(line_ends.min(BLOCK_BYTES / 2) + 1), 0);
        let outcome = entries(&text).try_for_each(|(_, line)| parse(line, &mut items).map(|()| count += 1));
        Block { line_ends: line_ends as u64, count, outcome: outcome.map(|()| finish(items)), text }
    };
    let last_line_end = |text: &[u8]| text.iter().rposition(|&byte| byte == b'\n').map(|end| end + 1);
    let texts = std::iter::from_fn(|| input.block(BLOCK_BYTES, last_line_end).transpose());
    let tasks = texts.map(|text| (text.as_ref().map_or(0, Vec::len) as u64, move || text.map(parse_block)));
    let (mut first_line, mut found) = (header.line + 1, 0);
    in_order(threads, WINDOW_BYTES, tasks, |Block { text, line_ends, count, outcome }| {
        let at_entry = |entry: u64, error: Error| {
            let line = entries(&text).nth(entry as usize).map_or(0, |(line, _)| line);
            error.about(format_args!("line {}", first_line + line))
        };
        let room = header.count - found;
        if count + u64::from(outcome.is_err()) > room {
            let cause = error!(Corrupt, "there are more entries than the {} of line {}", header.count, header.line);
            return Err(at_entry(room, cause));
        }
        take(outcome.map_err(|error| at_entry(count, error))?)?;
        (first_line, found) = (first_line + line_ends, found + count);
        Ok(())
    })?;
    let Header { line, count, .. } = header;
    ensure!(found == *count, Truncated, "line {line} announces {count} entries, and the file ends after {found}");
    Ok(())
}

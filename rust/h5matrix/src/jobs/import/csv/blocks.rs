//! Cuts the rows into blocks, and has them parsed on all cores.

use super::cells::{content_end, records_end};
use super::fault::Fault;
use super::layout::Layout;
use super::rows::Rows;
use crate::error::{Error, Result};
use crate::jobs::import::caller::{Caller, Setting};
use crate::jobs::import::input::Input;
use crate::pipeline::parallel::{in_order, thread_count};

/// Text and values of this size stay in the processor's cache.
const BLOCK_BYTES: usize = 512 << 10;
/// The memory of the blocks that are being parsed. With long rows or many cores, fewer threads work.
const MOST_BYTES: usize = 96 << 20;
/// What the blocks beyond one for each thread may take.
const SPARE_BYTES: u64 = 16 << 20;
/// A name takes about this much besides its letters.
const NAME_BYTES: usize = 48;
const SUMS: [&str; 4] = ["total", "totals", "grand total", "sum"];

fn block_bytes(layout: &Layout) -> usize {
    BLOCK_BYTES.max(layout.row_bytes + layout.row_bytes / 16)
}

/// The remaining rows of the input, in blocks.
pub(super) fn cut<'a>(input: &'a mut Input<'_>, layout: &'a Layout) -> impl Iterator<Item = Result<Vec<u8>>> {
    // Empty rows go with what follows them, since only that shows whether they are the file's end.
    let end = |text: &[u8]| match records_end(text, layout.delimiter)? {
        end if layout.keeps_empty.is_none() => content_end(&text[..end], layout.delimiter),
        end => Some(end),
    };
    std::iter::from_fn(move || input.block(block_bytes(layout), end).transpose())
}

/// Runs `parse` on the blocks, and gives `consume` the results in order, each with the number of lines before it.
/// `cell_bytes` is the memory that a parsed cell takes.
pub(super) fn parse<T: Send>(
    blocks: impl Iterator<Item = Result<Vec<u8>>>,
    layout: &Layout,
    (threads, cell_bytes): (usize, usize),
    parse: impl Fn(&[u8]) -> Result<(Rows, T), Fault> + Sync,
    mut consume: impl FnMut(u64, Rows, T) -> Result<()>,
) -> Result<Ending> {
    let parsed_row = layout.cols() * cell_bytes + usize::from(layout.has_row_names) * NAME_BYTES;
    let bytes = block_bytes(layout) + block_bytes(layout) / layout.row_bytes.max(1) * parsed_row;
    let (threads, parse) = (thread_count(threads).min(MOST_BYTES / bytes).max(1), &parse);
    let tasks = blocks.map(|block| (bytes as u64, move || Ok(parse(&block?))));
    let (mut lines, mut ending) = (layout.lines_before, Ending::default());
    in_order(threads, SPARE_BYTES, tasks, |parsed| {
        let (rows, values) = parsed.map_err(|fault| explain(fault, lines, layout))?;
        let lines_before = lines;
        (lines, ending.dropped) = (lines + rows.lines, rows.dropped);
        ending.last_name = rows.names.last().cloned().or(ending.last_name.take());
        consume(lines_before, rows, values)
    })?;
    Ok(ending)
}

/// Adds what the top of the file suggests about a fault in it.
fn explain(fault: Fault, lines: u64, layout: &Layout) -> Error {
    let (line, error, caller) = (lines + fault.line, &fault.error, layout.spelling.caller);
    let remedy = match layout.later_header {
        Some(header) if line <= header => {
            let skip = caller.spell(Setting::SkipLines(Some(header)));
            format!("If the header is line {} and has a title above it, pass {skip}", header + 1)
        }
        _ if layout.possible_header == Some(line) => {
            format!("If this line is the header, pass {}", caller.spell(Setting::HasHeader(true)))
        }
        _ => return fault.after(lines),
    };
    Fault { error: Error::new(error.kind(), format!("{}. {remedy}", error.reason())), ..fault }.after(lines)
}

/// What spreadsheets leave below the rows.
#[derive(Default)]
pub(super) struct Ending {
    /// The empty rows that were left out.
    dropped: u64,
    last_name: Option<String>,
}

impl Ending {
    pub(super) fn warn(self, file: &str, caller: Caller) {
        if let count @ 1.. = self.dropped {
            let keep = caller.spell(Setting::KeepEmpty(true));
            log::warn!("{file}: empty rows at the end are left out ({count}); {keep} keeps them as missing values");
        }
        let is_sum = |name: &String| SUMS.iter().any(|sum| sum.eq_ignore_ascii_case(name.trim_end_matches(':')));
        if let Some(name) = self.last_name.filter(is_sum) {
            log::warn!("{file}: the last row is called {name:?}, and is imported like any other");
        }
    }
}

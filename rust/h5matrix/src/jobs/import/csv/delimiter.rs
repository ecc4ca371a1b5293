//! Finds the character between the cells.

use memchr::{memchr, memchr_iter};

use super::cells::{Cells, records_end};
use super::spelling::{Look, Spelling};

/// In rising order of preference: a comma is the likeliest to be part of a cell.
const CANDIDATES: [u8; 4] = [b'|', b',', b';', b'\t'];
const MOST_RECORDS: usize = 100;
const MOST_FIGURES: usize = 10_000;

/// The delimiter that gives the first records one width, and otherwise the one that sets most numbers apart. `start`
/// may end inside a record, unless it `is_whole`.
pub(super) fn find(start: &[u8], is_whole: bool, spelling: &Spelling) -> u8 {
    let commas_divide = !spelling.uses(',') || has_comma_between_cells(start);
    let is_there = |&mark: &u8| memchr(mark, start).is_some() && (mark != b',' || commas_divide);
    let fallback = if commas_divide { b',' } else { b'\t' };
    match *Vec::from_iter(CANDIDATES.into_iter().filter(is_there)) {
        [] => fallback,
        [only] if only == fallback => only,
        ref several => {
            let records = |mark| &start[..records_end(start, mark).filter(|_| !is_whole).unwrap_or(start.len())];
            let merits = several.iter().filter_map(|&mark| Some((merit(records(mark), mark, spelling)?, mark)));
            merits.max_by_key(|(merit, _)| *merit).map_or(fallback, |(_, mark)| mark)
        }
    }
}

/// Whether there is a comma that cannot be part of a number.
fn has_comma_between_cells(text: &[u8]) -> bool {
    let is_digit = |at: usize| text.get(at).is_some_and(u8::is_ascii_digit);
    memchr_iter(b',', text).any(|at| !is_digit(at + 1) || !is_digit(at.wrapping_sub(1)))
}

/// Whether the records are equally wide, how many figures there are, and how many records have several cells. `None`
/// if none has.
fn merit(records: &[u8], delimiter: u8, spelling: &Spelling) -> Option<(bool, usize, usize)> {
    let (mut cells, mut widths, mut figures) = (Cells::new(records, delimiter, spelling.caller), Vec::new(), 0);
    while !cells.is_done() && widths.len() < MOST_RECORDS {
        if cells.skip_empty_line().is_some() {
            continue;
        }
        let mut width = 0;
        let is_sound = loop {
            let Ok(cell) = cells.next() else { break false };
            width += 1;
            figures += usize::from(figures < MOST_FIGURES && spelling.look(cell.text) == Look::Figure);
            if cell.ends_record {
                break true;
            }
        };
        widths.push(width + usize::from(!is_sound));
        if !is_sound {
            break;
        }
    }
    let (&first, &last) = (widths.first()?, widths.last()?);
    // R's header is one cell short.
    let is_even = widths[1..].iter().all(|&width| width == last) && (first == last || first + 1 == last) && last > 1;
    let divided = widths.iter().filter(|&&width| width > 1).count();
    (divided > 0).then_some((is_even, figures, divided))
}

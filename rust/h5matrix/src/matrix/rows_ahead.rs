//! Requests the next rows from a source that overlaps requests, while a pass goes through a matrix in order.

use std::ops::Range;

use super::{Matrix, band};
use crate::element::ElementType;
use crate::error::Result;
use crate::object::Lookahead;

/// The cells in a step, as doubles, unless the caller's blocks or the chunks are larger.
const STEP_BYTES: u64 = 4 << 20;
/// What is fetched beyond the caller's last block is wasted, so the lead is only so many times what it has gone through.
const LEAD: u64 = 3;

/// Its calls must all be given the same matrix.
#[derive(Default)]
pub(super) struct RowsAhead {
    /// Whether the matrix can gain, once that is known.
    suits: Option<bool>,
    /// The rows that have been asked for since the last jump.
    passed: Range<u64>,
    /// The first row of step 0, and the rows in a step.
    steps: Option<(u64, u64)>,
    lookahead: Lookahead,
}

impl RowsAhead {
    /// Notes that these rows are asked for. The cursor has those before `unread` in memory.
    pub(super) fn follow(&mut self, matrix: &Matrix, rows: &Range<u64>, unread: u64) -> Result<()> {
        let suits = *self.suits.get_or_insert_with(|| {
            let overlaps = matrix.object().container().medium.profile.overlaps_requests();
            overlaps && !matrix.lies_across() && matrix.picks[0].is_ascending()
        });
        if !suits || rows.end == self.passed.end {
            return Ok(());
        }
        if rows.start != self.passed.end || self.passed.is_empty() {
            *self = Self { suits: self.suits, passed: rows.clone(), ..Self::default() };
            return Ok(());
        }
        self.passed.end = rows.end;
        let (total, unread) = (matrix.rows(), unread.max(rows.start));
        let horizon = rows.end.saturating_add((rows.start - self.passed.start).saturating_mul(LEAD)).min(total);
        let (origin, height) = self.steps.unwrap_or_else(|| (unread, matrix.step_height(rows.end - rows.start)));
        let reach = horizon.saturating_sub(origin);
        let end = if horizon == total { reach.div_ceil(height) } else { reach / height };
        if end == 0 {
            return Ok(());
        }
        self.steps = Some((origin, height));
        let options = &matrix.options_at(rows.start, 0);
        let advanced = self.lookahead.advance(unread.saturating_sub(origin) / height..end, options, |step| {
            let start = origin + step * height;
            let end = start.saturating_add(height).min(total);
            matrix.store.upcoming(matrix.slice(unread.clamp(start, end)..end, ..)?.store_picks())
        });
        advanced.map_err(|error| matrix.blame(error))
    }
}

impl Matrix {
    /// The rows in a step, for blocks of `asked` rows.
    fn step_height(&self, asked: u64) -> u64 {
        let axis = usize::from(self.is_transposed);
        let usual = match self.is_sparse() {
            true => self.csr_block_height() / 4,
            false => band::rows_in(STEP_BYTES, self.store.shape()[1 - axis], ElementType::Float64),
        };
        let grain = self.store.grain(axis);
        usual.max(asked).div_ceil(grain).max(1).saturating_mul(grain)
    }
}

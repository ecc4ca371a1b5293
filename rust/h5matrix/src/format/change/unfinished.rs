//! The commit that was running, or had been interrupted, when a file was opened.
//!
//! The file then shows the state before it or the state after it, and never the detour between the two, since the
//! scaffold is cut off when the commit ends.

use std::ops::Range;

use super::past::Past;
use super::{Journal, Step, Transfer, UndoRecord, unless_cut};
use crate::error::Result;
use crate::storage::Medium;

/// A commit that has elements to transfer. There may be any amount of those, so they are not held in memory.
pub(super) struct Unfinished {
    /// With only the overwrites of the switch, and with its transfers sorted by their target.
    journal: Journal,
    base: u64,
    is_made: bool,
}

/// The state that a file shows at first. The ends are offsets.
pub(super) struct Start {
    pub end: u64,
    /// The end of the last undo record that `past` takes account of.
    pub known_end: u64,
    pub past: Option<Past>,
    pub unfinished: Option<Unfinished>,
}

impl Start {
    /// The file as it is stored, when it ends at `end`.
    pub(super) fn settled(end: u64) -> Self {
        Self { end, known_end: end, past: None, unfinished: None }
    }

    /// For a file that had this journal at its stated end a moment ago.
    pub(super) fn during(mut journal: Journal, medium: &Medium, base: u64) -> Result<Self> {
        let fits = unless_cut(journal.fits(medium, base))?;
        let is_made = unless_cut(journal.is_switched(medium, base))?;
        let is_rewritten = is_made && unless_cut(journal.is_rewritten(medium, base))?;
        let known_end = base + journal.end;
        if !is_still_there(&journal, medium, base)? {
            return Ok(Self::settled(known_end));
        }
        let Some(record) = UndoRecord::read(medium, base, journal.end)?.filter(|_| fits) else {
            return Ok(Self::settled(base + journal.address));
        };
        let end = if is_made { known_end } else { base + record.previous_end };
        let mut past = Past::new(base, end);
        if is_made {
            let outcomes = journal.overwrites.iter().filter_map(|write| Some((write.address, write.outcome()?)));
            outcomes.for_each(|(address, bytes)| past.keep(address, bytes));
        } else {
            // Before its switch, a commit loses only space that is free.
            past.add(UndoRecord { lost: Vec::new(), ..record });
        }
        journal.overwrites.retain(|write| write.at(Step::Switch).is_some());
        journal.transfers.sort_unstable_by_key(|transfer| transfer.to);
        let has_transfers = !journal.transfers.is_empty() && !is_rewritten;
        let unfinished = has_transfers.then_some(Unfinished { journal, base, is_made });
        Ok(Self { end, known_end, past: Some(past), unfinished })
    }
}

/// If so, the scaffold has not been cut off either.
fn is_still_there(journal: &Journal, medium: &Medium, base: u64) -> Result<bool> {
    Ok(unless_cut(Journal::peek(medium, base + journal.address))? == Some(journal.end))
}

impl Unfinished {
    /// Corrects the elements among `bytes` that the commit transfers. These have just been read at `offset`. Gives the
    /// addresses of any that are lost.
    pub(super) fn correct(&self, medium: &Medium, offset: u64, bytes: &mut [u8]) -> Result<Vec<Range<u64>>> {
        let (journal, base) = (&self.journal, self.base);
        let parts = Vec::from_iter(self.transfers_into(offset..offset + bytes.len() as u64));
        if parts.is_empty() {
            return Ok(Vec::new());
        }
        if !self.is_made {
            let is_waiting = unless_cut(journal.is_switched(medium, base).map(|is_switched| !is_switched))?
                && is_still_there(journal, medium, base)?;
            return Ok(parts.iter().filter(|_| !is_waiting).map(|part| part.to..part.to + part.length).collect());
        }
        let copied = parts.iter().try_for_each(|part| {
            let target = &mut bytes[(base + part.to - offset) as usize..][..part.length as usize];
            medium.read_at(base + part.from, target)
        });
        // Once the scaffold is gone, the elements are in their own place.
        if is_still_there(journal, medium, base)? { copied } else { medium.read_at(offset, bytes) }.map(|()| Vec::new())
    }

    /// The parts of the transfers whose targets lie at these offsets.
    fn transfers_into(&self, offsets: Range<u64>) -> impl Iterator<Item = Transfer> {
        let [start, end] = [offsets.start, offsets.end].map(|offset| offset.saturating_sub(self.base));
        let all = &self.journal.transfers;
        let later = all[all.partition_point(|transfer| transfer.to + transfer.length <= start)..].iter();
        let mut done = start;
        later.take_while(move |transfer| transfer.to < end).filter_map(move |transfer| {
            let (to, stop) = (transfer.to.max(done), end.min(transfer.to + transfer.length));
            done = done.max(stop);
            (to < stop).then(|| Transfer { from: transfer.from + (to - transfer.to), to, length: stop - to })
        })
    }
}

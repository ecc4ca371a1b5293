//! Reads several columns of one dataset in one pass. The pipeline delivers whole elements, and the destination here
//! takes them apart while they are in the processor's cache.

use std::sync::OnceLock;

use super::{ColumnValues, with_numbers};
use crate::element::{Conversion, ElementType, Identity, Transform};
use crate::error::{Error, Result};
use crate::matrix::records::copy_strided;
use crate::object::{Dataset, Upcoming};
use crate::pipeline::{Axis, Destination, Memory, Picks, Port, ReadOptions, Request};
use crate::storage::memory::{Scratch, zeroed};

/// One column of a pass.
pub(super) struct Wanted<'a> {
    /// The caller's number for it.
    pub number: usize,
    /// The dataset, or the member of it.
    pub part: &'a Dataset,
    /// Its index along the second axis. Either all columns of a pass have one, or none does.
    pub place: Option<u64>,
    /// What its numbers are converted to, which is not `Bool`.
    pub kind: Option<ElementType>,
}

pub(super) enum Cells {
    Numbers(ColumnValues),
    /// Elements as they are stored.
    Stored(Vec<u8>),
}

/// Where one column lies in an element, and where it goes.
struct Target<'a> {
    number: usize,
    offset: usize,
    transform: Box<dyn Transform>,
    memory: Memory<'a>,
}

/// Its cells are the elements that are wanted of each row, row after row.
struct Splitter<'a> {
    element_size: usize,
    /// For each cell of a row, the columns that take a part of it.
    targets: Vec<Vec<Target<'a>>>,
    /// The number of the column whose values could not be converted.
    faulty: OnceLock<usize>,
}

struct SplitterPort<'a> {
    splitter: &'a Splitter<'a>,
    scratch: Scratch,
}

fn places(wanted: &[Wanted<'_>]) -> Vec<u64> {
    let mut places = Vec::from_iter(wanted.iter().filter_map(|wanted| wanted.place));
    places.sort_unstable();
    places.dedup();
    places
}

/// The read that [`split`] does.
pub(super) fn upcoming(wanted: &[Wanted<'_>], rows: &Picks) -> Option<Upcoming> {
    let places = Picks::of_indices(places(wanted));
    match places.len() {
        0 => Upcoming::flat(wanted[0].part, rows),
        _ => Upcoming::new(wanted[0].part, [(1, rows.into()), (1, (&places).into())]),
    }
}

/// `wanted` is not empty, and all of it lies in one dataset. `blame` gets the number of the column that an error is about.
pub(super) fn split(
    wanted: &[Wanted<'_>],
    rows: &Picks,
    options: &ReadOptions,
    blame: &dyn Fn(usize, Error) -> Error,
) -> Result<Vec<Cells>> {
    let allocate = |wanted: &Wanted<'_>| match wanted.kind {
        Some(kind) => ColumnValues::zeroed(kind, rows.len()).map(Cells::Numbers),
        None => zeroed(rows.len().saturating_mul(wanted.part.datatype().size() as u64)).map(Cells::Stored),
    };
    let all = wanted.iter().map(|wanted| allocate(wanted).map_err(|error| blame(wanted.number, error)));
    let mut all = all.collect::<Result<Vec<_>>>()?;

    let places = places(wanted);
    let (dataset, width) = (wanted[0].part.whole(), places.len().max(1));
    let mut targets = Vec::from_iter((0..width).map(|_| Vec::new()));
    for (wanted, cells) in wanted.iter().zip(&mut all) {
        let slot = wanted.place.map_or(0, |place| places.partition_point(|&other| other < place));
        targets[slot].push(Target::new(wanted, cells).map_err(|error| blame(wanted.number, error))?);
    }
    let splitter = Splitter { element_size: dataset.datatype().size(), targets, faulty: OnceLock::new() };
    let places = Picks::of_indices(places);
    let axes = match places.len() {
        0 => vec![Axis::new(dataset.shape().len(), rows, 1)],
        _ => vec![Axis::new(1, rows, width as i64), Axis::new(1, &places, 1)],
    };
    let transform = &Identity(splitter.element_size);
    let outcome =
        dataset.run(&Request { axes: &axes, transform, destination: &splitter, origin: 0, counts: None, options });
    outcome.map_err(|error| match (splitter.faulty.get(), wanted) {
        (Some(&number), _) | (None, &[Wanted { number, .. }]) => blame(number, error),
        _ => error,
    })?;
    drop(splitter);
    Ok(all)
}

impl<'a> Target<'a> {
    fn new(wanted: &Wanted<'_>, cells: &'a mut Cells) -> Result<Self> {
        let transform: Box<dyn Transform> = match wanted.kind {
            Some(kind) => Box::new(Conversion::new(wanted.part.number()?, kind)?),
            None => Box::new(Identity(wanted.part.datatype().size())),
        };
        let bytes = match cells {
            Cells::Stored(bytes) => &mut bytes[..],
            Cells::Numbers(values) => with_numbers!(values, numbers => {
                // SAFETY: the bytes are those of the vector, which stays borrowed. They are set only by a conversion to
                // its type, which gives valid values.
                unsafe { std::slice::from_raw_parts_mut(numbers.as_mut_ptr().cast(), size_of_val(&numbers[..])) }
            }, _ => &mut []),
        };
        let memory = Memory::of_bytes(bytes, transform.output_size());
        Ok(Self { number: wanted.number, offset: wanted.part.member_offset(), transform, memory })
    }

    /// Takes its part of `count` elements that start `stride` bytes apart, for the rows from `row` on.
    fn put(&self, row: u64, count: usize, (elements, stride): (&[u8], usize), scratch: &mut Scratch) -> Result<()> {
        // SAFETY: each row of this column comes from one cell of the splitter, and its ports share no cell.
        let mut port = unsafe { self.memory.port() };
        let (length, out) = (self.transform.input_size(), port.window(row, count).unwrap_or_default());
        if length == stride || count == 1 {
            return self.transform.apply(&elements[self.offset..][..count * length], out);
        }
        let gather = |to: &mut [u8]| {
            // The last element may end before a whole stride does.
            let (most, last) = to.split_at_mut((count - 1) * length);
            copy_strided(length, elements, [stride, self.offset], most, [length, 0]);
            last.copy_from_slice(&elements[(count - 1) * stride + self.offset..][..length]);
        };
        if self.transform.is_identity() {
            gather(out);
            return Ok(());
        }
        let gathered = scratch.take(count * length)?;
        gather(gathered);
        self.transform.apply(gathered, out)
    }
}

impl Destination for Splitter<'_> {
    unsafe fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> Result<()>) -> Result<()> {
        work(&mut SplitterPort { splitter: self, scratch: Scratch::default() })
    }

    fn is_zeroed(&self) -> bool {
        self.targets.iter().flatten().all(|target| target.transform.keeps_zero())
    }
}

impl Port for SplitterPort<'_> {
    fn put(&mut self, offset: u64, cells: &[u8]) -> Result<()> {
        let Splitter { element_size, targets, faulty } = self.splitter;
        let (count, width) = (cells.len() / element_size, targets.len());
        for skipped in 0..count.min(width) {
            let (cell, rows) = (offset + skipped as u64, (count - skipped).div_ceil(width));
            let elements = (&cells[skipped * element_size..], width * element_size);
            for target in &targets[(cell % width as u64) as usize] {
                let put = target.put(cell / width as u64, rows, elements, &mut self.scratch);
                put.inspect_err(|_| _ = faulty.set(target.number))?;
            }
        }
        Ok(())
    }
}

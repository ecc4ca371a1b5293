//! The decoded rows that batches are taken from.

use std::any::Any;

use super::ahead::Ahead;
use super::schedule::Schedule;
use super::units::ENTRY_BYTES;
use crate::element::{Conversion, Element, ElementType, Transform, count_non_zeros, with_element};
use crate::error::Result;
use crate::matrix::Matrix;
use crate::matrix::sparse::{Buffers, Lines};
use crate::matrix::store::DenseTarget;
use crate::pipeline::parallel::thread_count;
use crate::pipeline::{Memory, Order, Port, ReadOptions, put_rectangle};
use crate::storage::memory::{Scratch, zeroed};

/// How many cells of a batch are converted and delivered together.
const TILE_CELLS: usize = 8 << 10;

/// A window is dense or sparse as the storage is, whatever form the batches have. Later windows reuse its memory.
pub(super) struct Window {
    kind: ElementType,
    cols: usize,
    /// The cells of a dense window, in words so that they are aligned.
    words: Vec<u64>,
    /// The [`Buffers`] of a sparse window.
    lines: Option<Box<dyn Any + Send>>,
}

impl Window {
    fn empty(kind: ElementType, matrix: &Matrix) -> Self {
        let lines = || with_element!(kind, T => Box::<Buffers<T>>::default() as Box<dyn Any + Send>);
        Self { kind, cols: matrix.cols() as usize, words: Vec::new(), lines: matrix.is_sparse().then(lines) }
    }

    /// `most_values` is the number of cells or entries in the largest window of the epoch.
    fn read(&mut self, rows: &Matrix, most_values: u64) -> Result<()> {
        let kind = self.kind;
        if let Some(lines) = &mut self.lines {
            return with_element!(kind, T => {
                lines.downcast_mut::<Buffers<T>>().expect("lines of this type").read_rows(rows, most_values)
            });
        }
        if self.words.is_empty() {
            self.words = zeroed((most_values * kind.size() as u64).div_ceil(8))?;
        }
        rows.read_dense(&DenseTarget {
            kind,
            destination: &Memory::of_bytes(bytemuck::cast_slice_mut(&mut self.words), kind.size()),
            origin: 0,
            strides: rows.strides(Order::Rows)?,
            counts_non_zeros: false,
            options: &rows.options,
        })?;
        Ok(())
    }

    /// Appends rows of a sparse window that was read as `T`.
    pub(super) fn append_to<T: Element>(&self, slots: &[usize], batch: &mut Lines<T>) -> Result<()> {
        let lines = self.lines.as_ref().and_then(|lines| lines.downcast_ref::<Buffers<T>>());
        let lines = lines.expect("lines of this type").rows();
        batch.make_room(slots.len(), slots.iter().map(|&slot| lines.line(slot).0.len()).sum())?;
        for (indices, values) in slots.iter().map(|&slot| lines.line(slot)) {
            batch.indices.extend_from_slice(indices);
            batch.values.extend_from_slice(values);
            batch.pointers.push(batch.values.len());
        }
        Ok(())
    }

    /// Converts rows of a dense window for the target, and returns the number of non-zeros if it asks for that.
    pub(super) fn deliver(&self, slots: &[usize], target: &DenseTarget<'_>) -> Result<u64> {
        let conversion = Conversion::with_rounding(self.kind.number(), target.kind, &target.options.rounding)?;
        let (cells, size, strides) = (bytemuck::cast_slice::<u64, u8>(&self.words), self.kind.size(), target.strides);
        let widest = self.cols.clamp(1, TILE_CELLS);
        let (height, mut non_zeros) = (TILE_CELLS / widest, 0);
        let [mut gathered, mut converted, mut transposed]: [Scratch; 3] = Default::default();
        let mut deliver = |port: &mut dyn Port| {
            for (top, slots) in (0..).step_by(height).zip(slots.chunks(height)) {
                for left in (0..self.cols).step_by(widest) {
                    let width = widest.min(self.cols - left);
                    let mut tile = gathered.take(slots.len() * width * size)?;
                    for (slot, out) in slots.iter().zip(tile.chunks_exact_mut(width * size)) {
                        out.copy_from_slice(&cells[(slot * self.cols + left) * size..][..width * size]);
                    }
                    if !conversion.is_identity() {
                        let out = converted.take(slots.len() * width * target.kind.size())?;
                        conversion.apply(tile, out)?;
                        tile = out;
                    }
                    non_zeros += if target.counts_non_zeros { count_non_zeros(target.kind, tile) } else { 0 };
                    let place = target.origin + top * strides[0] + left as i64 * strides[1];
                    put_rectangle(port, tile, [slots.len(), width], place, strides, &mut transposed)?;
                }
            }
            Ok(())
        };
        // SAFETY: a batch is delivered by one thread, through one port at a time.
        unsafe { target.destination.attach(&mut deliver) }.map(|()| non_zeros)
    }
}

/// The windows that are in memory or being read. There are never more than two.
pub(super) struct Windows {
    /// The type of their values.
    pub kind: ElementType,
    held: Vec<(usize, Window)>,
    ahead: Option<(usize, Ahead<Window>)>,
    spare: Option<Window>,
    most_threads: usize,
}

impl Windows {
    pub(super) fn new(kind: ElementType, most_threads: usize) -> Self {
        Self { kind, held: Vec::new(), ahead: None, spare: None, most_threads }
    }

    /// Gives the window with this `number` for a batch that starts in the window `first`, and starts to read the next
    /// if there is room for it. A batch can be read twice, so one that spans two windows keeps both.
    pub(super) fn get(&mut self, number: usize, first: usize, schedule: &Schedule, matrix: &Matrix) -> Result<&Window> {
        for (_, window) in self.held.extract_if(.., |(held, _)| *held < first || held.abs_diff(number) > 1) {
            self.spare = Some(window);
        }
        let (limit, medium) = (matrix.options.threads, &matrix.object().container().medium);
        if self.held.iter().all(|(held, _)| *held != number) {
            // A caller that skips batches may have no use for what was read ahead.
            let window = match self.ahead.take().filter(|(ahead, _)| *ahead == number) {
                Some((_, ahead)) => ahead.finish(medium, &matrix.options).map_err(|error| matrix.blame(error)),
                None => self.reader(number, schedule, matrix)?(self.options(matrix, thread_count(limit))),
            };
            self.held.push((number, window?));
        }
        let has_room = self.held.len() == 1 && self.ahead.is_none();
        if has_room && number + 1 < schedule.windows && limit != 1 && Ahead::<Window>::suits(medium) {
            // A limit that the caller has set includes its own thread, which is busy with the batches.
            let options = self.options(matrix, thread_count(limit.saturating_sub(1)));
            let ahead = Ahead::start(medium, options, self.reader(number + 1, schedule, matrix)?);
            self.ahead = ahead.map(|ahead| (number + 1, ahead));
        }
        Ok(&self.held[usize::from(self.held[0].0 != number)].1)
    }

    fn options(&self, matrix: &Matrix, threads: usize) -> ReadOptions {
        matrix.options.clone().threads(threads.min(self.most_threads))
    }

    fn reader(
        &mut self,
        number: usize,
        schedule: &Schedule,
        matrix: &Matrix,
    ) -> Result<impl FnOnce(ReadOptions) -> Result<Window> + use<>> {
        // The reader may outlive the call, and must not keep its progress callback.
        let rows = schedule.rows_of(number, matrix)?.with_options(ReadOptions::default());
        let mut window = self.spare.take().unwrap_or_else(|| Window::empty(self.kind, matrix));
        let most_values = match matrix.is_sparse() {
            true => schedule.most_bytes / ENTRY_BYTES,
            false => schedule.most_rows * matrix.cols(),
        };
        Ok(move |options| window.read(&rows.with_options(options), most_values).map(|()| window))
    }
}

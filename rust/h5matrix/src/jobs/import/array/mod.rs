//! Writes a dense array whose elements lie end to end, in row or column order, a tile at a time.
//!
//! Tiles consist of whole chunks. Where they follow each other in the input, as bands of rows do, a stream is read
//! once. Otherwise it goes to a temporary file first.

mod tiling;
mod triangle;

use std::fs::File;
use std::path::Path;

use self::tiling::{Tile, Tiling};
pub(super) use self::triangle::Triangle;
use super::input::Input;
use super::progress::Progress;
use super::rounding::RoundingCheck;
use super::spool::Spool;
use super::target::{RowSink, Target, TileSink};
use crate::element::{Conversion, ElementType, Transform};
use crate::error::{Result, bail, ensure};
use crate::format::datatype::Datatype;
use crate::format::element_count;
use crate::pipeline::parallel::{in_order, thread_count};
use crate::pipeline::{Borrowed, InputArray, Order};
use crate::storage::memory::zeroed;
use crate::writer::OpenMatrix;

/// One tile is read while another is written by all threads.
const TILES_IN_FLIGHT: usize = 2;
const SPOOLED_BYTES: usize = 1 << 20;

/// How the input lays out its elements.
pub(super) struct Layout {
    pub datatype: Datatype,
    pub shape: Vec<u64>,
    pub order: Order,
}

/// An array whose place in the file is made, and that waits for its elements.
pub(super) struct Array<'a> {
    sink: Sink<'a>,
    rounding: RoundingCheck,
    datatype: Datatype,
    tiling: Tiling,
    /// What the elements become on their way, unless they are stored as they are.
    conversion: Option<(Conversion, ElementType)>,
    bytes: u64,
    threads: usize,
}

enum Sink<'a> {
    /// With the dataset's row at which the array starts.
    Tiles(OpenMatrix, u64),
    Rows(RowSink<'a>),
}

impl Layout {
    pub(super) fn bytes(&self) -> Result<u64> {
        let Some(bytes) = element_count(&[&self.shape[..], &[self.datatype.size() as u64]].concat()) else {
            bail!(TooLarge, "the shape {:?} has too many elements", self.shape)
        };
        Ok(bytes)
    }
}

impl<'a> Array<'a> {
    pub(super) fn start(layout: Layout, target: &'a mut Target<'_>) -> Result<Self> {
        let (bytes, threads, wanted) = (layout.bytes()?, target.threads(), target.wanted_type());
        let Layout { datatype, shape, order } = layout;
        // Long doubles go straight to their last type, so that they are rounded once.
        let kind = datatype.element_type().map(|own| wanted.filter(|_| datatype.size() > own.size()).unwrap_or(own));
        let conversion = |stored: &dyn std::fmt::Display| match datatype.number().zip(kind) {
            Some((number, kind)) => Ok(Some((Conversion::new(number, kind)?, kind))),
            None => bail!(WrongType, "its elements are {datatype}, which cannot be stored as {stored}"),
        };
        let (sink, rounding, tiling, conversion) = if target.is_sparse() {
            let &[rows, cols] = &shape[..] else {
                bail!(InvalidArgument, "only a matrix can be sparse, not the shape {shape:?}")
            };
            let conversion = conversion(&"a sparse matrix")?;
            let mut sink = target.start_sparse(kind.unwrap_or(ElementType::Float64), [rows, cols])?;
            let rounding = std::mem::replace(&mut sink.rounding, RoundingCheck::none());
            (Sink::Rows(sink), rounding, Tiling::of_bands([rows, cols], order, datatype.size()), conversion)
        } else {
            let TileSink { matrix, shape, first_row, rounding } = target.start_tiles(&datatype, &shape)?;
            let is_kept = *matrix.datatype() == datatype && !matrix.is_encoded();
            let conversion = if is_kept { None } else { conversion(matrix.datatype())? };
            let size = datatype.size().max(matrix.datatype().size());
            let tiling = Tiling::new(shape, order, matrix.chunk_shape().unwrap_or_default(), first_row, size);
            (Sink::Tiles(matrix, first_row), rounding, tiling, conversion)
        };
        Ok(Self { sink, rounding, datatype, tiling, conversion, bytes, threads })
    }

    /// Takes the elements from the rest of the input, which must hold nothing else.
    pub(super) fn fill_from_input(self, input: &mut Input<'_>, out: &Path) -> Result<()> {
        let (progress, bytes, size) = (input.progress(), self.bytes, self.datatype.size());
        if let Some((file, start)) = input.rest_in_file() {
            return self.fill_from_file(file, start, progress);
        }
        let mut found = 0;
        if self.tiling.follows_input() {
            let mut has_failed = false;
            let mut read = |tile: &Tile| {
                let (mut elements, length) = (Vec::new(), tile.count() as usize * size);
                let read = input.read_more(&mut elements, length)?;
                found += read as u64;
                if read < length { check_length(found, bytes).map(|()| elements) } else { Ok(elements) }
            };
            let load = |tile: &Tile| {
                let elements = if has_failed { Ok(Vec::new()) } else { read(tile) };
                has_failed |= elements.is_err();
                move |_: &Tile| elements
            };
            self.fill(load, |_, _| progress.report_reading())?;
            return check_length(bytes + input.peek(1)?.len() as u64, bytes);
        }
        progress.expect_two_passes();
        let (mut spool, mut buffer) = (Spool::beside(out)?, Vec::new());
        while spool.length <= bytes && input.read_more(&mut buffer, SPOOLED_BYTES)? > 0 {
            spool.append(&buffer)?;
            buffer.clear();
        }
        self.fill_from_file(&spool.file, 0, progress)
    }

    /// Takes the elements from the bytes that follow `start`.
    pub(super) fn fill_from_file(self, file: &File, start: u64, progress: &Progress) -> Result<()> {
        check_length(file.metadata()?.len().saturating_sub(start), self.bytes)?;
        let (tiling, size) = (&self.tiling.clone(), self.datatype.size());
        let read = move |tile: &Tile| tiling.read(tile, file, start, size);
        self.fill(|_| read, |done, total| progress.report_writing(done, total))
    }

    /// Takes the elements of a square matrix in column order from one of its triangles.
    pub(super) fn fill_from_triangle(self, triangle: &Triangle<'_>, progress: &Progress) -> Result<()> {
        let read = move |tile: &Tile| triangle.read(tile);
        self.fill(|_| read, |done, total| progress.report_writing(done, total))
    }

    /// `load` is called for each tile in turn on this thread, and what it gives is called on any.
    fn fill<L: FnOnce(&Tile) -> Result<Vec<u8>> + Send>(
        self,
        mut load: impl FnMut(&Tile) -> L,
        report: impl Fn(u64, u64) -> Result<()>,
    ) -> Result<()> {
        let Self { sink, mut rounding, datatype, tiling, conversion, threads, .. } = self;
        let (conversion, is_bool) = (&conversion, datatype.element_type() == Some(ElementType::Bool));
        let tasks = tiling.tiles().map(|tile| {
            let load = load(&tile);
            let task = move || {
                let mut elements = load(&tile)?;
                if is_bool {
                    // NumPy takes any byte but zero as true.
                    elements.iter_mut().for_each(|byte| *byte = (*byte).min(1));
                }
                Ok((tile, elements))
            };
            (1, task)
        });
        let mut done = 0;
        in_order(thread_count(threads).min(TILES_IN_FLIGHT), 0, tasks, |(mut tile, elements)| {
            if let Sink::Tiles(_, first_row) = &sink
                && let Some(row) = tile.corner.first_mut()
            {
                *row += first_row;
            }
            match (conversion, &sink) {
                (Some((conversion, kind)), _) => {
                    datatype.number().into_iter().for_each(|number| rounding.check(number, &elements));
                    sink.write_converted(&tile, tiling.order, elements, conversion, *kind)?;
                }
                (None, Sink::Tiles(matrix, _)) => {
                    matrix.dataset()?.write_stored_tile(&tile.corner, &tile.shape, tiling.order, &elements)?;
                }
                (None, Sink::Rows(_)) => unreachable!("sparse rows are always converted"),
            }
            done += 1;
            report(done, tiling.count())
        })
    }
}

impl Sink<'_> {
    fn write_converted(
        &self,
        tile: &Tile,
        order: Order,
        elements: Vec<u8>,
        conversion: &Conversion,
        kind: ElementType,
    ) -> Result<()> {
        let length = tile.count() as usize * kind.size();
        let mut aligned: Vec<u64>;
        let values = if conversion.is_identity() && elements.as_ptr().cast::<u64>().is_aligned() {
            &elements[..]
        } else {
            aligned = zeroed(length.div_ceil(size_of::<u64>()) as u64)?;
            let values = &mut bytemuck::cast_slice_mut(&mut aligned)[..length];
            conversion.apply(&elements, values)?;
            values
        };
        let origin = Borrowed::of_bytes(values, kind.size());
        let array = InputArray::new(&origin, kind, &tile.shape, order);
        match self {
            Self::Tiles(matrix, _) => matrix.write_tile(&tile.corner, &array),
            Self::Rows(rows) => rows.append_array(&array),
        }
    }
}

pub(super) fn check_length(found: u64, needed: u64) -> Result<()> {
    ensure!(found >= needed, Truncated, "the array needs {needed} bytes, and there are only {found} (truncated?)");
    ensure!(found == needed, Corrupt, "more bytes follow the {needed} of the array; a file can hold only one");
    Ok(())
}

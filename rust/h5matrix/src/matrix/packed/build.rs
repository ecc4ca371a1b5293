//! Packs a matrix in a file, or an array in memory. Dense storage is read panel by panel.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use ndarray::{ArrayView2, ArrayViewMut2, AsArray, Ix2, ShapeBuilder, s};

use super::from_lines::LineBuilder;
use super::grid::{Grain, Grid};
use super::strip::{Direction, Strip, StripEncoder};
use super::{Content, PackOptions, PackedArray};
use crate::element::ElementType;
use crate::error::Result;
use crate::matrix::Matrix;
use crate::matrix::store::DenseTarget;
use crate::pipeline::parallel::{Job, lock};
use crate::pipeline::{Destination, Memory, Order, Picks, Port};
use crate::storage::memory::{Scratch, reserve, zeroed};

/// How many columns of a low strip are encoded to see whether they beat its rows.
const TRIAL_COLS: usize = 16;

impl Matrix {
    /// Reads every cell as `f64` into a [`PackedArray`], without ever holding the dense form. If that rounds an
    /// integer, it logs a warning.
    pub fn read_packed(&self) -> Result<PackedArray> {
        self.read_packed_with(&PackOptions::default())
    }

    /// As [`Matrix::read_packed`], with these options. Progress and cancellation are those of the matrix.
    pub fn read_packed_with(&self, options: &PackOptions) -> Result<PackedArray> {
        let threads = if options.threads == 0 { self.options.threads } else { options.threads };
        let options = &options.clone().threads(threads);
        let pack = |matrix: &Self| {
            matrix.check_pass()?;
            let has_lines = matrix.is_sparse() && matrix.rows() > 0 && matrix.cols() > 0;
            let content = if has_lines { matrix.pack_lines(options) } else { matrix.pack_panels(options) }?;
            PackedArray::new(content, options)
        };
        self.with_rounding_warning(pack).map_err(|error| self.blame(error))
    }

    fn pack_lines(&self, options: &PackOptions) -> Result<Content> {
        // Reading and encoding go on at the same time, so they share a limit. Both count the calling thread.
        let reading = options.threads.div_ceil(2);
        let encoding = options.clone().threads(options.threads - reading.saturating_sub(1));
        let (order, shape) = (self.stored_order(), [self.rows(), self.cols()]);
        let direction = if order == Order::Rows { Direction::Rows } else { Direction::Columns };
        let mut builder = LineBuilder::new(direction, shape, self.expected_entries(direction)?, &encoding)?;
        let matrix = self.with_options(self.options.clone().threads(reading));
        let lines = if order == Order::Rows { matrix.clone() } else { matrix.transposed() };
        match lines.picks[0].is_ascending() {
            true => matrix.read_bands(order, &mut |band| builder.add(band))?,
            // Shuffled lines would be read as one band, whereas a pass in blocks bounds its memory.
            false => lines.csr_blocks().try_for_each(|block| builder.add(block?.values.lines))?,
        }
        builder.finish()
    }

    /// The entries of the selected lines, times the share of their cells that is selected.
    fn expected_entries(&self, direction: Direction) -> Result<u64> {
        let ([_, along], mut whole) = (direction.arrange([0, 1]), self.clone());
        let length = self.in_store_order(self.store.shape())[along];
        whole.picks[along] = Picks::range(0..length).into();
        Ok((whole.estimate_non_zeros()? as f64 * (self.picks[along].len() as f64 / length as f64)) as u64)
    }

    fn pack_panels(&self, options: &PackOptions) -> Result<Content> {
        let reading = self.options.clone().threads(options.threads);
        let builder = Builder::new([0, 1].map(|axis| self.packing_grain(axis)), options)?;
        let by_columns = builder.grid.direction == Direction::Columns;
        let (total, mut done) = (self.rows().saturating_mul(self.cols()), 0u64);
        let mut scratch = zeroed::<f64>(builder.grid.panel_cells)?;
        // While the scratch memory is known to hold zeros, storage that was never written costs next to nothing.
        let mut clean_cells = scratch.len();

        let [row_cuts, col_cuts] = &builder.grid.cuts;
        for (bands, groups) in row_cuts.panels.iter().flat_map(|bands| col_cuts.panels.iter().map(move |g| (bands, g)))
        {
            let panel = self.slice(row_cuts.edges.span(bands.clone()), col_cuts.edges.span(groups.clone()))?;
            let shape = (panel.rows() as usize, panel.cols() as usize);
            let cells = &mut scratch[..shape.0 * shape.1];
            let (share, is_clean) = (cells.len() as u64, cells.len() <= clean_cells);
            let memory = Memory::of_bytes(bytemuck::cast_slice_mut(cells), size_of::<f64>()).zeroed(is_clean);
            let destination = &Watched { memory, is_touched: false.into() };
            panel.read_dense(&DenseTarget {
                kind: ElementType::Float64,
                destination,
                origin: 0,
                strides: panel.strides(if by_columns { Order::Columns } else { Order::Rows })?,
                counts_non_zeros: false,
                options: &reading.for_step(done, share.min(total - done), total),
            })?;
            done = done.saturating_add(share);
            if destination.is_touched.load(Relaxed) {
                let view =
                    ArrayView2::from_shape(shape.set_f(by_columns), cells).expect("the cells are those of the shape");
                let is_zero = builder.encode(view, bands.clone(), groups.clone(), &|_| reading.report(done, total))?;
                clean_cells = if is_zero { clean_cells.max(cells.len()) } else { 0 };
            }
        }
        reading.report(total, total)?;
        Ok(builder.finish([self.rows(), self.cols()]))
    }

    fn packing_grain(&self, axis: usize) -> Grain {
        let (picks, length) = (&self.picks[axis], self.store.grain(self.in_store_order([0, 1])[axis]).max(1));
        let extent = picks.len();
        match picks.as_range() {
            Some(range) => Grain { extent, length, phase: range.start % length },
            None if length == 1 || picks.runs().is_sorted_by_key(|run| run.start) => Grain::fine(extent),
            // Any part of a shuffled selection may need every chunk.
            None => Grain { extent, length: extent, phase: 0 },
        }
    }
}

/// Notes whether a read had anything to deliver.
struct Watched<'a> {
    memory: Memory<'a>,
    is_touched: AtomicBool,
}

impl Destination for Watched<'_> {
    unsafe fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> Result<()>) -> Result<()> {
        self.is_touched.store(true, Relaxed);
        // SAFETY: the caller makes the same promise.
        unsafe { self.memory.attach(work) }
    }

    fn is_zeroed(&self) -> bool {
        self.memory.is_zeroed()
    }
}

impl PackedArray {
    /// Packs an array or a view, in any memory order.
    pub fn pack<'a>(cells: impl AsArray<'a, f64, Ix2>, options: &PackOptions) -> Result<Self> {
        let cells = cells.into();
        let shape = [cells.nrows() as u64, cells.ncols() as u64];
        let builder = Builder::new(shape.map(Grain::fine), options)?;
        let [bands, groups] = builder.grid.cuts.each_ref().map(|cuts| 0..cuts.edges.parts());
        builder.encode(cells, bands, groups, &|_| Ok(()))?;
        Self::new(builder.finish(shape), options)
    }

    fn new(content: Content, options: &PackOptions) -> Result<Self> {
        Ok(Self { content: Arc::new(content.no_larger_than_csr(options)?), threads: options.threads })
    }
}

struct Builder {
    grid: Grid,
    threads: usize,
    /// The strips, and their count of non-zeros.
    packed: Mutex<(Vec<Strip>, u64)>,
}

impl Builder {
    fn new(grains: [Grain; 2], options: &PackOptions) -> Result<Self> {
        let (grid, mut strips) = (Grid::new(grains, options)?, Vec::new());
        let count = grid.cuts[0].edges.parts().saturating_mul(grid.cuts[1].edges.parts());
        reserve(&mut strips, count as u64)?;
        strips.resize_with(count, Strip::default);
        Ok(Self { grid, threads: options.threads, packed: (strips, 0).into() })
    }

    /// Encodes the strips that `cells` consists of, and tells whether all hold only 0.0.
    fn encode(
        &self,
        cells: ArrayView2<'_, f64>,
        bands: Range<usize>,
        groups: Range<usize>,
        poll: &dyn Fn(u64) -> Result<()>,
    ) -> Result<bool> {
        let [rows, cols] = self.grid.cuts.each_ref().map(|cuts| &cuts.edges);
        let is_zero = AtomicBool::new(true);
        let pieces = 0..(bands.len() * groups.len()) as u64;
        Job { pieces, threads: self.threads, longest_claim: 1, poll }.run(&|tickets| {
            let (mut encoder, mut reordered) = Default::default();
            for piece in tickets.map(|piece| piece as usize) {
                let (band, group) = (bands.start + piece / groups.len(), groups.start + piece % groups.len());
                let [top, left] = [rows.span(bands.start..band), cols.span(groups.start..group)]
                    .map(|before| (before.end - before.start) as usize);
                let tile = cells.slice(s![top..top + rows.length(band), left..left + cols.length(group)]);
                let (strip, non_zeros) = encode_tile(tile, &mut encoder, &mut reordered)?;
                is_zero.fetch_and(strip.heap_size() == 0, Relaxed);
                let mut packed = lock(&self.packed);
                packed.0[band * cols.parts() + group] = strip;
                packed.1 += non_zeros;
            }
            Ok(())
        })?;
        Ok(is_zero.into_inner())
    }

    fn finish(self, shape: [u64; 2]) -> Content {
        let (strips, non_zeros) = std::mem::take(&mut *lock(&self.packed));
        let [bands, groups] = self.grid.cuts.map(|cuts| cuts.edges);
        // Without cells there are no edges to tell the shape.
        Content { shape, ..Content::new(bands, groups, strips, non_zeros) }
    }
}

/// Each block costs time and a header, so a low and wide tile is cut into rows, unless its columns are clearly smaller.
fn encode_tile(tile: ArrayView2<'_, f64>, encoder: &mut StripEncoder, scratch: &mut Scratch) -> Result<(Strip, u64)> {
    let mut encode = |direction, tile: ArrayView2<'_, f64>| {
        let lines = with_whole_columns(if direction == Direction::Rows { tile.t() } else { tile.view() }, scratch)?;
        encoder.blocks(direction, [lines.ncols(), lines.nrows()], |line, encoder, out| {
            encoder.encode(lines.column(line).to_slice().expect("columns are whole"), out)
        })
    };
    if tile.nrows() >= tile.ncols() {
        return encode(Direction::Columns, tile);
    }
    // An odd step meets columns of all kinds where two kinds alternate.
    let (by_rows, some) = (encode(Direction::Rows, tile)?, tile.slice(s![.., ..;(tile.ncols() / TRIAL_COLS) | 1]));
    let in_trial = encode(Direction::Columns, some)?.0.heap_size();
    if in_trial == 0 || in_trial * tile.ncols() / some.ncols() >= by_rows.0.heap_size() / 10 * 9 {
        return Ok(by_rows);
    }
    let by_columns = encode(Direction::Columns, tile)?;
    Ok(if by_columns.0.heap_size() < by_rows.0.heap_size() { by_columns } else { by_rows })
}

/// The tile, or a copy of it, with the cells of each column side by side.
fn with_whole_columns<'a, 't: 'a>(tile: ArrayView2<'t, f64>, scratch: &'a mut Scratch) -> Result<ArrayView2<'a, f64>> {
    /// Few enough rows that their cache lines last from one column to the next.
    const ROWS_AT_ONCE: usize = 64;
    if tile.strides()[0] == 1 || tile.nrows() == 1 {
        return Ok(tile.reborrow());
    }
    let cells: &mut [f64] = bytemuck::cast_slice_mut(scratch.take(tile.len() * size_of::<f64>())?);
    let mut copy = ArrayViewMut2::from_shape(tile.raw_dim().f(), cells).expect("the cells are those of the shape");
    for top in (0..tile.nrows()).step_by(ROWS_AT_ONCE) {
        let rows = s![top..tile.nrows().min(top + ROWS_AT_ONCE), ..];
        copy.slice_mut(rows).assign(&tile.slice(rows));
    }
    let cells = copy.into_slice_memory_order().expect("the copy has no gaps");
    Ok(ArrayView2::from_shape(tile.raw_dim().f(), cells).expect("the cells are those of the shape"))
}

//! The sparse form of a [copy's pass](crate::matrix::copying) over a matrix.

use std::path::Path;
use std::sync::Mutex;

use super::bands::{Bands, Finish, LARGEST_CHUNK_ENTRIES, SMALL_BAND_ENTRIES};
use super::lines::PART;
use super::read::Started;
use super::{CsrArray, Lines, SparseStore};
use crate::element::Element;
use crate::error::Result;
use crate::matrix::Matrix;
use crate::matrix::copying::elements;
use crate::pipeline::ReadOptions;
use crate::pipeline::parallel::{each, lock};

/// Gets the blocks of a copy. Unlike any other CSR, they may have stored zeros.
type Take<'a, T> = dyn FnMut(&CsrArray<T>) -> Result<()> + 'a;

impl Matrix {
    /// Gives the rows to `take` as blocks of CSR. Shuffled ones may pass through a temporary file in `folder`. With
    /// `keeps_zeros`, rows that are stored lines keep the zeros among their entries.
    pub(crate) fn copy_lines<T: Element>(
        &self,
        folder: &Path,
        keeps_zeros: bool,
        take: &mut Take<'_, T>,
    ) -> Result<()> {
        self.check_pass()?;
        let store = self.store.as_sparse().filter(|_| !self.lies_across());
        let needs_order = match store {
            Some(store) => store.entries_per_chunk() > 1 || !store.allows_any_thread(),
            None => !self.is_sparse() && self.row_grain() > 1,
        };
        match store {
            _ if needs_order && !self.picks[0].is_ascending() => self.copy_shuffled_lines(folder, keeps_zeros, take),
            Some(store) => self.copy_stored_lines(store, keeps_zeros, take),
            None => self.csr_blocks().try_for_each(|block| take(&block?.values)),
        }
    }

    /// Gives the values of sparse storage that are not zero to `take`, in any order and on any thread.
    pub(in crate::matrix) fn for_entries<T: Element>(&self, take: &(dyn Fn(&[T]) -> Result<()> + Sync)) -> Result<()> {
        match self.store.as_symmetric() {
            Some(store) => self.check_pass().and_then(|()| store.for_entries(self, take)),
            None => {
                self.for_bands(&|_, band, threads| each(band.values.chunks(PART).collect(), threads, take).map(drop))
            }
        }
    }

    /// Gives the stored lines to `finish` in bands, on any thread.
    pub(super) fn for_bands<T: Element>(&self, finish: &Finish<'_, T, ()>) -> Result<()> {
        let Some(store) = self.store.as_sparse() else { return Ok(()) };
        (if self.lies_across() { self.transposed() } else { self.clone() }).check_pass()?;
        let options = self.options_for_pass(store);
        let read = Bands::for_copying(store, self.store_picks(), &options);
        read.and_then(|bands| bands.in_order(finish, &mut Ok)).map_err(|error| self.blame(error))
    }

    fn options_for_pass(&self, store: &SparseStore) -> ReadOptions {
        // The cache would fill up with every chunk of which a row is left out, to spare one at each band's end.
        match store.entries_per_chunk() <= LARGEST_CHUNK_ENTRIES {
            true => self.counting_cells().bypassing_cache(),
            false => self.counting_cells(),
        }
    }

    fn copy_stored_lines<T: Element>(
        &self,
        store: &SparseStore,
        keeps_zeros: bool,
        take: &mut Take<'_, T>,
    ) -> Result<()> {
        let options = self.options_for_pass(store);
        let (spare, mut is_refused) = (Mutex::new(Vec::new()), false);
        let read = Bands::for_copying(store, self.store_picks(), &options).and_then(|mut bands| {
            bands.keeps_zeros = keeps_zeros;
            Started::Stored(bands).in_bands(options.threads, &|| Ok(lock(&spare).pop()), &mut |lines| {
                let block = CsrArray { shape: [lines.count() as u64, self.cols()], lines };
                take(&block).inspect_err(|_| is_refused = true).map(|()| lock(&spare).push(block))
            })
        });
        // What `take` refuses is no fault of this file.
        read.map_err(|error| if is_refused { error } else { self.blame(error) })
    }

    fn copy_shuffled_lines<T: Element>(&self, folder: &Path, keeps_zeros: bool, take: &mut Take<'_, T>) -> Result<()> {
        let (mut reorder, sorted) = self.with_rows_sorted(folder)?;
        sorted.copy_lines::<T>(folder, keeps_zeros, &mut |block| {
            (0..block.lines.count()).map(|line| block.lines.line(line)).try_for_each(|(indices, values)| {
                reorder.push(&[bytemuck::cast_slice(values), bytemuck::cast_slice(indices)])
            })
        })?;
        let (mut block, mut done) = (CsrArray { shape: [0, self.cols()], lines: Lines::empty() }, 0);
        reorder.finish(&mut |row| {
            let (count, lines) = (row.len() / (size_of::<T>() + size_of::<u32>()), &mut block.lines);
            let (values, indices) = row.split_at(count * size_of::<T>());
            lines.make_room(1, count)?;
            lines.values.extend_from_slice(elements(values)?);
            lines.indices.extend(indices.as_chunks().0.iter().map(|&bytes| u32::from_ne_bytes(bytes)));
            lines.pointers.push(lines.values.len());
            (block.shape[0], done) = (block.shape[0] + 1, done + 1);
            if block.shape[0] + block.non_zeros() >= SMALL_BAND_ENTRIES || done == self.rows() {
                take(&block)?;
                block.shape[0] = 0;
                block.lines.clear();
                self.report_reordered(done)?;
            }
            Ok(())
        })
    }
}

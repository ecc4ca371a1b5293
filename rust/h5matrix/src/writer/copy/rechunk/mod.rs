//! Gives the copy of a dataset other chunks or filters.
//!
//! The read pipeline fills one tile of whole new chunks after another, and the [`queue`] encodes each while the next is
//! read. Tiles are shaped to cut few old chunks. Where that cannot be done, the elements go through a [`spill`].

mod queue;
mod spill;
mod tile;

use std::ops::Range;
use std::sync::Arc;

pub(super) use self::queue::Queue;
use self::spill::Spill;
use self::tile::Tile;
use super::NewStorage;
use super::objects::Copier;
use super::translation::Translation;
use crate::error::Result;
use crate::format::chunk_index::ChunkLayout;
use crate::format::data_layout::DataLayout;
use crate::format::object_header::{Message, ObjectHeader, flag, kind};
use crate::format::{Cost, Description, Meter, fill_value, filter_pipeline};
use crate::object::Dataset;
use crate::pipeline::grid::{Grid, Region, count_of, shape_of, stretch};
use crate::pipeline::{EncodedChunks, Encoding, ReadOptions};
use crate::storage::capacity::check_disk;

const SMALLEST_TILE_BYTES: u64 = 8 << 20;
const LARGEST_TILE_BYTES: u64 = 24 << 20;
/// A tile should have this many old chunks for the threads to decode.
const CHUNKS_IN_A_TILE: u64 = 8;
/// Contiguous storage is best read and written in stretches of at least this much.
const STRETCH_BYTES: u64 = 16 << 10;
const SLOW_STRETCH_BYTES: u64 = 1 << 20;
/// How often the old storage may be gone through, on average, before a temporary file costs less.
const MOST_DECODINGS: f64 = 1.25;
const MOST_LOCAL_READS: f64 = 3.0;
/// Chunks are grouped into tasks as for this many threads, however many there are, since that affects their addresses.
const ENCODING: Encoding = Encoding { threads: 4, skips_zeros: false };

/// A dataset of which something is stored.
struct Source<'a> {
    dataset: &'a Dataset,
    /// Its chunks, or stretches of contiguous storage.
    units: Grid,
    /// The numbers of the chunks that were written, unless that is all of them.
    written: Option<Vec<u64>>,
    stored_bytes: u64,
}

impl<'a> Source<'a> {
    fn of(dataset: &'a Dataset) -> Result<Option<Self>> {
        let (old, file, extents) = (&dataset.stored, dataset.container(), dataset.shape());
        if old.plain_size() == 0 || matches!(old.layout, DataLayout::Contiguous { address: None, .. }) {
            return Ok(None);
        }
        let Some(layout) = old.chunk_layout() else {
            // A shape that the storage does not hold is refused before any work is planned for it.
            dataset.with_storage(|_| Ok(()))?;
            let bytes = if file.medium.profile.is_slow() { SLOW_STRETCH_BYTES } else { STRETCH_BYTES };
            let units = Grid::new(extents, stretch(extents, bytes / old.datatype.size() as u64));
            return Ok(Some(Self { dataset, units, written: None, stored_bytes: old.plain_size() }));
        };
        let chunks = old.chunks(file)?;
        let (meter, count) = (file.meter("the copy"), chunks.len() as u64);
        match old.filters[..] {
            [] => meter.charge(Cost::Streamed, count.saturating_mul(layout.chunk_bytes()))?,
            _ => meter.decode(count, layout.chunk_bytes())?,
        }
        let inside = layout.shape.iter().zip(extents).map(|(chunk, extent)| *chunk.min(extent));
        let units = Grid::new(extents, inside.collect());
        let written = (units.count() > chunks.len() as u64).then(|| chunks.iter().map(|chunk| chunk.number).collect());
        let stored_bytes = chunks.iter().fold(0, |sum, chunk| chunk.length.saturating_add(sum));
        Ok((!chunks.is_empty()).then_some(Self { dataset, units, written, stored_bytes }))
    }

    fn element_size(&self) -> u64 {
        self.dataset.stored.datatype.size() as u64
    }

    /// Each box of `tiles` in which anything was written, cut down to what holds that.
    fn written_parts(&self, tiles: &Grid) -> Result<Vec<Region>> {
        match &self.written {
            Some(numbers) => tiles.cover(numbers.iter().map(|&number| self.units.region(number)), &self.plan_meter()),
            None => self.all_parts(tiles),
        }
    }

    fn all_parts(&self, tiles: &Grid) -> Result<Vec<Region>> {
        let meter = self.plan_meter();
        meter.charge(Cost::Streamed, self.dataset.stored.plain_size())?;
        tiles.regions(&meter)
    }

    fn plan_meter(&self) -> Meter {
        self.dataset.container().meter("the plan of the copy")
    }

    fn read(&self, part: &[Range<u64>], tile: &mut Tile, options: &ReadOptions) -> Result<()> {
        self.dataset.with_storage(|stored| tile.read(part, (stored, &all_of(stored.shape)), options))
    }

    /// The tiles in which `units` are made, and whether those would go through the source too often.
    fn tiles_for(&self, units: &Grid) -> (Grid, bool) {
        let is_slow = self.dataset.container().medium.profile.is_slow();
        let [smallest, largest] = [SMALLEST_TILE_BYTES, LARGEST_TILE_BYTES].map(|bytes| bytes / self.element_size());
        let own = count_of(&self.units.step);
        let wanted = if is_slow { largest } else { own.saturating_mul(CHUNKS_IN_A_TILE).clamp(smallest, largest) };
        let tiles = units.tiles(&self.units, wanted..largest.max(own));
        let is_cheap = !is_slow && self.dataset.stored.filters.is_empty();
        let is_wasteful = self.units.repeats(&tiles.step) > if is_cheap { MOST_LOCAL_READS } else { MOST_DECODINGS };
        (tiles, is_wasteful)
    }
}

fn all_of(extents: &[u64]) -> Region {
    extents.iter().map(|&extent| 0..extent).collect()
}

impl Copier<'_> {
    /// Starts to write the elements, and adds the messages about their storage to `header`. The result is for
    /// [`Copier::queue_header`].
    pub(super) fn rechunk(
        &mut self,
        dataset: &Dataset,
        NewStorage { chunks, filters }: NewStorage,
        header: &mut ObjectHeader,
    ) -> Result<Description> {
        let (old, sizes) = (&dataset.stored, self.output.sizes);
        let (translation, datatype) = Translation::new(&old.datatype, self.file.sizes(), sizes)?;
        let layout = match chunks {
            Some(shape) => {
                translation.check_chunks(&shape)?;
                DataLayout::Chunked(ChunkLayout::with_btree1((shape, datatype.size() as u64), None))
            }
            None => DataLayout::Contiguous { address: None, length: None },
        };
        let mut new = Description { datatype, space: old.space.clone(), fill: None, layout, filters, external: None };
        if let Some(source) = Source::of(dataset)? {
            self.carrier.meter.charge(Cost::Copied, source.stored_bytes)?;
            let length = new.plain_size();
            if let DataLayout::Contiguous { address, .. } = &mut new.layout {
                check_disk(&self.options.destination, length)?;
                *address = Some(self.output.allocate(length, 8)?);
            }
            self.copy_tiles(source, &new, &translation)?;
        }

        // A SWMR writer may have added rows since the header was first read.
        header.set(kind::DATASPACE, new.space.encode(sizes)?);
        if old.chunk_layout().is_none() || new.chunk_layout().is_none() {
            fill_value::reset_allocation(header, new.chunk_layout().is_some());
        }
        if !new.filters.is_empty() {
            let pipeline = filter_pipeline::encode(&new.filters);
            header.messages.push(Message::new(kind::FILTER_PIPELINE, flag::CONSTANT, pipeline));
        }
        header.messages.push(Message::new(kind::DATA_LAYOUT, 0, new.encode_layout(sizes)));
        Ok(new)
    }

    fn copy_tiles(&mut self, mut source: Source<'_>, new: &Description, translation: &Translation) -> Result<()> {
        let (old, extents) = (&source.dataset.stored, source.dataset.shape());
        let stretches = || stretch(extents, STRETCH_BYTES / source.element_size());
        let units = Grid::new(extents, new.chunk_shape().map_or_else(stretches, <[u64]>::to_vec));
        let (tiles, is_wasteful) = source.tiles_for(&units);
        // What is not written of contiguous storage reads as zeros, whatever the fill value.
        let needs_all = new.chunk_layout().is_none() && old.fill.is_some();
        let spill = is_wasteful.then(|| self.spill(&source, &tiles)).transpose()?;
        let parts = match &spill {
            _ if needs_all || source.written.is_none() => source.all_parts(&tiles)?,
            Some(spill) => tiles.cover(spill.regions(), &source.plan_meter())?,
            None => source.written_parts(&tiles)?,
        };
        let share = source.stored_bytes / parts.len() as u64 / (1 + u64::from(is_wasteful));
        let written = source.written.take().map(|numbers| Arc::new((numbers, source.units.clone(), units.clone())));
        let meter = self.file.meter("the copy");
        for part in parts {
            self.make_room()?;
            // The end of a chunk that reaches beyond the dataset shows when that grows, so it has the fill value too.
            let region = if new.chunk_layout().is_some() { units.round_out(&part) } else { part.clone() };
            meter.charge(Cost::Streamed, count_of(&shape_of(&region)).saturating_mul(source.element_size()))?;
            let (mut tile, progress) = (Tile::blank(old, region)?, &mut self.carrier.progress);
            match &spill {
                Some(spill) => {
                    spill.read(self.file, &part, &mut tile, &progress.next_read(0))?;
                    progress.advance(share)?;
                }
                None => source.read(&part, &mut tile, &progress.next_read(share))?,
            }
            if !translation.is_plain() {
                tile.elements = self.carrier.translate_elements(translation, &tile.elements)?;
                tile.element_size = translation.to;
            }
            let written = written.clone();
            self.queue_tile(tile, new, move |number| {
                written.as_deref().is_none_or(|(numbers, old, new)| old.meets_any(new.region(number), numbers))
            })?;
        }
        Ok(())
    }

    /// Reads each old chunk once, into a temporary file from which `tiles` are read fast.
    fn spill(&mut self, source: &Source<'_>, tiles: &Grid) -> Result<Spill> {
        let most = LARGEST_TILE_BYTES / source.element_size();
        let parts = source.written_parts(&source.units.tiles(tiles, most..most))?;
        let count = parts.iter().fold(0, |sum, part| count_of(&shape_of(part)).saturating_add(sum));
        let mut spill =
            Spill::new(&self.options.destination, count.saturating_mul(source.element_size()), tiles.clone())?;
        let share = source.stored_bytes / parts.len() as u64 / 2;
        for part in parts {
            self.make_room()?;
            let mut tile = Tile::blank(&source.dataset.stored, part.clone())?;
            source.read(&part, &mut tile, &self.carrier.progress.next_read(share))?;
            let (bytes, store) = (tile.elements.len() as u64, spill.add(tile)?);
            self.queue_task(bytes, move || store().map(|()| EncodedChunks::default()))?;
        }
        self.drain_queue().map(|()| spill)
    }

    /// `is_wanted` tells the new chunks in which anything was written.
    fn queue_tile(
        &mut self,
        tile: Tile,
        new: &Description,
        is_wanted: impl Fn(u64) -> bool + Send + Sync + 'static,
    ) -> Result<()> {
        if let Some(chunk_shape) = new.chunk_shape() {
            let corner = Vec::from_iter(tile.region.iter().map(|range| range.start));
            let array = (&corner[..], shape_of(&tile.region), tile.elements);
            for (bytes, task) in self.output.encoding_tasks((new, chunk_shape), array, ENCODING, is_wanted) {
                self.queue_task(bytes, task)?;
            }
        } else if let DataLayout::Contiguous { address: Some(address), .. } = new.layout {
            let (output, all) = (self.output.for_writing_only(), all_of(&new.space.shape));
            self.queue_task(tile.elements.len() as u64, move || {
                tile.write(&tile.region, &output, address, &all).map(|()| EncodedChunks::default())
            })?;
        }
        Ok(())
    }
}

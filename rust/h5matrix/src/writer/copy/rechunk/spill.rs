//! The temporary file through which elements go if the old and the new chunks cross, as columns and rows do.
//!
//! The dataset is read once in tiles of whole old chunks. Each is stored in *shares*, which are the parts that the tiles of
//! new chunks have of it. So both passes move long stretches of bytes, and no chunk is decoded twice.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::tile::Tile;
use crate::error::{Error, Result};
use crate::format::Container;
use crate::pipeline::grid::{Grid, Region, corner_in, count_of, intersection, shape_of};
use crate::pipeline::{Output, Placement, ReadOptions, Stored};
use crate::storage::capacity::check_disk;
use crate::storage::{Medium, SystemDisk, temporary_file};

pub(super) struct Spill {
    output: Arc<Output>,
    /// The tiles in which the elements are read back.
    tiles: Arc<Grid>,
    /// The region of each tile that was added, and its address.
    added: Vec<(Region, u64)>,
}

impl Spill {
    /// Makes a file without a name for `bytes`, in the folder of the file at `beside`.
    pub(super) fn new(beside: &Path, bytes: u64, tiles: Grid) -> Result<Self> {
        check_disk(beside, bytes).map_err(in_temporary_file)?;
        let file = temporary_file(beside.parent().unwrap_or(beside)).map_err(in_temporary_file)?;
        let output = Output::new(Arc::new(SystemDisk), file.into(), 0).into();
        Ok(Self { output, tiles: tiles.into(), added: Vec::new() })
    }

    /// Gives the task that stores the tile.
    pub(super) fn add(&mut self, tile: Tile) -> Result<impl FnOnce() -> Result<()> + Send + use<>> {
        let address = self.output.allocate(tile.elements.len() as u64, 8)?;
        self.added.push((tile.region.clone(), address));
        let (output, tiles) = (Arc::clone(&self.output), Arc::clone(&self.tiles));
        Ok(move || {
            let mut shares =
                tiles.met_by(&tile.region).filter_map(|number| intersection(&tile.region, &tiles.region(number)));
            shares.try_for_each(|share| {
                let address = address + elements_before(&tile.region, &share) * tile.element_size as u64;
                tile.write(&share, &output, address, &share).map_err(in_temporary_file)
            })
        })
    }

    pub(super) fn regions(&self) -> impl Iterator<Item = Region> {
        self.added.iter().map(|(region, _)| region.clone())
    }

    /// Reads `part`, which lies within one of the tiles. All tasks must have ended. `file` gives the limits.
    pub(super) fn read(
        &self,
        file: &Container,
        part: &[Range<u64>],
        tile: &mut Tile,
        options: &ReadOptions,
    ) -> Result<()> {
        let (medium, element_size) = (&Medium::local(Arc::clone(&self.output.file))?, tile.element_size);
        let whole = self.tiles.round_out(part);
        for (region, address) in &self.added {
            let Some((wanted, share)) = intersection(region, part).zip(intersection(region, &whole)) else { continue };
            let placement =
                Placement::Contiguous { offset: address + elements_before(region, &share) * element_size as u64 };
            let stored = Stored { file, medium, shape: &shape_of(&share), element_size, fill: None, placement };
            tile.read(&wanted, (&stored, &share), options)?;
        }
        Ok(())
    }
}

/// How many elements of `region` lie in the shares that come before `share` in row order.
fn elements_before(region: &[Range<u64>], share: &[Range<u64>]) -> u64 {
    let (whole, own) = (shape_of(region), shape_of(share));
    let along = |(axis, at): (usize, u64)| count_of(&own[..axis]) * at * count_of(&whole[axis + 1..]);
    corner_in(region, share).into_iter().enumerate().map(along).sum()
}

fn in_temporary_file(error: impl Into<Error>) -> Error {
    error.into().within("the temporary file for new chunks")
}

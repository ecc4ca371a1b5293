//! Reads a vector that the writer's own file has. The file is not open as a `File`, so there is no `Dataset` for it.

use std::ops::Range;

use crate::element::Identity;
use crate::error::{Result, bail};
use crate::format::data_layout::DataLayout;
use crate::format::{Container, Cost, Description};
use crate::pipeline::{self, Axis, Course, Memory, Picks, Placement, ReadOptions, Request, Stored};
use crate::storage::memory::zeroed;

/// The stored bytes that a pass reads at once.
const BAND_BYTES: u64 = 4 << 20;

pub(in crate::writer) struct StoredVector<'a> {
    pub file: &'a Container,
    /// That of its header.
    pub address: u64,
    /// It must have one axis.
    pub description: &'a Description,
}

impl StoredVector<'_> {
    /// These elements, which must exist, as they are stored.
    pub(in crate::writer) fn read(&self, rows: Range<u64>) -> Result<Vec<u8>> {
        let (file, course) = (self.file, &Course::default());
        let Description { space, filters, fill, datatype, layout, .. } = self.description;
        let placement = match layout {
            DataLayout::Chunked(layout) => Placement::Chunked { dataset: self.address, layout, space, filters, course },
            &DataLayout::Contiguous { address: Some(start), .. } => {
                Placement::Contiguous { offset: file.range(start, self.description.plain_size())?.start }
            }
            _ => bail!(Unsupported, "its elements are neither contiguous nor in chunks"),
        };
        let (rows, element_size) = (Picks::range(rows), datatype.size());
        let mut elements = zeroed(rows.len().saturating_mul(element_size as u64))?;
        pipeline::read(
            &Stored { file, medium: &file.medium, shape: &space.shape, element_size, fill: fill.as_deref(), placement },
            &Request {
                axes: &[Axis::new(1, &rows, 1)],
                transform: &Identity(element_size),
                destination: &Memory::of_bytes(&mut elements, element_size).zeroed(true),
                origin: 0,
                counts: None,
                options: &ReadOptions::default().bypassing_cache(),
            },
        )?;
        Ok(elements)
    }

    /// Gives the first `rows` elements to `take` in bands, each with the number of its first.
    pub(in crate::writer) fn in_bands(&self, rows: u64, mut take: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        self.file.meter("the vector").charge(Cost::Streamed, self.description.plain_size())?;
        let height = (BAND_BYTES / self.description.datatype.size() as u64).max(1);
        (0..rows)
            .step_by(height as usize)
            .try_for_each(|first| take(first, &self.read(first..rows.min(first + height))?))
    }
}

//! A dataset whose elements are arrays of numbers, seen as h5py sees it: as one of numbers, with the element's axes last.
//!
//! Both have the same bytes in the same order, so the read pipeline is simply told the longer shape.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{Dataset, Layout, StoredDataset};
use crate::error::{Result, error};
use crate::format::data_layout::DataLayout;
use crate::format::datatype::{Datatype, TypeClass};
use crate::format::{Description, element_count};
use crate::pipeline::{Course, Picks, ReadOptions};
use crate::storage::Held;

/// How many bytes of whole elements are read at once to take entries from.
const BATCH_BYTES: u64 = 8 << 20;

/// What an unfolded dataset is made from.
#[derive(Debug)]
pub(in crate::object) struct Folded {
    dataset: Dataset,
    /// How many numbers an element has.
    pub entries: u64,
    /// Whether its elements are read first and the entries taken from them, since the storage is not simply that of the
    /// numbers. That is so for a member, a virtual dataset, and a fill value whose entries differ.
    is_indirect: bool,
}

/// The type of the numbers in an array type without padding, and the axes of it and of the arrays in it.
fn entries_of(datatype: &Datatype) -> Option<(&Datatype, Vec<u64>)> {
    let (mut entry, mut axes) = (datatype, Vec::new());
    while let TypeClass::Array { base, shape } = entry.type_class() {
        axes.extend(shape);
        entry = base;
    }
    let size = entry.number().filter(|number| !axes.is_empty() && number.size == entry.size())?.size;
    (element_count(&axes)?.checked_mul(size as u64)? == datatype.size() as u64).then_some((entry, axes))
}

impl Dataset {
    /// Whether it has a shape, and elements that are arrays of numbers.
    pub(crate) fn can_unfold(&self) -> bool {
        !self.is_null() && entries_of(&self.datatype).is_some()
    }

    /// The dataset of the numbers in the elements if it [can unfold](Self::can_unfold), and otherwise this one.
    pub(crate) fn unfolded(self) -> Result<Self> {
        let Some((entry, axes)) = entries_of(&self.datatype).filter(|_| !self.is_null()) else { return Ok(self) };
        let (mut description, size) = (Description::clone(&self.stored), entry.size());
        description.space.shape.extend(&axes);
        description.space.max_shape.extend(axes.iter().copied().map(Some));
        if element_count(&description.space.shape).is_none() {
            return Err(self.blame(error!(TooLarge, "the shape {:?} has too many cells", description.space.shape)));
        }
        if let DataLayout::Chunked(chunks) = &mut description.layout {
            chunks.shape.extend(&axes);
            (chunks.element_size, chunks.entry_axes) = (size as u64, axes.len());
        }
        let is_indirect = self.datatype.size() != self.stored.datatype.size()
            || self.layout() == Layout::Virtual
            || self.fill().is_some_and(|fill| fill.chunks(size).any(|other| *other != fill[..size]));
        description.fill = self.fill().filter(|_| !is_indirect).map(|fill| fill[..size].to_vec());
        description.datatype = entry.clone();
        let stored = StoredDataset {
            object: self.stored.object.clone(),
            description: Held::uncounted(description),
            sources: Vec::new(),
            nesting: self.stored.nesting.clone(),
            course: Course::default(),
            source_bytes: OnceLock::new(),
            was_read: false.into(),
            folded: Some(Folded { dataset: self.clone(), entries: axes.iter().product(), is_indirect }),
        };
        Ok(Self { stored: Arc::new(stored), datatype: entry.clone(), member_offset: 0, options: self.options.clone() })
    }

    /// The dataset of arrays that this one was unfolded from.
    pub(crate) fn folded(&self) -> Option<&Self> {
        self.stored.folded.as_ref().map(|folded| &folded.dataset)
    }

    /// What the numbers are taken from, if they cannot be read where they are stored.
    pub(in crate::object) fn indirect_source(&self) -> Option<&Folded> {
        self.stored.folded.as_ref().filter(|folded| folded.is_indirect)
    }
}

impl Folded {
    /// How many numbers of a virtual dataset have a source.
    pub(super) fn mapped_entries(&self) -> u64 {
        self.dataset.stored.mapped_elements().saturating_mul(self.entries)
    }

    /// Fills `band` with the numbers at the `wanted` positions, which count them in row order.
    pub(in crate::object) fn assemble(
        &self,
        mut wanted: &[Range<u64>],
        mut band: &mut [u8],
        options: &ReadOptions,
    ) -> Result<()> {
        let (mut options, element_size) = (options.clone(), self.dataset.datatype.size() as u64);
        options.omits_unwritten = false;
        let (dataset, size) = (self.dataset.with_options(options), element_size / self.entries);
        while !wanted.is_empty() {
            let (mut elements, mut places, mut last) = (Picks::default(), Vec::new(), None);
            while let [stretch, rest @ ..] = wanted {
                let (first, end) = (stretch.start / self.entries, stretch.end.div_ceil(self.entries));
                // Stretches in one element share its read.
                let shared = u64::from(last == Some(first));
                if shared == 0 && elements.len() * element_size >= BATCH_BYTES {
                    break;
                }
                let start = (elements.len() - shared) * element_size + stretch.start % self.entries * size;
                places.push(start as usize..(start + (stretch.end - stretch.start) * size) as usize);
                elements.push(first + shared, 1, end - first - shared);
                (wanted, last) = (rest, Some(end - 1));
            }
            let bytes = dataset.bytes_at(&elements)?;
            for place in places {
                let own;
                (own, band) = band.split_at_mut(place.len());
                own.copy_from_slice(&bytes[place]);
            }
        }
        Ok(())
    }
}

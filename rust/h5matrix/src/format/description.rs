//! What a dataset's header says about its elements. Reading, writing and copying all work from this one description.

use super::change::Revision;
use super::chunk_index::{Chunk, ChunkLayout, IndexKind, Wanted, grid, keep_latest, revise_btree1, write_btree1};
use super::data_layout::DataLayout;
use super::dataspace::Dataspace;
use super::datatype::Datatype;
use super::external_files::{self, ExternalFile};
use super::object_header::{Message, ObjectHeader, flag, kind};
use super::superblock::NodeRanks;
use super::{Container, Sizes, Space, fill_value, filter_pipeline, shared_message};
use crate::error::{Result, bail, ensure, error};
use crate::filter::Filter;
use crate::storage::memory::reserve;

#[derive(Clone, Debug)]
pub(crate) struct Description {
    pub datatype: Datatype,
    pub space: Dataspace,
    /// What an element that was never written holds, unless that is zeros.
    pub fill: Option<Vec<u8>>,
    pub layout: DataLayout,
    pub filters: Vec<Filter>,
    /// The raw files that hold the elements in place of contiguous storage.
    pub external: Option<Vec<ExternalFile>>,
}

impl ObjectHeader {
    /// The type of a dataset's elements, or the one that a committed type stands for.
    pub(crate) fn datatype(&self, file: &Container) -> Result<Datatype> {
        Datatype::read(file, self.find(kind::DATATYPE).ok_or_else(|| error!(Corrupt, "it has no type"))?)
    }
}

impl Description {
    pub(crate) fn decode(file: &Container, header: &ObjectHeader) -> Result<Self> {
        let datatype = header.datatype(file)?;
        let space = header
            .decode(file, kind::DATASPACE, "dataspace message", |cursor| Dataspace::decode(cursor, &file.limits))?;
        let layout = header.decode(file, kind::DATA_LAYOUT, "data layout message", DataLayout::decode)?;
        let (Some(space), Some(mut layout)) = (space, layout) else { bail!(Corrupt, "the dataset has no data layout") };
        if let DataLayout::Chunked(chunks) = &mut layout {
            ensure!(chunks.shape.len() == space.shape.len(), Corrupt, "the chunks and the dataset differ in rank");
            // Some releases of libhdf5 recorded a variable-length element's size in memory here, and it never
            // relies on the figure.
            chunks.element_size = datatype.size() as u64;
            let bytes = chunks.shape.iter().try_fold(chunks.element_size, |bytes, &extent| bytes.checked_mul(extent));
            ensure!(bytes.is_some_and(|bytes| bytes <= i64::MAX as u64), Corrupt, "a chunk has more than 2^63 bytes");
            // The chunk index must not be older than this header.
            file.catch_up()?;
        }
        let filters = header.decode(file, kind::FILTER_PIPELINE, "filter pipeline message", filter_pipeline::decode)?;
        let fill = fill_value::read(file, header, datatype.size(), matches!(layout, DataLayout::Virtual(_)))?;
        let external = header.decode(file, kind::EXTERNAL_FILES, "external files message", |cursor| {
            external_files::decode(file, cursor)
        })?;
        Ok(Self { datatype, space, fill, layout, filters: filters.unwrap_or_default(), external })
    }

    /// The header messages of a new dataset, whose elements lie in its own file.
    pub(crate) fn encode(&self, sizes: Sizes) -> Result<Vec<Message>> {
        let fill = fill_value::encode(self.fill.as_deref(), self.chunk_layout().is_some());
        let mut messages = vec![
            Message::new(kind::DATASPACE, 0, self.space.encode(sizes)?),
            Message::new(kind::DATATYPE, flag::CONSTANT, self.datatype.encode(sizes)),
            Message::new(kind::FILL_VALUE, flag::CONSTANT, fill),
        ];
        if !self.filters.is_empty() {
            messages.push(Message::new(kind::FILTER_PIPELINE, flag::CONSTANT, filter_pipeline::encode(&self.filters)));
        }
        messages.push(Message::new(kind::DATA_LAYOUT, 0, self.encode_layout(sizes)));
        Ok(messages)
    }

    pub(crate) fn encode_layout(&self, sizes: Sizes) -> Vec<u8> {
        self.layout.encode(sizes, self.plain_size())
    }

    /// What the rest of a chunk gets when a part of it is written. libhdf5 frees a variable-length value when it
    /// overwrites the element, so no element may share the fill value's.
    pub(crate) fn padding(&self) -> Option<&[u8]> {
        self.fill.as_deref().filter(|_| !self.datatype.points_into_file())
    }

    /// The bytes that all elements take without filters.
    pub(crate) fn plain_size(&self) -> u64 {
        self.space.count().saturating_mul(self.datatype.size() as u64)
    }

    /// Refuses unfiltered storage of `length` bytes if the elements need more.
    pub(crate) fn check_storage(&self, length: u64) -> Result<()> {
        let needed = self.plain_size();
        ensure!(length >= needed, Corrupt, "the storage has {length} of the {needed} bytes that the shape needs");
        Ok(())
    }

    pub(crate) fn chunk_layout(&self) -> Option<&ChunkLayout> {
        match &self.layout {
            DataLayout::Chunked(chunks) => Some(chunks),
            _ => None,
        }
    }

    pub(crate) fn chunk_shape(&self) -> Option<&[u64]> {
        self.chunk_layout().map(|chunks| &chunks.shape[..])
    }

    /// Every chunk that was written, in order.
    pub(crate) fn chunks(&self, file: &Container) -> Result<Vec<Chunk>> {
        let Some(layout) = self.chunk_layout() else { return Ok(Vec::new()) };
        layout.find(file, &self.space, !self.filters.is_empty(), &Wanted::all(&grid(&self.space.shape, &layout.shape)))
    }

    /// Gives a chunked dataset a new index, which lists `chunks`. They must be in order.
    pub(crate) fn write_index(&mut self, space: &mut dyn Space, ranks: NodeRanks, chunks: &[Chunk]) -> Result<()> {
        if let DataLayout::Chunked(layout) = &mut self.layout {
            let index = write_btree1(space, ranks.chunk_tree, &self.space.shape, &layout.shape, chunks)?;
            *layout = ChunkLayout::with_btree1((layout.shape.clone(), self.datatype.size() as u64), index);
        }
        Ok(())
    }

    /// The bits of a chunk's mask that stand for filters.
    pub(crate) fn filter_mask(&self) -> u32 {
        ((1u64 << self.filters.len().min(32)) - 1) as u32
    }

    /// Changes a dataset from what `old` describes to this, and gives it `chunks`, which are sorted by number.
    ///
    /// Only version 1 B-trees are edited. Any other index is replaced by one, at a cost that follows its size.
    pub(crate) fn revise(
        mut self,
        (file, old): (&Container, &Self),
        (space, ranks): (&mut dyn Space, NodeRanks),
        chunks: &[Chunk],
        header: &mut ObjectHeader,
        revision: &mut Revision,
    ) -> Result<()> {
        let sizes = space.sizes();
        if let Some(message) = header.find(kind::DATASPACE).filter(|_| self.space != old.space) {
            let stored = shared_message::resolve(file, message)?.message;
            header.set(kind::DATASPACE, self.space.encode_like(&stored.data, sizes)?);
        }
        match old.chunk_layout() {
            Some(_) if chunks.is_empty() => {}
            Some(layout @ &ChunkLayout { kind: IndexKind::BTree1, address: Some(root), .. }) => {
                let shapes = (&self.space.shape[..], &layout.shape[..]);
                let tree = revise_btree1(file, space, (root, ranks.chunk_tree), shapes, chunks, revision)?;
                let layout = layout.clone();
                revision.stand_in(move |scaffold, header| {
                    let address = Some(tree.write(scaffold.space, root)?);
                    let layout = DataLayout::Chunked(ChunkLayout { address, ..layout });
                    header.set(kind::DATA_LAYOUT, layout.encode(sizes, 0));
                    Ok(())
                });
            }
            Some(_) => {
                let mut all = old.chunks(file)?;
                all.iter_mut().for_each(|chunk| chunk.skipped &= old.filter_mask());
                reserve(&mut all, chunks.len() as u64)?;
                all.extend(chunks);
                keep_latest(&mut all);
                self.write_index(space, ranks, &all)?;
                header.set(kind::DATA_LAYOUT, self.encode_layout(sizes));
            }
            None if self.encode_layout(sizes) == old.encode_layout(sizes) => {}
            None => header.set(kind::DATA_LAYOUT, self.encode_layout(sizes)),
        }
        Ok(())
    }
}

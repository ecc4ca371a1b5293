//! The decided form of a new dataset: where its blocks go, and the messages that describe it.

use super::{WriteOptions, chunk_shape};
use crate::element::ElementType;
use crate::error::{Result, ensure, error};
use crate::filter::{self, Filter};
use crate::format::chunk_index::{Chunk, write_btree1};
use crate::format::dataspace::Dataspace;
use crate::format::datatype::Datatype;
use crate::format::object_header::{Message, flag, kind};
use crate::format::superblock::NodeRanks;
use crate::format::{MAX_RANK, Space, data_layout, element_count, fill_value, filter_pipeline};
use crate::pipeline::{Block, ChunkWriter, Output, write_contiguous};
use crate::storage::memory::zeroed;

/// The format's limit is 4 GiB, and a filter may make a chunk longer.
const LARGEST_CHUNK_BYTES: u64 = 2 << 30;

#[derive(Clone, Debug)]
pub(super) struct Blueprint {
    pub stored: ElementType,
    datatype: Datatype,
    pub space: Dataspace,
    pub storage: Storage,
    threads: usize,
    skips_zeros: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Storage {
    /// The address is `None` until it is allocated, and for an empty dataset.
    Contiguous(Option<u64>),
    Chunked {
        shape: Vec<u64>,
        is_default_shape: bool,
        filters: Vec<Filter>,
    },
}

impl Blueprint {
    /// With `is_open_ended`, the first extent is not known yet and must be given as 0.
    pub(super) fn new(kind: ElementType, shape: &[u64], is_open_ended: bool, options: &WriteOptions) -> Result<Self> {
        let stored = options.stored_as.unwrap_or(kind);
        Self::of_type(stored, Datatype::of(stored), shape, is_open_ended, options)
    }

    /// For elements that are already as the file holds them, and go through [`Blueprint::write_vector`].
    pub(super) fn for_vector(datatype: Datatype, length: u64, options: &WriteOptions) -> Result<Self> {
        Self::of_type(ElementType::UInt8, datatype, &[length], false, options)
    }

    fn of_type(
        stored: ElementType,
        datatype: Datatype,
        shape: &[u64],
        is_open_ended: bool,
        options: &WriteOptions,
    ) -> Result<Self> {
        ensure!(!options.sparse, InvalidArgument, "only a whole matrix of numbers can be stored as sparse");
        ensure!(shape.len() <= MAX_RANK, InvalidArgument, "{} axes are more than HDF5's {MAX_RANK}", shape.len());
        let is_countable = element_count(&[shape, &[8]].concat()).is_some();
        ensure!(is_countable, TooLarge, "the shape {shape:?} has too many elements");
        let mut space = Dataspace::fixed(shape);
        if let Some(most) = &options.max_shape {
            let holds = most.len() == shape.len()
                && most.iter().zip(shape).all(|(most, extent)| most.is_none_or(|most| most >= *extent));
            ensure!(holds, InvalidArgument, "the maximum shape {most:?} does not hold the shape {shape:?}");
            space.max_shape.clone_from(most);
        } else if is_open_ended {
            space.max_shape[0] = None;
        }

        let filters = options.filters(datatype.size())?;
        let can_grow = is_open_ended || space != Dataspace::fixed(shape);
        let wants_chunks = options.chunks.is_some() || !filters.is_empty();
        if !can_grow && (!wants_chunks || shape.is_empty() || space.count() == 0) {
            return Ok(Self {
                stored,
                datatype,
                space,
                storage: Storage::Contiguous(None),
                threads: options.threads,
                skips_zeros: options.pack,
            });
        }
        let mut chunks = options.chunks.clone().unwrap_or_else(|| {
            let mut extents = shape.to_vec();
            if extents[0] == 0 {
                extents[0] = u64::MAX;
            }
            chunk_shape::default_for(&extents, datatype.size())
        });
        let is_valid = chunks.len() == shape.len() && !chunks.contains(&0);
        ensure!(is_valid, InvalidArgument, "the chunk shape {chunks:?} needs {} extents above zero", shape.len());
        for (chunk, most) in chunks.iter_mut().zip(&space.max_shape) {
            *chunk = (*chunk).min(most.unwrap_or(u64::MAX).max(1));
        }
        let bytes = chunks.iter().fold(datatype.size() as u64, |bytes, &extent| bytes.saturating_mul(extent));
        ensure!(bytes <= LARGEST_CHUNK_BYTES, InvalidArgument, "chunks of the shape {chunks:?} exceed 2 GiB");
        let storage = Storage::Chunked { shape: chunks, is_default_shape: options.chunks.is_none(), filters };
        Ok(Self { stored, datatype, space, storage, threads: options.threads, skips_zeros: options.pack })
    }

    pub(super) fn chunk_shape(&self) -> Option<&[u64]> {
        match &self.storage {
            Storage::Chunked { shape, .. } => Some(shape),
            Storage::Contiguous(_) => None,
        }
    }

    pub(super) fn threads(&self) -> usize {
        self.threads
    }

    pub(super) fn plain_size(&self) -> u64 {
        self.space.count() * self.datatype.size() as u64
    }

    /// Sets contiguous storage aside. What is never written of it is a hole in the file, and reads as zero.
    pub(super) fn allocate(&mut self, output: &Output) -> Result<()> {
        let length = self.plain_size();
        if let Storage::Contiguous(address) = &mut self.storage
            && length > 0
        {
            *address = Some(output.allocate(length, 8)?);
        }
        Ok(())
    }

    /// Refuses a tile that leaves the dataset or would share a chunk with another.
    pub(super) fn check_tile(&self, corner: &[u64], tile: &[u64]) -> Result<()> {
        let shape = &self.space.shape;
        let is_inside = corner.len() == shape.len()
            && tile.len() == shape.len()
            && (0..shape.len()).all(|axis| corner[axis].saturating_add(tile[axis]) <= shape[axis]);
        ensure!(is_inside, OutOfRange, "a tile of the shape {tile:?} at {corner:?} is outside the shape {shape:?}");
        let Some(chunks) = self.chunk_shape() else { return Ok(()) };
        let is_edge = |axis: usize, at: u64| at.is_multiple_of(chunks[axis]) || at == shape[axis];
        if (0..shape.len()).all(|axis| is_edge(axis, corner[axis]) && is_edge(axis, corner[axis] + tile[axis])) {
            return Ok(());
        }
        Err(error!(
            InvalidArgument,
            "a tile of the shape {tile:?} at {corner:?} is off the grid of the {chunks:?} chunks"
        ))
    }

    /// Writes a block that starts at `corner`, and gives its chunks.
    pub(super) fn write(&self, output: &Output, corner: &[u64], block: &Block<'_>) -> Result<Vec<Chunk>> {
        let Self { stored, threads, skips_zeros, .. } = *self;
        match &self.storage {
            Storage::Contiguous(None) => Ok(Vec::new()),
            Storage::Contiguous(Some(address)) => {
                write_contiguous(output, (*address, &self.space.shape), stored, corner, block, threads)
                    .map(|()| Vec::new())
            }
            Storage::Chunked { shape, filters, .. } => ChunkWriter {
                output,
                shape: &self.space.shape,
                chunk_shape: shape,
                stored,
                filters,
                threads,
                skips_zeros,
            }
            .write(corner, block),
        }
    }

    /// Writes all elements of a dataset of rank 1, and gives its chunks.
    pub(super) fn write_vector(&self, output: &Output, elements: &[u8]) -> Result<Vec<Chunk>> {
        let (shape, filters) = match &self.storage {
            Storage::Contiguous(None) => return Ok(Vec::new()),
            Storage::Contiguous(Some(address)) => return output.write_at(*address, elements).map(|()| Vec::new()),
            Storage::Chunked { shape, filters, .. } => (shape, filters),
        };
        let (mut plain, mut workspace) =
            (zeroed(shape[0] * self.datatype.size() as u64)?, filter::Workspace::default());
        let parts = elements.chunks(plain.len());
        let write = |(number, part): (u64, &[u8])| {
            plain[..part.len()].copy_from_slice(part);
            plain[part.len()..].fill(0);
            let encoded = filter::encode(filters, &plain, &mut workspace)?;
            let (address, length) = (output.allocate(encoded.len() as u64, 1)?, encoded.len() as u64);
            output.write_at(address, &encoded).map(|()| Chunk { number, address, length, skipped: 0 })
        };
        (0..).zip(parts).map(write).collect()
    }

    /// Writes the index of `chunks`, which are sorted, and gives the messages of the dataset's header.
    pub(super) fn messages(&self, space: &mut dyn Space, ranks: NodeRanks, chunks: &[Chunk]) -> Result<Vec<Message>> {
        let sizes = space.sizes();
        let mut messages = vec![
            Message::new(kind::DATASPACE, 0, self.space.encode(sizes)?),
            Message::new(kind::DATATYPE, flag::CONSTANT, self.datatype.encode(sizes)),
            Message::new(kind::FILL_VALUE, flag::CONSTANT, fill_value::encode_default(self.chunk_shape().is_some())),
        ];
        let layout = match &self.storage {
            Storage::Contiguous(address) => data_layout::encode_contiguous(sizes, *address, self.plain_size()),
            Storage::Chunked { shape, filters, .. } => {
                if !filters.is_empty() {
                    messages.push(Message::new(
                        kind::FILTER_PIPELINE,
                        flag::CONSTANT,
                        filter_pipeline::encode(filters),
                    ));
                }
                let btree = write_btree1(space, ranks.chunk_tree, &self.space.shape, shape, chunks)?;
                data_layout::encode_chunked(sizes, btree, shape, self.datatype.size())
            }
        };
        messages.push(Message::new(kind::DATA_LAYOUT, 0, layout));
        Ok(messages)
    }
}

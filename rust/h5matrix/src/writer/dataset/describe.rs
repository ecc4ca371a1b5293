//! Turns a shape and the caller's options into the description of a new dataset.

use super::chunk_shape;
use crate::error::{Result, ensure};
use crate::format::chunk_index::ChunkLayout;
use crate::format::data_layout::DataLayout;
use crate::format::dataspace::Dataspace;
use crate::format::datatype::Datatype;
use crate::format::{Description, MAX_RANK, element_count};
use crate::pipeline::Output;
use crate::writer::WriteOptions;

/// The format's limit is 4 GiB, and a filter may make a chunk longer.
const LARGEST_CHUNK_BYTES: u64 = 2 << 30;

/// With `is_open_ended`, the first extent is not known yet and must be given as 0.
pub(in crate::writer) fn describe(
    datatype: Datatype,
    shape: &[u64],
    is_open_ended: bool,
    options: &WriteOptions,
) -> Result<Description> {
    ensure!(!options.sparse, InvalidArgument, "only a whole matrix of numbers can be stored as sparse");
    ensure!(shape.len() <= MAX_RANK, InvalidArgument, "{} axes are more than HDF5's {MAX_RANK}", shape.len());
    let is_countable = element_count(&[shape, &[datatype.size().max(8) as u64]].concat()).is_some();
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
    let (layout, filters) = if can_grow || wants_chunks && !shape.is_empty() && space.count() > 0 {
        let chunks = chunk_shape_for(&space, datatype.size(), options)?;
        (DataLayout::Chunked(ChunkLayout::with_btree1((chunks, datatype.size() as u64), None)), filters)
    } else {
        (DataLayout::Contiguous { address: None, length: None }, Vec::new())
    };
    Ok(Description { datatype, space, fill: None, layout, filters, external: None })
}

/// The shape that the options ask for, cut down to the maximum shape, or else the default.
pub(crate) fn chunk_shape_for(space: &Dataspace, element_size: usize, options: &WriteOptions) -> Result<Vec<u64>> {
    let shape = &space.shape;
    let mut chunks = options.chunks.clone().unwrap_or_else(|| {
        let mut extents = shape.to_vec();
        if extents[0] == 0 {
            extents[0] = u64::MAX;
        } else if options.will_grow {
            return chunk_shape::for_growing(shape, element_size);
        }
        chunk_shape::default_for(&extents, element_size)
    });
    let is_valid = chunks.len() == shape.len() && !chunks.contains(&0);
    ensure!(is_valid, InvalidArgument, "the chunk shape {chunks:?} needs {} extents above zero", shape.len());
    for (chunk, most) in chunks.iter_mut().zip(&space.max_shape) {
        *chunk = (*chunk).min(most.unwrap_or(u64::MAX).max(1));
    }
    let bytes = chunks.iter().fold(element_size as u64, |bytes, &extent| bytes.saturating_mul(extent));
    ensure!(bytes <= LARGEST_CHUNK_BYTES, InvalidArgument, "chunks of the shape {chunks:?} exceed 2 GiB");
    Ok(chunks)
}

/// Allocates contiguous storage. What is never written of it is a hole in the file, and reads as zero.
pub(super) fn allocate(description: &mut Description, output: &Output) -> Result<()> {
    if let (length @ 1.., DataLayout::Contiguous { address, .. }) = (description.plain_size(), &mut description.layout)
    {
        *address = Some(output.allocate(length, 8)?);
    }
    Ok(())
}

//! Opens a dataset that exists, to give it more rows or other values.

use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

use super::describe::allocate;
use super::open::row_count;
use super::rows::RowStream;
use super::{OpenDataset, RowWriter, TileWriter};
use crate::element::{Element, ElementType, StoredNumber};
use crate::error::{Result, bail, ensure, error};
use crate::filter;
use crate::format::data_layout::DataLayout;
use crate::format::datatype::{Datatype, TypeClass};
use crate::format::object_header::kind;
use crate::format::{Container, Description};
use crate::pipeline::parallel::lock;
use crate::pipeline::{self, Output};
use crate::storage::capacity::check_disk;
use crate::storage::memory::zeroed;
use crate::writer::Writer;
use crate::writer::tree::Body;

const FILLING_BYTES: u64 = 1 << 20;

type CheckType = fn(&Datatype) -> Result<()>;

impl Writer {
    /// Opens the dataset at `path` to add rows to it, whoever wrote it. Its first axis must be able to grow. It keeps
    /// its type, filters, fill value and attributes, and values are converted to its type under the
    /// [rules of conversion](crate::Element). [`Writer::open`] has an example.
    ///
    /// `path` may also be a CSR group as AnnData stores it. The values for a netCDF variable are those that
    /// [`File::matrix`](crate::File::matrix) gives: they are stored scaled and offset, and NaN as the fill value.
    pub fn extend<T: Element>(&mut self, path: &str) -> Result<RowWriter<T>> {
        Ok(RowWriter(self.open_to_extend(path)?, PhantomData))
    }

    /// Opens the dataset at `path` to overwrite any tiles of it. Values are stored as [`Writer::extend`] does.
    ///
    /// ```
    /// use h5matrix::ndarray::{Array2, array};
    /// use h5matrix::{File, WriteOptions, Writer};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("grid.h5");
    /// # let mut out = Writer::create(&path)?;
    /// # out.write("/X", &Array2::<f32>::zeros((100, 100)), &WriteOptions::default().gzip(1))?;
    /// # out.commit()?;
    /// let mut out = Writer::open(&path)?;
    /// out.update("/X")?.write(&[7, 41], &array![[1.5, 2.5]])?;
    /// out.commit()?;
    /// assert_eq!(File::open(&path)?.matrix("/X")?.read::<f32>()?[[7, 42]], 2.5);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn update<T: Element>(&mut self, path: &str) -> Result<TileWriter<T>> {
        Ok(TileWriter(self.open_to_update(path)?, PhantomData))
    }

    pub(in crate::writer) fn reopen_for_rows(&mut self, path: &str) -> Result<Arc<OpenDataset>> {
        self.reopen_for_rows_of(path, check_numbers)
    }

    /// `check_type` refuses the types for which the caller has no elements.
    pub(in crate::writer) fn reopen_for_rows_of(
        &mut self,
        path: &str,
        check_type: CheckType,
    ) -> Result<Arc<OpenDataset>> {
        self.alter(path, |writer, output| {
            writer.check_growth_in_mudata(output, path)?;
            writer.check_growth_in_loom(path)?;
            let dataset = writer.reopen(path, output, check_type, check_can_grow)?;
            match &mut *lock(&dataset.stream) {
                Some(stream) if !stream.has_declared_rows(&dataset.description) => {}
                Some(stream) => check_can_grow(&dataset.description).map(|()| stream.open_end())?,
                none => {
                    check_can_grow(&dataset.description)?;
                    *none = Some(RowStream::after(dataset.description.space.shape[0]));
                }
            }
            writer.extended.insert(path.into());
            Ok(dataset)
        })
    }

    pub(in crate::writer) fn reopen_for_tiles(&mut self, path: &str) -> Result<Arc<OpenDataset>> {
        self.alter(path, |writer, output| writer.reopen(path, output, check_numbers, |_| Ok(())))
    }

    /// All handles of one dataset share its state. `check` can refuse a dataset that is not open yet.
    fn reopen(
        &mut self,
        path: &str,
        output: &Output,
        check_type: CheckType,
        check: fn(&Description) -> Result<()>,
    ) -> Result<Arc<OpenDataset>> {
        let node = self.tree.find(path)?;
        let checked = |open: &Arc<OpenDataset>| check_type(&open.description.datatype).map(|()| Arc::clone(open));
        let header = match &self.tree.nodes[node].body {
            Body::Open(dataset) => return checked(dataset).inspect(|open| open.variable.forget_values()),
            Body::Stored(header) if header.find(kind::DATA_LAYOUT).is_some() => header,
            Body::Complete { .. } => bail!(InvalidArgument, "it has no elements"),
            _ => bail!(WrongKind, "this is not a dataset"),
        };
        if let Some(dataset) = self.open.get(&header.address) {
            return checked(dataset);
        }
        let file = self.tree.file()?;
        let mut description = Description::decode(file, &header.to_change()?)?;
        check(&description)?;
        check_type(&description.datatype)?;
        let is_unallocated = check_storage(file, &description)?;
        let is_hidden = matches!(description.layout, DataLayout::Contiguous { .. }) && !self.tree.is_committed(header);
        let committed_rows = if is_unallocated || is_hidden { 0 } else { row_count(&description.space.shape) };
        if is_unallocated {
            allocate_filled(&mut description, output, &self.shared.folder)?;
        }
        let dataset = Arc::new(OpenDataset::of(&self.shared, path, description, committed_rows));
        if is_unallocated {
            dataset.mark_changed();
        }
        self.open.insert(header.address, Arc::clone(&dataset));
        Ok(dataset)
    }
}

fn check_can_grow(description: &Description) -> Result<()> {
    let space = &description.space;
    let Some((&rows, &most)) = space.shape.first().zip(space.max_shape.first()) else {
        bail!(InvalidArgument, "it has no axis along which rows could be added")
    };
    ensure!(
        description.chunk_layout().is_some() && most != Some(rows),
        InvalidArgument,
        "it cannot grow beyond its {rows} rows; to add rows, write it again with a maximum shape whose first axis is \
         unlimited, or as a stream of unknown length"
    );
    Ok(())
}

fn check_numbers(datatype: &Datatype) -> Result<()> {
    stored_number(datatype).map(drop)
}

pub(super) fn not_numbers(datatype: &Datatype) -> crate::Error {
    error!(WrongType, "numbers cannot be written to it; its type is {datatype}")
}

pub(in crate::writer) fn stored_number(datatype: &Datatype) -> Result<StoredNumber> {
    if matches!(datatype.type_class(), TypeClass::Enum { .. }) && *datatype == Datatype::of(ElementType::Bool) {
        return Ok(ElementType::Bool.into());
    }
    let number = datatype.number().filter(|number| number.size == datatype.size());
    number.and_then(StoredNumber::of).ok_or_else(|| not_numbers(datatype))
}

/// Refuses storage that cannot be changed, and says whether it is contiguous and still has to be allocated.
fn check_storage(file: &Container, description: &Description) -> Result<bool> {
    ensure!(description.external.is_none(), Unsupported, "its elements lie in other files, which are not changed");
    ensure!(!description.space.is_null, InvalidArgument, "it has no elements");
    match description.layout {
        DataLayout::Virtual(_) => bail!(Unsupported, "it is virtual; change the datasets that it shows"),
        DataLayout::Compact(ref elements) => description.check_storage(elements.len() as u64)?,
        DataLayout::Contiguous { address: None, .. } => return Ok(true),
        DataLayout::Contiguous { address: Some(address), length } => {
            description.check_storage(length.unwrap_or(u64::MAX))?;
            file.range(address, description.plain_size())?;
        }
        DataLayout::Chunked(ref layout) => {
            ensure!(!layout.shape.is_empty(), Unsupported, "it is a scalar in a chunk");
            ensure!(layout.chunk_bytes() <= u32::MAX.into(), Unsupported, "chunks of 4 GiB and more cannot be written");
            // libhdf5 makes no such chunks, and a few damaged bytes must not have gigabytes written.
            let mut limits = layout.shape.iter().zip(&description.space.max_shape);
            let is_oversized = limits.any(|(&extent, most)| most.is_some_and(|most| extent > most));
            ensure!(!is_oversized || layout.chunk_bytes() <= 1 << 24, Corrupt, "its chunks exceed its largest shape");
            ensure!(description.filters.len() <= 32, Corrupt, "it has more than 32 filters");
            filter::check_changeable(&description.filters)?;
        }
    }
    Ok(false)
}

pub(super) fn allocate_filled(description: &mut Description, output: &Output, folder: &Path) -> Result<()> {
    let (length, size) = (description.plain_size(), description.datatype.size() as u64);
    if description.fill.is_some() && description.chunk_layout().is_none() {
        check_disk(&folder.join("file"), length)?;
    }
    allocate(description, output)?;
    if let (Some(fill), DataLayout::Contiguous { address: Some(address), .. }) =
        (&description.fill, &description.layout)
    {
        let mut filled = zeroed(((FILLING_BYTES / size).max(1) * size).min(length))?;
        pipeline::fill(&mut filled, Some(fill));
        for done in (0..length).step_by(filled.len()) {
            output.write_at(address + done, &filled[..filled.len().min((length - done) as usize)])?;
        }
    }
    Ok(())
}

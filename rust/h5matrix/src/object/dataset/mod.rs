//! A dataset: what the file says about it, and where its elements are.

mod arrays;
mod flat;
mod lookahead;
mod numbers;
mod offsets;
mod slab;
mod unfolded;
mod unscaled;
mod values;

use std::ops::Deref;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

pub(crate) use self::arrays::zeroed_array;
pub(crate) use self::lookahead::{Lookahead, Upcoming};
pub(super) use self::numbers::numbers_in;
pub use self::slab::{Slab, SlabAxis};
use self::unfolded::Folded;
pub(crate) use self::unscaled::SCALING_ATTRIBUTES;
pub use self::values::{Values, detach_values};
use super::virtual_dataset::{self, Nesting, VirtualSource};
use super::{Object, list_names};
use crate::element::{Field, NumberLayout};
use crate::error::{Result, error, get_or_try_init};
use crate::filter::Filter;
use crate::format::data_layout::DataLayout;
use crate::format::datatype::{Datatype, TypeClass};
use crate::format::external_files::ExternalFile;
use crate::format::{Description, text};
use crate::pipeline::{self, Course, Placement, ReadOptions, Request, Stored};
use crate::storage::{Held, Medium, Segment};

/// An array of elements in a file, as it is stored. Opening it reads no values, and cloning it is cheap.
///
/// ```
/// use h5matrix::ndarray::{Array1, Array3, s};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("in.h5");
/// # let mut out = h5matrix::Writer::create(&path)?;
/// # out.write("/cube", &Array3::from_shape_fn((4, 5, 6), |(i, j, k)| (100 * i + 10 * j + k) as i16), &Default::default())?;
/// # out.commit()?;
/// let cube = h5matrix::File::open(&path)?.dataset("/cube")?;
/// assert_eq!(cube.shape(), [4, 5, 6]);
/// let corner: Array3<f32> = cube.read_slice((0..2, 0..2))?;
/// let line: Array1<i64> = cube.read_slice(s![-1, 2, ..;2])?;
/// assert_eq!((corner.dim(), line.to_vec()), ((2, 2, 6), vec![320, 322, 324]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(crate) stored: Arc<StoredDataset>,
    /// The type that reads give, and its place in the stored element: a member's, after [`Dataset::member`].
    datatype: Datatype,
    member_offset: usize,
    pub(crate) options: ReadOptions,
}

/// What all handles of one dataset share.
#[derive(Debug)]
pub(crate) struct StoredDataset {
    pub object: Object,
    description: Held<Description>,
    pub(super) sources: Vec<VirtualSource>,
    pub(super) nesting: Nesting,
    course: Course,
    /// The size of what a virtual dataset's sources are stored in, once a pass has needed it.
    source_bytes: OnceLock<u64>,
    /// Whether a caller has read any of its stored numbers.
    was_read: AtomicBool,
    /// The dataset of arrays whose numbers this one describes, if it is [unfolded](Dataset::unfolded).
    folded: Option<Folded>,
}

/// How a dataset's elements are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// Inside the dataset's header.
    Compact,
    /// In one stretch of the file.
    Contiguous,
    /// In chunks of one shape, which may pass through filters.
    Chunked,
    /// In other files, as raw bytes.
    External,
    /// In other datasets.
    Virtual,
}

impl StoredDataset {
    fn read(object: Object, nesting: Nesting) -> Result<Self> {
        let decode = || {
            let mut description = Description::decode(object.container(), &object.header)?;
            object.file.warn_of_mark();
            let sources = match description.layout {
                DataLayout::Virtual(Some(id)) => {
                    virtual_dataset::resolve(&object, id, &mut description.space, &nesting)?
                }
                _ => Vec::new(),
            };
            let bytes = description.datatype.weight() + sources.iter().map(VirtualSource::weight).sum::<usize>();
            Ok((Held::new(description, bytes)?, sources))
        };
        let (description, sources) = decode().map_err(|error| object.blame(error))?;
        Ok(Self {
            object,
            description,
            sources,
            nesting,
            course: Course::default(),
            source_bytes: OnceLock::new(),
            was_read: false.into(),
            folded: None,
        })
    }

    /// How many elements of a virtual dataset have a source.
    pub(crate) fn mapped_elements(&self) -> u64 {
        let inherited = self.folded.as_ref().map_or(0, Folded::mapped_entries);
        self.sources.iter().fold(inherited, |sum, source| source.target.count().saturating_add(sum))
    }

    /// Files that lie beyond the `needed` bytes are room to grow into, and need not exist yet.
    fn join_external(&self, files: &[ExternalFile], mut needed: u64) -> Result<Medium> {
        let open = |file: &ExternalFile| {
            let raw = self.object.file.raw_file(&file.name)?;
            let file_length = raw.length().map_err(|error| error.in_file(text(&file.name)))?;
            Ok(Segment { file: raw, file_length, offset: file.offset, length: file.length })
        };
        let used = files.iter().take_while(|file| {
            let is_used = needed > 0;
            needed = needed.saturating_sub(file.length);
            is_used
        });
        let segments = used.map(open).collect::<Result<_>>().map_err(|error| error.within("external storage"))?;
        Medium::joined(segments)
    }
}

impl Deref for StoredDataset {
    type Target = Description;

    fn deref(&self) -> &Description {
        &self.description
    }
}

impl Dataset {
    pub(super) fn open(object: Object, nesting: Nesting) -> Result<Self> {
        let stored = StoredDataset::read(object, nesting)?;
        Ok(Self {
            datatype: stored.datatype.clone(),
            stored: Arc::new(stored),
            member_offset: 0,
            options: ReadOptions::default(),
        })
    }

    /// The extent of each axis. It is empty for a scalar, and for a [null](Dataset::is_null) dataset.
    pub fn shape(&self) -> &[u64] {
        &self.stored.space.shape
    }

    /// The extent to which each axis may grow; `None` is without limit.
    pub fn max_shape(&self) -> &[Option<u64>] {
        &self.stored.space.max_shape
    }

    /// Whether the dataset has no shape and no element. It reads as an empty vector.
    pub fn is_null(&self) -> bool {
        self.stored.space.is_null
    }

    /// The number of elements.
    pub fn element_count(&self) -> u64 {
        self.stored.space.count()
    }

    /// The type of the elements.
    pub fn datatype(&self) -> &Datatype {
        &self.datatype
    }

    /// How the elements are stored.
    pub fn layout(&self) -> Layout {
        match self.stored.layout {
            DataLayout::Compact(_) => Layout::Compact,
            DataLayout::Contiguous { .. } if self.stored.external.is_some() => Layout::External,
            DataLayout::Contiguous { .. } => Layout::Contiguous,
            DataLayout::Chunked(_) => Layout::Chunked,
            DataLayout::Virtual(_) => Layout::Virtual,
        }
    }

    /// The shape of the chunks, if there are any.
    pub fn chunk_shape(&self) -> Option<&[u64]> {
        self.stored.chunk_shape()
    }

    /// The filters that chunks passed through, in the order of writing.
    pub fn filters(&self) -> &[Filter] {
        &self.stored.filters
    }

    /// The bytes that the elements take in storage, after filters. For chunks this reads the whole index.
    pub fn stored_size(&self) -> Result<u64> {
        Ok(match &self.stored.layout {
            DataLayout::Compact(bytes) => bytes.len() as u64,
            DataLayout::Contiguous { address: None, .. } if self.stored.external.is_none() => 0,
            DataLayout::Contiguous { length, .. } => length.unwrap_or_else(|| self.stored.plain_size()),
            DataLayout::Chunked(_) => {
                let chunks = self.stored.chunks(self.container()).map_err(|error| self.blame(error))?;
                chunks.iter().fold(0, |total, chunk| chunk.length.saturating_add(total))
            }
            DataLayout::Virtual(_) => 0,
        })
    }

    /// The same dataset, read with these options.
    pub fn with_options(&self, options: ReadOptions) -> Self {
        Self { options, ..self.clone() }
    }

    /// One member of a compound dataset, as a dataset of the same shape.
    pub fn member(&self, name: &str) -> Result<Self> {
        let TypeClass::Compound(members) = self.datatype.type_class() else {
            return Err(self.blame(error!(WrongType, "the elements have no members; their type is {}", self.datatype)));
        };
        let Some(member) = members.iter().find(|member| member.name == name) else {
            let names = list_names(members.iter().map(|member| &member.name));
            return Err(self.blame(error!(NotFound, "no member {name:?}; the members are {names}")));
        };
        Ok(self.part(member.offset, member.datatype.clone()))
    }

    /// What lies at `offset` in each element, such as a member or an entry of an array. It must end within the element.
    pub(crate) fn part(&self, offset: usize, datatype: Datatype) -> Self {
        Self { datatype, member_offset: self.member_offset + offset, ..self.clone() }
    }

    /// The dataset that this is a part of.
    pub(crate) fn whole(&self) -> Self {
        let dataset = self.folded().unwrap_or(self);
        Self { datatype: dataset.stored.datatype.clone(), member_offset: 0, ..dataset.clone() }
    }

    pub(crate) fn member_offset(&self) -> usize {
        self.member_offset
    }

    pub(crate) fn number(&self) -> Result<NumberLayout> {
        self.datatype.number().ok_or_else(|| self.blame(not_numeric(&self.datatype)))
    }

    /// What an element of [`Dataset::datatype`] holds where nothing was written, unless that is zeros.
    pub(crate) fn fill(&self) -> Option<&[u8]> {
        self.stored.fill.as_ref().map(|fill| &fill[self.member_offset..][..self.datatype.size()])
    }

    /// The bytes that other files hold for this dataset. Measuring them opens those files.
    pub(crate) fn size_elsewhere(&self) -> Result<u64> {
        let stored = &self.stored;
        match (&stored.external, self.folded()) {
            (Some(files), _) => Ok(stored.join_external(files, stored.plain_size())?.stored_length()),
            (None, Some(folded)) => folded.size_elsewhere(),
            (None, None) => get_or_try_init(&stored.source_bytes, || virtual_dataset::source_bytes(self)).copied(),
        }
    }

    /// Runs a request whose transform takes the start of an element of [`Dataset::datatype`].
    pub(crate) fn run(&self, request: &Request<'_>) -> Result<u64> {
        let element_size = self.stored.datatype.size();
        let transform = Field { element_size, offset: self.member_offset, repeat: 1, inner: request.transform };
        self.run_stored(&Request { transform: &transform, ..*request }).map_err(|error| self.blame(error))
    }

    fn run_stored(&self, request: &Request<'_>) -> Result<u64> {
        let is_assembled = self.layout() == Layout::Virtual || self.indirect_source().is_some();
        match is_assembled && self.stored.plain_size() > 0 {
            true => virtual_dataset::read(self, request),
            false => self.with_storage(|stored| pipeline::read(stored, request)),
        }
    }

    /// Tells `work` where the elements are. A virtual dataset has none of its own.
    pub(crate) fn with_storage<T>(&self, work: impl FnOnce(&Stored<'_>) -> Result<T>) -> Result<T> {
        let (description, file, needed) = (&*self.stored, self.container(), self.stored.plain_size());
        let enough = |length| description.check_storage(length);
        let own;
        let (medium, placement) = match (&description.layout, &description.external) {
            _ if needed == 0 => (&file.medium, Placement::Unwritten),
            (DataLayout::Virtual(_), _) => (&file.medium, Placement::Unwritten),
            (DataLayout::Chunked(layout), _) => {
                let Description { space, filters, .. } = &*description.description;
                (
                    &file.medium,
                    Placement::Chunked { dataset: self.address(), layout, space, filters, course: &description.course },
                )
            }
            (DataLayout::Compact(bytes), _) => {
                own = Medium::memory(bytes.clone());
                (&own, enough(own.length()).map(|()| Placement::Contiguous { offset: 0 })?)
            }
            (DataLayout::Contiguous { .. }, Some(files)) => {
                own = description.join_external(files, needed)?;
                (&own, enough(own.length().min(i64::MAX as u64)).map(|()| Placement::Contiguous { offset: 0 })?)
            }
            (DataLayout::Contiguous { address: None, .. }, None) => (&file.medium, Placement::Unwritten),
            (&DataLayout::Contiguous { address: Some(address), length }, None) => {
                enough(length.unwrap_or(needed))?;
                (&file.medium, Placement::Contiguous { offset: file.range(address, needed)?.start })
            }
        };
        let (shape, element_size, fill) = (self.shape(), description.datatype.size(), description.fill.as_deref());
        work(&Stored { file, medium, shape, element_size, fill, placement })
    }
}

pub(crate) fn not_numeric(datatype: &Datatype) -> crate::Error {
    error!(WrongType, "the elements are not numbers; their type is {datatype}")
}

impl Deref for Dataset {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.stored.object
    }
}

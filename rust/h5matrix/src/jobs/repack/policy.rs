//! Decides the chunks and filters of each dataset.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};

use super::RepackOptions;
use crate::error::{Result, ensure};
use crate::filter::{Filter, check_known};
use crate::format::dataspace::Dataspace;
use crate::format::datatype::TypeClass;
use crate::matrix::conventions::netcdf::layout::{AXIS_IDS, DIMENSION_ID};
use crate::matrix::conventions::{Attributes, matlab, netcdf};
use crate::object::{Dataset, File, Found, Layout, ObjectKind};
use crate::writer::{NewStorage, WriteOptions, chunk_shape_for};

/// Compression cannot make up for a chunk index in less than this. h5repack draws the line here too.
const TINY_BYTES: u64 = 1 << 10;
/// The level of deflate where that stands in for a filter that is only decoded.
const STAND_IN_LEVEL: u32 = 4;

pub(super) struct Policy<'a> {
    options: &'a RepackOptions,
    /// The addresses of the objects that the options' paths name, and of those below them.
    named: HashSet<u64>,
    below: HashSet<u64>,
    is_netcdf: bool,
    has_used_chunks: Cell<bool>,
    /// For each warning: the first dataset that it is about, and how many more there are.
    warnings: RefCell<BTreeMap<String, (String, u64)>>,
}

impl<'a> Policy<'a> {
    pub(super) fn new(file: &File, options: &'a RepackOptions) -> Result<Self> {
        let storage = &options.storage;
        ensure!(!storage.changes_content(), InvalidArgument, "repacking changes only chunks and filters");
        let wants_chunks = !storage.filters(1)?.is_empty() || storage.chunks.is_some();
        ensure!(
            !wants_chunks || !options.is_contiguous,
            InvalidArgument,
            "contiguous storage has no chunks or filters"
        );
        let (is_netcdf, mut named, mut below) = (netcdf::says_so(&*file.root()), HashSet::new(), HashSet::new());
        for path in &options.paths {
            let object = file.object(path)?;
            let is_own = std::ptr::eq(object.container(), file.container());
            ensure!(is_own, InvalidArgument, "{path} leads to another file, which is not repacked");
            named.insert(object.address());
            if object.kind() == ObjectKind::Group {
                for entry in object.into_group()?.walk() {
                    match entry.found {
                        Found::Object(member) => _ = below.insert(member.address()),
                        Found::Unreadable(error) | Found::Unlistable(error) => return Err(error),
                        _ => {}
                    }
                }
            }
        }
        if storage.needs_plug_in() {
            check_readers(file, is_netcdf)?;
        }
        Ok(Self { options, named, below, is_netcdf, has_used_chunks: false.into(), warnings: RefCell::default() })
    }

    pub(super) fn changes_anything(&self) -> bool {
        let RepackOptions { storage, removes_filters, .. } = self.options;
        *removes_filters || storage.chunks.is_some() || storage.filters(1).is_ok_and(|filters| !filters.is_empty())
    }

    /// `None` keeps the dataset's bytes.
    pub(super) fn storage_of(&self, dataset: &Dataset) -> Result<Option<NewStorage>> {
        let (old, RepackOptions { storage, is_contiguous, paths, .. }) = (&dataset.stored, self.options);
        let (is_named, rank) = (self.named.contains(&dataset.address()), dataset.shape().len());
        if !is_named && !paths.is_empty() && !self.below.contains(&dataset.address()) {
            return Ok(None);
        }
        let fits_chunks = storage.chunks.as_ref().is_some_and(|shape| shape.len() == rank);
        if let Some(shape) = storage.chunks.as_ref().filter(|_| is_named) {
            ensure!(
                fits_chunks,
                InvalidArgument,
                "the chunk shape {shape:?} does not suit its shape {:?}",
                dataset.shape()
            );
        }
        self.has_used_chunks.set(self.has_used_chunks.get() || fits_chunks);

        let (mut filters, is_chunked) = (self.filters_for(dataset)?, dataset.layout() == Layout::Chunked);
        let can_have_chunks =
            rank > 0 && (is_chunked || old.space.count() > 0 && !netcdf::try_is_placeholder(&**dataset)?);
        if !can_have_chunks {
            if is_named && (fits_chunks || !filters.is_empty()) {
                self.note(dataset, "a scalar or empty dataset has no chunks or filters".into());
            }
            return Ok(None);
        }
        let gains = is_named || old.plain_size() >= TINY_BYTES || filters.iter().any(Filter::is_checksum);
        let chunks = match old.chunk_shape() {
            _ if fits_chunks => chunk_shape_for(&old.space, old.datatype.size(), storage).map(Some)?,
            Some(_) if *is_contiguous && old.space == Dataspace::fixed(dataset.shape()) => None,
            Some(shape) => {
                if *is_contiguous {
                    self.note(dataset, "only chunks let a dataset grow, so they are kept".into());
                }
                Some(shape.to_vec())
            }
            None if filters.is_empty() || !gains => return Ok(None),
            None => chunk_shape_for(&old.space, old.datatype.size(), &WriteOptions::default()).map(Some)?,
        };
        if chunks.as_deref() == old.chunk_shape() && filters == old.filters {
            return Ok(None);
        } else if let Err(error) = check_known(&old.filters) {
            self.note(dataset, format!("{}, so the storage is left as it is", error.reason()));
            return Ok(None);
        }
        self.make_writable(dataset, &mut filters);
        Ok(Some(NewStorage { chunks, filters }))
    }

    /// The dataset's filters, with those of the options in place of any that have the same role.
    fn filters_for(&self, dataset: &Dataset) -> Result<Vec<Filter>> {
        let (old, datatype) = (&dataset.stored.filters, &dataset.stored.datatype);
        let kept = if self.options.removes_filters { &[] } else { &old[..] };
        let mut asked = self.options.storage.filters(datatype.size())?;
        let is_text = matches!(datatype.type_class(), TypeClass::FixedString(_)) && datatype.size() > 1;
        if (is_text || datatype.points_into_file()) && self.is_netcdf_variable(dataset)? {
            // netCDF takes no filter on strings and other values of variable length.
            asked.clear();
        } else if datatype.points_into_file() {
            // libhdf5 cannot create such a dataset with a checksum, as h5repack and h5copy would have to.
            asked.retain(|filter| !filter.is_checksum());
        }
        let of_role = |filters: &[Filter], role: Role| {
            Vec::from_iter(filters.iter().filter(|filter| Role::of(filter) == role).cloned())
        };
        let roles = [Role::Shuffle, Role::Compression, Role::Checksum];
        let new =
            roles.map(|role| Some(of_role(&asked, role)).filter(|own| !own.is_empty()).unwrap_or(of_role(kept, role)));
        // Programs differ in the order of filters and in their names, which is no reason to encode anything again.
        let is_same = roles.iter().zip(&new).all(|(&role, new)| {
            let old = of_role(old, role);
            old.iter().map(|old| (old.id(), old.parameters())).eq(new.iter().map(|new| (new.id(), new.parameters())))
        });
        Ok(if is_same { old.clone() } else { new.concat() })
    }

    fn is_netcdf_variable(&self, dataset: &Dataset) -> Result<bool> {
        Ok(self.is_netcdf || dataset.has_any(&[DIMENSION_ID, AXIS_IDS])?)
    }

    /// Drops the filters that are only decoded. Deflate stands in for them, unless other compression is left.
    fn make_writable(&self, dataset: &Dataset, filters: &mut Vec<Filter>) {
        // libhdf5 records no size for the shuffle of variable-length values.
        let shuffle = Filter::shuffle(dataset.stored.datatype.size() as u32);
        for filter in filters.iter_mut().filter(|filter| filter.id() == shuffle.id()) {
            filter.clone_from(&shuffle);
        }
        let dropped = Vec::from_iter(filters.extract_if(.., |filter| !filter.can_encode()));
        let Some(name) = dropped.first().map(Filter::name) else { return };
        if filters.iter().any(|filter| Role::of(filter) == Role::Compression) {
            return self.note(dataset, format!("the filter {name} cannot be written, and is left out"));
        }
        filters.push(Filter::deflate(STAND_IN_LEVEL));
        filters.sort_by_key(Role::of);
        self.note(dataset, format!("the filter {name} cannot be written, so gzip takes its place"));
    }

    fn note(&self, dataset: &Dataset, warning: String) {
        let mut warnings = self.warnings.borrow_mut();
        warnings.entry(warning).and_modify(|(_, more)| *more += 1).or_insert_with(|| (dataset.path().into(), 0));
    }

    /// Logs each warning once, however many datasets it is about.
    pub(super) fn warn(&self, file_name: &str) {
        for (warning, (path, more)) in self.warnings.take() {
            let others = if more > 0 { format!(" and {more} more") } else { String::new() };
            log::warn!("{file_name}: {path}{others}: {warning}");
        }
        if let Some(shape) = self.options.storage.chunks.as_ref().filter(|_| !self.has_used_chunks.get()) {
            log::warn!(
                "{file_name}: the chunk shape {shape:?} is not used, since no dataset has the rank {}",
                shape.len()
            );
        }
    }
}

/// What a filter is for, in the order in which they run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Shuffle,
    Compression,
    Checksum,
}

impl Role {
    fn of(filter: &Filter) -> Self {
        match filter {
            _ if filter.is_shuffle() => Self::Shuffle,
            _ if filter.is_checksum() => Self::Checksum,
            _ => Self::Compression,
        }
    }
}

/// Refuses LZ4 and Zstandard where the file's own readers cannot have them, and warns where they may not.
fn check_readers(file: &File, is_netcdf: bool) -> Result<()> {
    let container = file.container();
    if container.superblock.base >= matlab::layout::HEADER_BYTES {
        let is_matlab = matlab::layout::is_header(&container.medium.read_vec(0, matlab::layout::HEADER_BYTES)?);
        ensure!(!is_matlab, InvalidArgument, "MATLAB cannot read LZ4 or Zstandard; use gzip");
    }
    let name = file.name();
    if is_netcdf {
        log::warn!("{name}: netCDF reads LZ4 and Zstandard only with plug-ins, which many installations lack");
    } else if ["/obs", "/var"].iter().all(|frame| file.object(frame).is_ok()) {
        log::warn!("{name}: anndata reads LZ4 and Zstandard only after `import hdf5plugin`");
    }
    Ok(())
}

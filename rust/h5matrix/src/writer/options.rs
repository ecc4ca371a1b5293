//! How a dataset is stored.

use std::sync::Arc;

use super::dataset::stored_number;
use crate::element::ElementType;
use crate::error::{Result, bail, ensure};
use crate::filter::Filter;
use crate::format::datatype::Datatype;
use crate::matrix::{Matrix, ValueEncoding};
use crate::object::Value;
use crate::pipeline::Encoding;

/// The level of deflate that packing uses unless another is given.
const PACKING_LEVEL: u32 = 6;

/// How a dataset is stored. By default it is contiguous, in the type of the array that it is written from.
///
/// A filter, a chunk shape or a maximum shape makes it chunked. Whatever the order of the calls, filters run as
/// shuffle, compression, checksum. A scalar or empty dataset that cannot grow is always contiguous.
///
/// ```
/// let options = h5matrix::WriteOptions::default().shuffle().gzip(4).chunks(&[1000, 1000]);
/// ```
#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    shuffle: bool,
    compression: Option<Compression>,
    fletcher32: bool,
    pub(crate) chunks: Option<Vec<u64>>,
    pub(super) max_shape: Option<Vec<Option<u64>>>,
    /// Whether later writers are expected to add rows, so that a small dataset must not get tiny chunks.
    pub(super) will_grow: bool,
    pub(crate) stored_as: Option<ElementType>,
    /// Where this is given, `stored_as` is the type in memory that comes nearest to it.
    pub(crate) datatype: Option<Datatype>,
    pub(super) fill_value: Option<Value>,
    /// The rules of a convention under which values are not stored as they are.
    pub(super) value_encoding: Option<Arc<ValueEncoding>>,
    pub(crate) threads: usize,
    pub(super) keeps_type: bool,
    pub(super) keeps_rank: bool,
    pub(super) keeps_names: bool,
    pub(crate) sparse: bool,
    /// Whether a sparse matrix that is copied keeps its stored zeros.
    pub(super) keeps_zeros: bool,
    /// The type of the indices and pointers of a sparse group, where its convention has only one.
    pub(super) index_type: Option<ElementType>,
    pub(super) pack: bool,
    pub(super) replace: bool,
}

#[derive(Clone, Copy, Debug)]
enum Compression {
    Gzip(u32),
    Lz4,
    Zstd(i32),
}

impl WriteOptions {
    /// Compresses with deflate, which every HDF5 reader has, at a level from 0 to 9.
    pub fn gzip(self, level: u32) -> Self {
        Self { compression: Some(Compression::Gzip(level)), ..self }
    }

    /// Compresses with LZ4, which is the fastest. libhdf5 needs a plug-in to read it.
    pub fn lz4(self) -> Self {
        Self { compression: Some(Compression::Lz4), ..self }
    }

    /// Compresses with Zstandard, at a level from 1 to 22. libhdf5 needs a plug-in to read it.
    pub fn zstd(self, level: i32) -> Self {
        Self { compression: Some(Compression::Zstd(level)), ..self }
    }

    /// Groups the bytes of the elements by their significance, which often helps compression.
    pub fn shuffle(self) -> Self {
        Self { shuffle: true, ..self }
    }

    /// Adds a Fletcher-32 checksum to each chunk.
    pub fn fletcher32(self) -> Self {
        Self { fletcher32: true, ..self }
    }

    /// Sets the shape of the chunks. It is cut down to the dataset's maximum shape. The default is about 1 MiB of
    /// whole rows, or of equal parts of very wide ones.
    pub fn chunks(self, shape: &[u64]) -> Self {
        Self { chunks: Some(shape.to_vec()), ..self }
    }

    /// Lets other programs extend the dataset up to this shape; `None` is without limit.
    pub fn max_shape(self, shape: &[Option<u64>]) -> Self {
        Self { max_shape: Some(shape.to_vec()), ..self }
    }

    /// Stores the elements as this type, under the [rules of conversion](crate::Element).
    pub fn stored_as(self, kind: ElementType) -> Self {
        Self { stored_as: Some(kind), datatype: None, ..self }
    }

    /// As [`WriteOptions::stored_as`], for a numeric type that memory does not hold, such as
    /// [`Datatype::float16`], a big-endian number or an enum.
    pub fn datatype(self, datatype: &Datatype) -> Self {
        let nearest = stored_number(datatype).map_or(ElementType::Float64, |number| number.kind);
        Self { stored_as: Some(nearest), datatype: Some(datatype.clone()), ..self }
    }

    /// Sets what elements read as that are never written: the tiles that are left out, and the rows by which another
    /// program enlarges the dataset. The default is zero. It does not apply to a sparse group, and packing then keeps
    /// the type and the chunks of zeros.
    pub fn fill_value(self, value: impl Into<Value>) -> Self {
        Self { fill_value: Some(value.into()), ..self }
    }

    /// Has [`write_matrix`](crate::Writer::write_matrix) store the matrix's own
    /// [element type](Matrix::element_type) in place of doubles, and keeps [packing](WriteOptions::pack) from
    /// choosing a narrower one. Float16 and bfloat16 stay so, unless they are written sparse. A type that is
    /// [named](WriteOptions::stored_as) comes first.
    pub fn keep_type(self) -> Self {
        Self { keeps_type: true, ..self }
    }

    /// Has [`write_matrix`](crate::Writer::write_matrix) store the names of the matrix's rows and columns, where it has
    /// any. A dataset `X` gets them as the dimension scales `X_row_names` and `X_col_names`, and a sparse group as its
    /// members `row_names` and `col_names`.
    pub fn keep_names(self) -> Self {
        Self { keeps_names: true, ..self }
    }

    /// Has `write_matrix` give a dense dataset the matrix's [`array_shape`](Matrix::array_shape).
    pub(crate) fn keep_rank(self) -> Self {
        Self { keeps_rank: true, ..self }
    }

    /// The type in which numbers of `kind` are stored.
    pub(crate) fn datatype_for(&self, kind: ElementType) -> Datatype {
        self.datatype.clone().unwrap_or_else(|| Datatype::of(self.stored_as.unwrap_or(kind)))
    }

    /// The shape in which a matrix is written dense.
    pub(super) fn shape_for(&self, matrix: &Matrix) -> Vec<u64> {
        if self.keeps_rank { matrix.array_shape() } else { vec![matrix.rows(), matrix.cols()] }
    }

    /// Stores a matrix as a group of CSR or CSC arrays, as AnnData does. The options for filters and the type apply
    /// to those arrays, and the shape of chunks does not. A CSR group can always be [extended](crate::Writer::extend);
    /// a maximum shape gives it the chunks and the pointers that suit that many rows.
    pub fn sparse(self) -> Self {
        Self { sparse: true, ..self }
    }

    /// Makes the dataset small in ways that lose nothing and need no plug-in: the narrowest type that holds every
    /// value exactly, no chunks of only zeros, and deflate, with shuffle where a sample shows that it helps.
    ///
    /// Other programs see the narrower type, and their arithmetic may overflow in it. netCDF4 masks 65535 in
    /// `uint16`, and R's rhdf5 reads `uint8` as raw bytes. Rows that are streamed and tiles cannot be looked at
    /// beforehand, so they keep their type, and are shuffled only if that is asked for.
    pub fn pack(self) -> Self {
        Self { pack: true, ..self }
    }

    /// Uses at most this many threads, the calling one included. The default, 0, is as many as the rayon pool has.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Lets the dataset take its name from whatever has it, so that a job can be run again.
    pub fn replace(self) -> Self {
        Self { replace: true, ..self }
    }

    /// The options for other datasets that go with this one, and keep their own types.
    pub(super) fn filters_only(&self) -> Self {
        let Self { shuffle, fletcher32, threads, .. } = *self;
        let compression = self.compression.or(self.pack.then_some(Compression::Gzip(PACKING_LEVEL)));
        Self { shuffle, compression, fletcher32, threads, ..Self::default() }
    }

    /// The options for a dataset or a CSR group with such rows, to which later writers can add any number.
    pub(crate) fn for_growing(self, row_shape: &[u64]) -> Self {
        let unlimited = || [None].into_iter().chain(row_shape.iter().copied().map(Some)).collect();
        let will_grow = self.max_shape.is_none() && (self.sparse || self.chunks.is_none());
        Self { max_shape: Some(self.max_shape.clone().unwrap_or_else(unlimited)), will_grow, ..self }
    }

    /// The options for the arrays of a sparse group.
    pub(super) fn for_parts(&self) -> Self {
        Self { sparse: false, chunks: None, max_shape: None, fill_value: None, ..self.clone() }
    }

    /// The options for a table, whose columns have their own types.
    pub(super) fn for_table(&self) -> Self {
        Self { sparse: false, stored_as: None, datatype: None, fill_value: None, ..self.clone() }
    }

    pub(super) fn indexed_by(self, kind: ElementType) -> Self {
        Self { index_type: Some(kind), ..self }
    }

    pub(super) fn unfiltered(&self) -> Self {
        Self { shuffle: false, compression: None, fletcher32: false, ..self.clone() }
    }

    pub(crate) fn needs_plug_in(&self) -> bool {
        matches!(self.compression, Some(Compression::Lz4 | Compression::Zstd(_)))
    }

    /// Whether anything is set that other programs would see, besides chunks and filters.
    pub(crate) fn changes_content(&self) -> bool {
        self.max_shape.is_some() || self.stored_as.is_some() || self.fill_value.is_some() || self.sparse || self.pack
    }

    pub(super) fn encoding(&self) -> Encoding {
        Encoding { threads: self.threads, skips_zeros: self.pack && self.fill_value.is_none() }
    }

    pub(crate) fn filters(&self, element_size: usize) -> Result<Vec<Filter>> {
        let compression = match self.compression {
            None => self.pack.then(|| Filter::deflate(PACKING_LEVEL)),
            Some(Compression::Lz4 | Compression::Zstd(_)) if self.pack => {
                bail!(InvalidArgument, "packing uses deflate, since other compression needs a plug-in")
            }
            Some(Compression::Lz4) => Some(Filter::lz4()),
            Some(Compression::Zstd(level)) => {
                ensure!(
                    (1..=22).contains(&level),
                    InvalidArgument,
                    "the zstd level is {level}, and must be from 1 to 22"
                );
                Some(Filter::zstd(level))
            }
            Some(Compression::Gzip(level)) => {
                ensure!(level <= 9, InvalidArgument, "the gzip level is {level}, and must be from 0 to 9");
                Some(Filter::deflate(level))
            }
        };
        let shuffle = self.shuffle.then(|| Filter::shuffle(element_size as u32));
        Ok([shuffle, compression, self.fletcher32.then(Filter::fletcher32)].into_iter().flatten().collect())
    }
}

//! All that this project's own JNI layer, command and tests use beyond the API. It may change in any release.

use std::io::{Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use crate::element::RoundingWatch;
use crate::element::{Element, ElementType, FloatLayout};
use crate::engine::{DatasetWriter, InputArray, Order, RowCursor, RowSource, SparseSink};
use crate::error::{Error, ErrorKind, Result};
pub use crate::filter::{decode_one, encode_through};
use crate::format::Sizes;
pub use crate::format::change::record_checksum;
use crate::format::datatype::Datatype;
use crate::format::global_heap::HeapStream;
use crate::format::reference::{Maker, Reference};
use crate::format::selection::Spacing;
use crate::h5::H5RootObject;
pub use crate::jobs::Caller;
pub use crate::jobs::export::table_to_export;
use crate::jobs::{ExportOptions, ImportOptions};
pub use crate::matrix::BatchCursor;
use crate::matrix::conventions::anndata::layout::{self, Encoding};
use crate::matrix::conventions::netcdf;
pub use crate::matrix::conventions::suspicion::suspicion_from_all_values;
pub use crate::matrix::sparse::Errand;
pub use crate::matrix::table::time_text::{date_text, duration_text};
use crate::matrix::{ColumnValues, Matrix, Table, TableBlocks};
use crate::object::{Dataset, File, Object, OpenOptions, Value};
pub use crate::object::{absolute, detach_values, rebased};
use crate::pipeline::ReadOptions;
pub use crate::pipeline::parallel::share_out;
use crate::storage::Observed;
pub use crate::storage::capacity::check_disk;
pub use crate::storage::memory::zeroed;
pub use crate::storage::{Replacement, is_same_file, path_from_bytes};
use crate::writer::{AttributeValue, MatlabWriter, NetCdfWriter, TableWriter, WriteOptions, Writer};
pub use crate::writer::{ElementDraft, SequentialTarget};

// For the JNI layer and the command.

/// Options under which messages name options as this caller writes them.
pub fn import_options_for(caller: Caller) -> ImportOptions {
    ImportOptions::for_caller(caller)
}

// For the JNI layer.

/// Names an object and its file in an error.
pub fn blame(object: &Object, error: Error) -> Error {
    object.blame(error)
}

/// The values of a column, from numbers or booleans of `kind` in this machine's byte order.
pub fn column_of_bytes(kind: ElementType, bytes: &[u8]) -> Result<ColumnValues> {
    ColumnValues::from_bytes(kind, bytes)
}

/// The type and the bytes of a column's values, if they are plain numbers or booleans.
pub fn bytes_of_column(values: &ColumnValues) -> Option<(ElementType, &[u8])> {
    values.numbers()
}

/// Runs the later reads of a pass with these options.
pub fn set_block_options(blocks: &mut TableBlocks, options: ReadOptions) {
    blocks.set_options(options);
}

/// As [`File::from_reader_with`], with the temporary file in `folder`.
pub fn open_spooled(name: &str, reader: impl Read, folder: &Path, options: &OpenOptions) -> Result<File> {
    File::spooled(name, reader, folder, options)
}

/// As [`Writer::to_stream`], with the temporary file in `folder`.
pub fn create_spooled(name: &str, stream: Box<dyn Write + Send>, folder: &Path) -> Result<Writer> {
    Writer::spooled(name, stream, folder)
}

/// Checks the shape of a part of the AnnData at `root`, and has `write` store its numbers at the path that it is given.
pub fn add_to_anndata(
    writer: &mut Writer,
    root: &str,
    name: &str,
    shape: &[u64],
    write: impl FnOnce(&mut Writer, &str) -> Result<()>,
) -> Result<()> {
    writer.anndata(root)?.add_numbers(name, shape, write)
}

/// Marks the numbers at `path` as a part of an AnnData. Their shape is not checked, since a joined file cannot be read back.
pub fn mark_for_anndata(writer: &mut Writer, path: &str, shape: &[u64]) -> Result<()> {
    writer.mark_numbers(path, shape)
}

/// As [`Writer::commit`], except that the writer goes on if readers keep the file open.
pub fn commit(writer: &mut Writer, sync: bool) -> Result<()> {
    writer.finish(sync)
}

/// Whether a commit, or a checkpoint that failed, has ended the writer.
pub fn has_ended(writer: &Writer) -> bool {
    writer.has_ended()
}

/// As [`read_sparse`](crate::engine::read_sparse), with an errand for the threads of the read.
pub fn read_sparse<T: Element>(
    matrix: &Matrix,
    order: Order,
    most_entries: u64,
    errand: &Errand<'_, T>,
    sink: &mut dyn SparseSink<T>,
) -> Result<bool> {
    matrix.read_to_sink(order, most_entries, errand, sink)
}

/// As [`read_sparse`], for some rows of a pass.
pub fn read_sparse_rows<T: Element>(
    cursor: &mut RowCursor,
    rows: Range<u64>,
    most_entries: u64,
    errand: &Errand<'_, T>,
    sink: &mut dyn SparseSink<T>,
) -> Result<bool> {
    cursor.read_to_sink(rows, most_entries, errand, sink)
}

/// As [`Object::follow`], from the parts of a reference that was read from `origin`.
pub fn follow_address(origin: &Object, file: Option<&str>, address: u64) -> Result<Object> {
    origin.file().follow_address(file, address)
}

/// An attribute of numbers, given in row order and this machine's byte order.
pub fn attribute_of_bytes(kind: ElementType, shape: &[u64], bytes: Vec<u8>) -> AttributeValue {
    AttributeValue::from_bytes(kind, shape, bytes)
}

/// An attribute of strings, given in row order.
pub fn attribute_of_strings(shape: &[u64], strings: Vec<String>) -> AttributeValue {
    AttributeValue::from_strings(shape, strings)
}

/// A type as bytes, from which [`decode_datatype`] makes it again.
pub fn encode_datatype(datatype: &Datatype) -> Vec<u8> {
    datatype.encode(Sizes::USUAL)
}

/// The inverse of [`encode_datatype`].
pub fn decode_datatype(bytes: &[u8]) -> Result<Datatype> {
    Datatype::decode(bytes)
}

/// The number of the writer that made a reference, or 0 for one that was read.
pub fn maker_of(reference: &Reference) -> u64 {
    reference.maker.0
}

/// A reference to a whole object, from its address and [`maker_of`].
pub fn reference_to(address: u64, maker: u64) -> Reference {
    Reference::new(address, Maker(maker))
}

/// The value of an enum, as it was read.
pub fn enum_value(value: i128, name: Option<String>) -> Value {
    Value::Enum { value, name }
}

/// The spacing of a regular region.
pub fn spacing(start: u64, stride: u64, count: u64, length: u64) -> Spacing {
    Spacing { start, stride, count, length }
}

/// As [`MatlabWriter::write`], from any origin.
pub fn write_matlab_array(
    file: &mut MatlabWriter<'_>,
    name: &str,
    array: &InputArray<'_>,
    options: &WriteOptions,
) -> Result<()> {
    file.write_array(name, array, options)
}

/// As [`MatlabWriter::write_complex`], from any origins.
pub fn write_matlab_complex(
    file: &mut MatlabWriter<'_>,
    name: &str,
    parts: [&InputArray<'_>; 2],
    options: &WriteOptions,
) -> Result<()> {
    file.write_parts(name, parts, options)
}

/// As [`write_rows`](crate::engine::write_rows), for a sparse matrix of MATLAB's.
pub fn write_matlab_rows<T: Element>(
    file: &mut MatlabWriter<'_>,
    name: &str,
    shape: [u64; 2],
    order: Order,
    options: &WriteOptions,
    source: &mut RowSource<'_, T>,
) -> Result<()> {
    file.write_rows(name, shape, order, options, source)
}

/// The shape of a netCDF variable whose first dimension is the rows of a matrix, and whose others lie along those.
pub fn variable_shape(
    file: &mut NetCdfWriter<'_>,
    path: &str,
    dimensions: &[&str],
    matrix: [u64; 2],
) -> Result<Vec<u64>> {
    file.shape_of_matrix(path, dimensions, matrix)
}

/// As [`NetCdfWriter::write`], from any origin.
pub fn write_variable(
    file: &mut NetCdfWriter<'_>,
    path: &str,
    dimensions: &[&str],
    array: &InputArray<'_>,
    options: &WriteOptions,
) -> Result<()> {
    file.write_array(path, dimensions, array, options)
}

/// As [`NetCdfWriter::tiles`] if there is a shape, and otherwise as [`NetCdfWriter::stream`].
pub fn start_variable(
    file: &mut NetCdfWriter<'_>,
    path: &str,
    dimensions: &[&str],
    kind: ElementType,
    shape: Option<&[u64]>,
    options: &WriteOptions,
) -> Result<DatasetWriter> {
    let started = match shape {
        Some(shape) => file.start_tiles(path, dimensions, kind, shape, options),
        None => file.start_rows(path, dimensions, kind, options),
    };
    started.map(DatasetWriter)
}

/// As [`H5Screate`](crate::h5::H5Screate), for any target.
pub fn h5_create(name: &str, target: SequentialTarget, rows: u64, cols: u64) -> H5RootObject {
    H5RootObject::for_target(name, target, rows, cols)
}

/// As [`H5Dwrite`](crate::h5::H5Dwrite), for an array of any shape.
pub fn h5_write(root: &mut H5RootObject, values: &InputArray<'_>) -> Result<()> {
    root.write_values(values)
}

/// Whether a byte or a short did not fit its type only because that has the other signedness.
pub fn is_misfit_of_sign(error: &Error) -> bool {
    error.is_misfit_of_sign()
}

// For the adapters, which share one file among machines.

/// For each of these rows, the byte offset in the file at which a read of it starts, if it has one.
pub fn row_offsets(matrix: &Matrix, rows: &[u64]) -> Result<Vec<Option<u64>>> {
    matrix.row_offsets(rows)
}

/// The same for the first column of a table.
pub fn table_row_offsets(table: &Table, rows: &[u64]) -> Result<Vec<Option<u64>>> {
    table.row_offsets(rows)
}

/// As [`Matrix::rows_per_chunk`], for the column with the tallest chunks.
pub fn table_rows_per_chunk(table: &Table) -> Result<u64> {
    table.rows_per_chunk()
}

/// The places of the columns that are stored as float16, and read as wider floats.
pub fn float16_columns(table: &Table) -> Result<Vec<u64>> {
    table.float16_columns()
}

/// Whether all cells are stored as float16.
pub fn is_float16(matrix: &Matrix) -> bool {
    matrix.narrow_float().is_some_and(|narrow| narrow == Datatype::narrow_float(FloatLayout::HALF))
}

/// The columns at these places, which tells apart those of one name.
pub fn columns_at(table: &Table, places: &[u64]) -> Result<Table> {
    table.columns_at(places)
}

/// The path of the file's main matrix, or else of its only table or matrix.
pub fn main_path(file: &File) -> Result<String> {
    file.main_path()
}

/// Starts a joined file: what `head` gets, then a gap of `gap` bytes for the parts, then what `tail` gets.
pub fn create_joined<W: Write + Send + 'static>(
    name: &str,
    head: W,
    gap: u64,
    tail: W,
    spool: &Path,
) -> Result<Writer> {
    Writer::around(name, head, gap, tail, spool)
}

/// Gives a dataset of tiles the chunks of a like one, whose file lies `offset` bytes into the gap of the joined file.
pub fn adopt(tiles: &DatasetWriter, part: &Dataset, offset: u64) -> Result<()> {
    tiles.0.dataset()?.adopt(part, offset)
}

/// As [`adopt`], for a compound table and a part that has its rows from `first_row` on.
pub fn adopt_rows(table: &TableWriter, part: &Dataset, offset: u64, first_row: u64) -> Result<()> {
    table.records()?.adopt_rows(part, offset, first_row)
}

/// Enough bytes of a joined file for strings of these lengths. Those for several lists may be added up.
pub fn string_room(lengths: &[u64]) -> u64 {
    HeapStream::room_for(lengths)
}

/// Sends the text of a part's strings to `stream`, as the `length` bytes at `offset` in the gap of the joined file.
pub fn divert_strings(table: &TableWriter, stream: Box<dyn Write + Send>, offset: u64, length: u64) -> Result<()> {
    table.records().map(|records| records.divert_strings(stream, offset, length))
}

/// Whether a walk ends with this error, because the file's source has failed.
pub fn is_cut_off_by(file: &File, error: &crate::Error) -> bool {
    file.is_cut_off_by(error)
}

/// The paths of [`File::matrices`], unless the file's source fails.
pub fn matrix_paths(file: &File) -> Result<Vec<String>> {
    Ok(file.unless_cut_off(file.matrices())?.into_iter().map(|(path, _)| path).collect())
}

// For the command.

/// Whether the arguments of a call are at fault, and not a file.
pub fn is_wrong_usage(error: &Error) -> bool {
    error.is_wrong_usage()
}

/// Whether the group that would hold `path` exists.
pub fn has_parent(writer: &mut Writer, path: &str) -> Result<bool> {
    writer.has_parent(path)
}

/// The table that an object is, unless it holds complex numbers.
pub fn as_table(object: &Object) -> Result<Option<Table>> {
    Table::recognise(object)
}

/// The netCDF variable of this name if the object is only a dimension, and otherwise the object.
pub fn variable_or_object(object: Object) -> Result<Object> {
    let Ok(dataset) = object.clone().into_dataset() else { return Ok(object) };
    match netcdf::stored_variable(&dataset) {
        Ok(variable) => Ok(Object::clone(&variable)),
        Err(error) if error.kind() == ErrorKind::WrongType => Ok(object),
        Err(error) => Err(error),
    }
}

/// Where the file is, if it was opened by its path.
pub fn local_path(file: &File) -> Option<&Path> {
    file.local_path()
}

/// The files that external links, virtual datasets and external storage have led to so far.
pub fn files_followed(file: &File) -> Vec<PathBuf> {
    file.files_followed()
}

/// As [`Matrix::export`], to an empty file. Matrix Market then takes one pass.
pub fn export_to_file(matrix: &Matrix, mut file: &std::fs::File, options: &ExportOptions) -> Result<()> {
    let same = file;
    matrix.export_to(&mut file, Some(same), options)
}

/// A range of a table's columns.
pub fn slice_columns(table: &Table, columns: impl std::ops::RangeBounds<u64>) -> Result<Table> {
    table.slice_columns(columns)
}

/// Logs a warning if the matrix is taken from a table that has other columns too.
pub fn warn_of_left_out_columns(matrix: &Matrix) {
    matrix.warn_of_left_out_columns();
}

/// Options under which a dense matrix has all the axes of its dataset, if it is whole rows of one.
pub fn keep_rank(options: WriteOptions) -> WriteOptions {
    options.keep_rank()
}

/// Whether [`keep_rank`] is meant for the matrix.
pub fn has_own_rank(matrix: &Matrix) -> Result<bool> {
    matrix.has_own_rank()
}

/// The members of a sparse group.
pub const SPARSE_ARRAYS: [&str; 3] = layout::SPARSE_ARRAYS;

/// Whether an attribute of a dataset, or of a sparse group, only says how its matrix is stored.
pub fn tells_storage(attribute: &str, is_sparse: bool) -> bool {
    Encoding::needs_attribute(Some(if is_sparse { Encoding::Csr } else { Encoding::Array }), attribute)
}

/// The length of the user block, which comes before the superblock.
pub fn user_block_length(file: &File) -> u64 {
    file.container().superblock.base
}

/// The same matrix, whose reads as doubles tell the watch if they round an integer.
pub fn watch_rounding(matrix: &Matrix) -> (Matrix, RoundingWatch) {
    matrix.watching_rounding()
}

/// Logs one warning about `matrix` if the watch has seen an integer rounded.
pub fn warn_of_rounding(matrix: &Matrix, watch: &RoundingWatch) {
    matrix.warn_of_rounding(watch);
}

// For the fuzzer.

/// As [`Writer::append`], without syncs. `observe` gets the length of each write, in its middle and at its end, and
/// `usize::MAX` when the file's length is set.
pub fn append_observed(path: &Path, observe: impl FnMut(usize) + Send + 'static) -> Result<Writer> {
    Writer::append_on(Arc::new(Observed(observe.into())), path)
}

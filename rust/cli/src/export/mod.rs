//! `export`: streams a matrix into another format, all or nothing.

mod csv;
mod format;
mod guard;
mod hdf5;
mod matrix_market;
mod npy;
mod number;
mod part;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use h5matrix::internal::{self, Replacement, check_disk};
use h5matrix::ndarray::Array2;
use h5matrix::{Convention, Element, ElementType, Error, Matrix, ObjectKind};

use self::format::{Container, Flat, Format, Type};
use self::guard::Guard;
use self::number::Number;
use self::part::Part;
use crate::input::Input;
use crate::{terminal, url};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// The matrix within the file
    path: String,
    /// The file to write or replace: .npy, .csv, .mtx (Matrix Market), .h5 with the matrix at /data, .h5ad with it as X,
    /// or .mat (MATLAB 7.3) or .nc (netCDF-4) with the variable `data`
    out: PathBuf,
    /// Take the dataset as it is stored, without the conventions of the program that wrote it
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    part: Part,
    /// The element type; `stored` also keeps the rank of a plain dataset [default: stored for .h5ad, .mat and .nc,
    /// otherwise float64]
    #[arg(long = "type", value_name = "TYPE", value_parser = Type::parser())]
    element_type: Option<Type>,
    #[command(flatten)]
    storage: hdf5::Storage,
}

fn usage_error(message: &str) -> ! {
    clap::Error::raw(ErrorKind::ValueValidation, format!("{message}\n")).exit()
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { input, path, out, raw, part, element_type, storage } = arguments;
    url::refuse_as_output(out);
    let format =
        Format::of(out).unwrap_or_else(|| usage_error("OUT must end in .npy, .csv, .mtx, .h5, .h5ad, .mat or .nc"));
    if let Some(objection) = storage.objection(format) {
        usage_error(objection);
    }
    let element_type = element_type.or(format.keeps_types().then_some(Type::Stored));
    let file = input.open()?;
    let whole = if *raw { file.raw_matrix(path) } else { file.matrix(path) }?;
    let bar = terminal::progress_bar();
    let (matrix, rounding) = internal::watch_rounding(&part.of(&whole)?.with_options(terminal::shown_by(&bar)));
    let guard =
        Guard { input: &file, path, whole: &whole, matrix: &matrix, element_type, rounding: &rounding, out, format };
    guard.check()?;
    let fewest_bytes = fewest_bytes(&matrix, format, element_type, storage);
    check_disk(out, fewest_bytes).map_err(|error| error.in_file(out.display()))?;
    let keeps_rank = element_type == Some(Type::Stored) && matrix.convention() == Convention::Plain;
    match format {
        Format::Flat(flat) => {
            let kind = match element_type {
                None => ElementType::Float64,
                Some(Type::Stored) => internal::type_to_keep(&matrix)?,
                Some(Type::Named(kind)) => kind,
            };
            let shape = if keeps_rank { internal::array_shape(&matrix) } else { vec![matrix.rows(), matrix.cols()] };
            replace(out, &guard, |sink| flat_writer(kind)(&matrix, flat, &shape, sink))
        }
        Format::Hdf5(container) => {
            let options = match element_type {
                None => storage.options(),
                Some(Type::Stored) => storage.options().keep_type(),
                Some(Type::Named(kind)) => storage.options().stored_as(kind),
            };
            // AnnData's X always has two axes.
            let keeps_rank = keeps_rank && container != Container::AnnData;
            let options = if keeps_rank { internal::keep_rank(options) } else { options };
            hdf5::write(&matrix, out, container, &options, &guard)
        }
    }?;
    bar.finish_and_clear();
    internal::warn_of_rounding(&matrix, &rounding);
    hdf5::report(out, storage)
}

/// A size that the output cannot stay below.
fn fewest_bytes(matrix: &Matrix, format: Format, element_type: Option<Type>, storage: &hdf5::Storage) -> u64 {
    let size = match element_type {
        None => size_of::<f64>(),
        // A float32 may be stored in 16 bits, and then stays so.
        Some(Type::Stored) if matrix.element_type() == ElementType::Float32 => 2,
        Some(Type::Stored) => matrix.element_type().size(),
        Some(Type::Named(kind)) => kind.size(),
    };
    let bytes_in_cell = match format {
        Format::Hdf5(Container::AnnData | Container::Matlab) if matrix.is_sparse() => 0,
        // The group may be an AnnData without X.
        Format::Hdf5(Container::AnnData) if matrix.object().kind() == ObjectKind::Group => 0,
        Format::Hdf5(_) if *storage == hdf5::Storage::default() => size as u64,
        Format::Flat(Flat::Npy) => size as u64,
        Format::Flat(Flat::Csv) => 2,
        Format::Hdf5(_) | Format::Flat(Flat::MatrixMarket) => 0,
    };
    matrix.rows().saturating_mul(matrix.cols()).saturating_mul(bytes_in_cell)
}

type FlatWriter = fn(&Matrix, Flat, &[u64], &mut BufWriter<&File>) -> h5matrix::Result<()>;

fn flat_writer(kind: ElementType) -> FlatWriter {
    match kind {
        ElementType::Bool => write_flat::<bool>,
        ElementType::Int8 => write_flat::<i8>,
        ElementType::Int16 => write_flat::<i16>,
        ElementType::Int32 => write_flat::<i32>,
        ElementType::Int64 => write_flat::<i64>,
        ElementType::UInt8 => write_flat::<u8>,
        ElementType::UInt16 => write_flat::<u16>,
        ElementType::UInt32 => write_flat::<u32>,
        ElementType::UInt64 => write_flat::<u64>,
        ElementType::Float32 => write_flat::<f32>,
        _ => write_flat::<f64>,
    }
}

/// Only `.npy` can have a `shape` of another rank.
fn write_flat<T: Number>(
    matrix: &Matrix,
    format: Flat,
    shape: &[u64],
    sink: &mut BufWriter<&File>,
) -> h5matrix::Result<()> {
    match format {
        Flat::Npy => npy::write::<T>(matrix, shape, sink),
        Flat::Csv => csv::write::<T>(matrix, sink),
        Flat::MatrixMarket => matrix_market::write::<T>(matrix, sink),
    }
}

/// Replaces the file at `path` with what `write` gives, if that succeeds and the guard allows it.
fn replace(
    path: &Path,
    guard: &Guard<'_>,
    write: impl FnOnce(&mut BufWriter<&File>) -> h5matrix::Result<()>,
) -> h5matrix::Result<()> {
    let replace = || {
        let (replacement, file) = Replacement::begin(path)?;
        let mut sink = BufWriter::with_capacity(1 << 20, &file);
        write(&mut sink)?;
        sink.flush()?;
        guard.check()?;
        replacement.finish(&file, true)
    };
    replace().map_err(|error: Error| error.in_file(path.display()))
}

/// Longer rows are read in parts.
const WIDEST_BLOCK: u64 = 1 << 22;

/// Passes the cells to `take` in blocks, in row order, and tells it whether a block reaches the end of its rows.
fn for_blocks<T: Element>(
    matrix: &Matrix,
    mut take: impl FnMut(&Array2<T>, bool) -> h5matrix::Result<()>,
) -> h5matrix::Result<()> {
    let cols = matrix.cols();
    if cols <= WIDEST_BLOCK {
        // Rows without columns hold nothing, however many a file claims.
        return matrix
            .row_blocks()
            .take(if cols > 0 { usize::MAX } else { 0 })
            .try_for_each(|block| take(&block?.values, true));
    }
    for row in 0..matrix.rows() {
        for start in (0..cols).step_by(WIDEST_BLOCK as usize) {
            let end = cols.min(start + WIDEST_BLOCK);
            take(&matrix.slice(row..row + 1, start..end)?.read()?, end == cols)?;
        }
    }
    Ok(())
}

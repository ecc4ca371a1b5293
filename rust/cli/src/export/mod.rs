//! `export`: streams a matrix into another format, all or nothing.

mod csv;
mod guard;
mod hdf5;
mod matrix_market;
mod npy;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use h5matrix::internal::{self, Replacement, check_disk};
use h5matrix::ndarray::Array2;
use h5matrix::{Error, Matrix};

use self::guard::Guard;
use crate::input::Input;
use crate::terminal;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// The matrix within the file
    path: String,
    /// The file to write or replace: .npy, .csv, .mtx (Matrix Market), or .h5 with the matrix at /data
    out: PathBuf,
    /// Take the dataset as it is stored, without the conventions of the program that wrote it
    #[arg(long)]
    raw: bool,
    /// Swap rows and columns
    #[arg(long)]
    transpose: bool,
    #[command(flatten)]
    storage: hdf5::Storage,
}

#[derive(PartialEq)]
enum Format {
    Npy,
    Csv,
    MatrixMarket,
    Hdf5,
}

fn usage_error(message: &str) -> ! {
    clap::Error::raw(ErrorKind::ValueValidation, format!("{message}\n")).exit()
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { input, path, out, raw, transpose, storage } = arguments;
    let format = match out.extension().and_then(|extension| extension.to_str()).map(str::to_ascii_lowercase).as_deref()
    {
        Some("npy") => Format::Npy,
        Some("csv") => Format::Csv,
        Some("mtx") => Format::MatrixMarket,
        Some("h5" | "hdf5") => Format::Hdf5,
        _ => usage_error("OUT must end in .npy, .csv, .mtx or .h5"),
    };
    if format != Format::Hdf5 && *storage != hdf5::Storage::default() {
        usage_error("the options for .h5 output need an OUT that ends in .h5");
    }
    let file = input.open()?;
    let mut matrix = if *raw { file.raw_matrix(path) } else { file.matrix(path) }?;
    if *transpose {
        matrix = matrix.transposed();
    }
    let bar = terminal::progress_bar();
    let (matrix, rounding) = internal::watch_rounding(&matrix.with_options(terminal::shown_by(&bar)));
    let guard =
        Guard { input: &file, path, matrix: &matrix, rounding: &rounding, out, writes_hdf5: format == Format::Hdf5 };
    guard.check()?;
    let bytes_in_cell = match format {
        Format::Npy => 8,
        Format::Hdf5 if *storage == hdf5::Storage::default() => 8,
        Format::Csv => 2,
        _ => 0,
    };
    let fewest_bytes = matrix.rows().saturating_mul(matrix.cols()).saturating_mul(bytes_in_cell);
    check_disk(out, fewest_bytes).map_err(|error| error.in_file(out.display()))?;
    match format {
        Format::Npy => replace(out, &guard, |sink| npy::write(&matrix, sink)),
        Format::Csv => replace(out, &guard, |sink| csv::write(&matrix, sink)),
        Format::MatrixMarket => replace(out, &guard, |sink| matrix_market::write(&matrix, sink)),
        Format::Hdf5 => hdf5::write(&matrix, out, storage, &guard),
    }?;
    bar.finish_and_clear();
    internal::warn_of_rounding(&matrix, &rounding);
    hdf5::report(out, storage)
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
fn for_blocks(
    matrix: &Matrix,
    mut take: impl FnMut(&Array2<f64>, bool) -> h5matrix::Result<()>,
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

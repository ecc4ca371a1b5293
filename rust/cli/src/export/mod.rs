//! `export`: streams a matrix or a table into another format. A file is replaced all or nothing.

mod format;
mod guard;
mod hdf5;
mod part;

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use h5matrix::internal::{self, Replacement, check_disk};
use h5matrix::{ElementType, Error, ExportFormat, ExportOptions, File, Matrix, ObjectKind, Table, Writer};
use indicatif::ProgressBar;

use self::format::{Container, Format, Type, is_gzip};
use self::guard::Guard;
use self::part::Part;
use crate::input::{Input, Naming};
use crate::terminal::{self, usage_error};
use crate::url;

/// What errors call the OUT `-`.
const STANDARD_OUTPUT: &str = "standard output";
/// The level for an OUT that ends in `.gz`, which is also gzip's own default.
const GZIP_LEVEL: u32 = 6;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  h5matrix export in.h5 /data data.npy --type stored       # in its own type and rank
  h5matrix export cells.h5ad '*' counts.csv.gz --names     # the main matrix, with names
  h5matrix export cells.h5ad /obs obs.tsv --names          # a table with all its columns
  h5matrix export in.h5 /data - --rows 0:3 --cols 1:       # a part, on standard output
  h5matrix export cells.h5ad /X some.h5ad --rows 0:10      # a subset with all its parts")]
pub struct Arguments {
    #[command(flatten)]
    naming: Naming,
    #[command(flatten)]
    input: Input,
    /// The matrix or table within the file; '*' is its main or only one
    path: String,
    /// The file to write or replace: .csv, .tsv, .npy or .mtx (Matrix Market), each also with .gz; .h5 with the matrix at
    /// /data; .h5ad with it as X; or .mat (MATLAB 7.3) or .nc (netCDF-4) with the variable `data`. - is standard output
    out: PathBuf,
    /// The format, in place of the one that OUT's ending names [default for standard output: csv]
    #[arg(long, value_parser = Format::parser())]
    format: Option<Format>,
    /// Write the names of rows and columns: in CSV and TSV as a header and a first column, in .h5 beside the matrix
    #[arg(long)]
    names: bool,
    /// Take the dataset as it is stored, without the conventions of the program that wrote it
    #[arg(long, conflicts_with = "convention")]
    raw: bool,
    #[command(flatten)]
    part: Part,
    /// The element type; `stored` also keeps the rank of a plain dataset [default: stored for .h5ad, .mat, .nc and tables
    /// with text, otherwise float64]
    #[arg(long = "type", value_name = "TYPE", value_parser = Type::parser())]
    element_type: Option<Type>,
    #[command(flatten)]
    layout: hdf5::Layout,
}

impl Arguments {
    /// `None` for standard output.
    fn out(&self) -> Option<&Path> {
        Some(&*self.out).filter(|out| out.as_os_str() != "-")
    }

    /// Ends the command if the other options do not suit the format.
    fn checked_format(&self) -> Format {
        let named = self.out().map_or(Some(Format::Flat(ExportFormat::Csv)), Format::of);
        let format = self.format.or(named).unwrap_or_else(|| {
            usage_error("OUT must end in .csv, .tsv, .npy, .mtx, .h5, .h5ad, .mat or .nc, or --format must name one")
        });
        let holds_names =
            format.is_delimited() || matches!(format, Format::Hdf5(Container::Plain | Container::AnnData));
        let objection = match format {
            Format::Hdf5(_) if is_gzip(&self.out) => {
                Some("an HDF5 file is compressed within; use --gzip in place of .gz")
            }
            _ if self.names && !holds_names => Some("--names applies only to .csv, .tsv, .h5 and .h5ad"),
            _ => self.layout.objection(format, self.out().is_none_or(is_gzip)),
        };
        objection.map_or(format, |objection| usage_error(objection))
    }

    fn flat_options(&self, format: ExportFormat) -> ExportOptions {
        let level = self.layout.storage.gzip.or(is_gzip(&self.out).then_some(GZIP_LEVEL));
        let options = level.into_iter().fold(ExportOptions::default().format(format), ExportOptions::gzip);
        let options = if self.names { options.names() } else { options };
        match self.element_type {
            None => options,
            Some(Type::Stored) => options.keep_type(),
            Some(Type::Named(kind)) => options.stored_as(kind),
        }
    }
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { input, path, out, raw, part, .. } = arguments;
    url::refuse_as_output(out);
    let format = arguments.checked_format();
    let file = input.open_as(&arguments.naming)?;
    let whole = if *raw { file.raw_matrix(path) } else { file.matrix(path) };
    // A bar would be drawn into the output.
    let shares_terminal = arguments.out().is_none() && io::stdout().is_terminal();
    let bar = if shares_terminal { ProgressBar::hidden() } else { terminal::progress_bar() };
    if let Format::Flat(flat) = format
        && format.is_delimited()
        && !(*raw || part.transpose)
        && let options = arguments.flat_options(flat)
        && let Some(table) = internal::table_to_export(&file, path, whole.as_ref(), &options)?
    {
        let table = part.of_table(&table)?.with_options(terminal::shown_by(&bar));
        return Ok(export_table(&file, &table, arguments.out(), &options)?);
    }
    export_matrix(arguments, format, &file, &whole?, &bar)
}

fn export_table(file: &File, table: &Table, out: Option<&Path>, options: &ExportOptions) -> h5matrix::Result<()> {
    let Some(out) = out else {
        return table.export(io::stdout().lock(), options).map_err(|error| error.in_file(STANDARD_OUTPUT));
    };
    guard::check_table(file, out)?;
    replace(out, |sink| table.export(sink, options).and_then(|()| guard::check_table(file, out)))
}

fn export_matrix(
    arguments: &Arguments,
    format: Format,
    file: &File,
    whole: &Matrix,
    bar: &ProgressBar,
) -> anyhow::Result<()> {
    let (Arguments { path, part, layout, .. }, out) = (arguments, arguments.out());
    let element_type = arguments.element_type.or(format.keeps_types().then_some(Type::Stored));
    let (matrix, rounding) = internal::watch_rounding(&part.of(whole)?.with_options(terminal::shown_by(bar)));
    let guard = Guard { input: file, path, whole, matrix: &matrix, element_type, rounding: &rounding, out, format };
    guard.check()?;
    if let Some(out) = out.filter(|out| !is_gzip(out)) {
        let fewest_bytes = fewest_bytes(&matrix, format, element_type, layout);
        check_disk(out, fewest_bytes).map_err(|error| error.in_file(out.display()))?;
    }
    match (format, out) {
        (Format::Flat(flat), Some(out)) => replace(out, |sink| {
            internal::export_to_file(&matrix, sink, &arguments.flat_options(flat)).and_then(|()| guard.check())
        }),
        (Format::Flat(flat), None) => matrix
            .export(io::stdout().lock(), &arguments.flat_options(flat))
            .map_err(|error| error.in_file(STANDARD_OUTPUT)),
        (Format::Hdf5(container), _) => {
            let options = match element_type {
                None => layout.options(),
                Some(Type::Stored) => layout.options().keep_type(),
                Some(Type::Named(kind)) => layout.options().stored_as(kind),
            };
            // AnnData's X always has two axes.
            let is_plain = internal::has_own_rank(&matrix)? && container != Container::AnnData;
            let options =
                if is_plain && element_type == Some(Type::Stored) { internal::keep_rank(options) } else { options };
            let options = if arguments.names { options.keep_names() } else { options };
            internal::warn_of_left_out_columns(&matrix);
            let writer = out.map_or_else(|| Writer::to_stream(STANDARD_OUTPUT, io::stdout()), Writer::create)?;
            hdf5::write(&matrix, writer, container, &options, &guard)
        }
    }?;
    bar.finish_and_clear();
    internal::warn_of_rounding(&matrix, &rounding);
    out.map_or(Ok(()), |out| hdf5::report(out, layout))
}

/// A size that the output cannot stay below.
fn fewest_bytes(matrix: &Matrix, format: Format, element_type: Option<Type>, layout: &hdf5::Layout) -> u64 {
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
        Format::Hdf5(_) if *layout == hdf5::Layout::default() => size as u64,
        Format::Flat(ExportFormat::Npy) => size as u64,
        _ if format.is_delimited() => 2,
        _ => 0,
    };
    matrix.rows().saturating_mul(matrix.cols()).saturating_mul(bytes_in_cell)
}

/// Replaces the file at `path` with what `write` gives, if that succeeds.
fn replace(path: &Path, write: impl FnOnce(&fs::File) -> h5matrix::Result<()>) -> h5matrix::Result<()> {
    let replace = || {
        let (replacement, file) = Replacement::begin(path)?;
        write(&file)?;
        replacement.finish(&file, true)
    };
    replace().map_err(|error: Error| error.in_file(path.display()))
}

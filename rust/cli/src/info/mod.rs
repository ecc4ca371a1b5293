//! `info`: describes matrices and tables, with statistics and first values if they are asked for.

mod corner;
mod json;
mod text;

use std::io::Write;

use h5matrix::{Convention, Error, File, Statistics, Summary, TypeClass, Value, internal};

use crate::cells::{Cell, Cells};
use crate::input::{Input, Naming};
use crate::terminal::{self, Faults};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  h5matrix info cells.h5ad                # every matrix and table; reads few values
  h5matrix info cells.h5ad '*'            # the main matrix, with its first rows and columns
  h5matrix info --stats in.h5 /data       # also non-zeros, NaN, least, greatest and mean
  h5matrix info --json in.h5 /group       # the matrices in a group, for a program")]
pub struct Arguments {
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Read the values of each matrix, for its non-zeros, NaN, least, greatest and mean
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    naming: Naming,
    #[command(flatten)]
    input: Input,
    /// A matrix or table, whose first values are then shown, or a group. '*' is the file's main or only matrix
    /// [default: /]
    path: Option<String>,
}

/// What is printed for one matrix or table.
#[derive(Default)]
struct Report {
    path: String,
    summary: Option<Summary>,
    statistics: Option<Statistics>,
    corner: Option<Cells>,
    errors: Vec<Error>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let (file, path) = (arguments.input.open_as(&arguments.naming)?, arguments.path.as_deref());
    let listed = file.summaries(path.unwrap_or("/"))?;
    let names_one = match (path, &listed[..]) {
        (Some(path), [(only, _)]) => matches!(path, "" | "*") || *only == internal::absolute(path),
        _ => false,
    };
    let closing = (!arguments.json).then(|| text::closing(path, &listed)).flatten();
    let (mut out, mut faults) = (terminal::stdout(), Faults::default());
    for (path, summary) in listed {
        let mut report = Report { path, ..Report::default() };
        report.summary = report.noting(summary);
        report.read_values(&file, arguments.stats, names_one);
        if arguments.json { json::print(&mut out, &report) } else { text::print(&mut out, &report) }?;
        if arguments.stats || !report.errors.is_empty() {
            out.flush()?;
        }
        report.errors.iter().for_each(|error| faults.report(error));
        // Each further matrix would wait for its own retries.
        if report.errors.iter().any(|error| internal::is_cut_off_by(&file, error)) {
            break;
        }
    }
    closing.iter().try_for_each(|line| writeln!(out, "{line}"))?;
    out.flush()?;
    faults.into_outcome(&file)
}

impl Report {
    fn noting<T>(&mut self, result: h5matrix::Result<T>) -> Option<T> {
        result.map_err(|error| self.errors.push(error)).ok()
    }

    /// Whether all values may confirm or refute a suspicion. The least one spares most matrices that second pass.
    fn needs_full_search(&self, summary: &Summary) -> bool {
        let least = self.statistics.as_ref().and_then(|found| found.min.as_ref()?.as_f64());
        let may_hold_na = summary.element_type.is_none() || least.is_some_and(|least| least <= f64::from(i32::MIN));
        may_hold_na || summary.suspicion.is_some()
    }

    fn read_values(&mut self, file: &File, for_statistics: bool, for_corner: bool) {
        let Some(summary) = self.summary.clone() else { return };
        if for_statistics && summary.element_type.is_some() {
            let bar = terminal::progress_bar();
            let matrix = file.matrix(&self.path).map(|matrix| matrix.with_options(terminal::shown_by(&bar)));
            self.statistics = self.noting(matrix.and_then(|matrix| matrix.statistics()));
        }
        if for_statistics && self.errors.is_empty() && self.needs_full_search(&summary) {
            self.summary.insert(summary.clone()).suspicion = internal::suspicion_from_all_values(file, &self.path);
        }
        if for_corner {
            self.corner = self.noting(corner::read(file, &self.path, &summary));
        }
    }
}

/// A convention's name as `--convention` takes it.
fn option_name(convention: Convention) -> String {
    convention.to_string().to_lowercase()
}

/// The least or the greatest value of a matrix.
fn extreme(value: Option<&Value>, is_single: bool) -> Cell {
    match value {
        Some(&Value::Integer(value)) => Cell::Integer(value),
        Some(&Value::Float(value)) => Cell::of_float(value, is_single),
        _ => Cell::Missing,
    }
}

/// How many times smaller the stored bytes are, if there are any.
fn compression_ratio(summary: &Summary) -> Option<f64> {
    (summary.stored_bytes > 0).then(|| summary.plain_bytes as f64 / summary.stored_bytes as f64)
}

/// The short name of the type in which the values are stored, if they are numbers.
fn stored_type(summary: &Summary) -> Option<String> {
    let datatype = summary.dataset.as_ref()?.datatype();
    if matches!(datatype.type_class(), TypeClass::Array { .. } | TypeClass::Opaque(_)) {
        return Some(datatype.to_string());
    }
    Some(datatype.number()?.element_type().map_or_else(|| datatype.to_string(), |kind| kind.to_string()))
}

//! `h5matrix diff`: compares two files, or two objects in them.

use std::io::Write;
use std::path::PathBuf;

use h5matrix::{DiffOptions, File, Object, internal};

use crate::input::Input;
use crate::terminal::{self, Escaped};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  h5matrix diff in.h5 same.h5                  # prints nothing and exits with 0 if they are equal
  h5matrix diff in.h5 same.h5 --rtol 1e-6      # let numbers differ by a millionth
  h5matrix diff in.h5 same.h5 /group           # only this group of both
  h5matrix diff cells.h5ad in.h5 '*' /data     # a sparse matrix against a dense one

Members, links, shapes, types, attributes and values count. Chunks, filters, byte order and other matters of
storage do not. Each difference is a line that starts with its path, and the exit code is then 1.")]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// The file to compare it with
    other: PathBuf,
    /// Compare only this object and what is below it; '*' is the main matrix [default: /]
    path: Option<String>,
    /// The object in OTHER, if it has another path there
    other_path: Option<String>,
    /// Let numbers differ by X
    #[arg(long, value_name = "X", default_value_t = 0.0, value_parser = tolerance)]
    atol: f64,
    /// Let numbers differ by X times the one in OTHER, on top of --atol
    #[arg(long, value_name = "X", default_value_t = 0.0, value_parser = tolerance)]
    rtol: f64,
    /// Compare numbers by value alone, so that float32 can equal float64
    #[arg(long)]
    ignore_number_types: bool,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0).ok_or("give a number of 0 or more")
}

fn object(file: &File, path: &str) -> h5matrix::Result<Object> {
    match path {
        "*" => file.matrix(path).map(|matrix| matrix.object().clone()),
        _ => internal::variable_or_object(file.object(path)?),
    }
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let path = arguments.path.as_deref().unwrap_or("/");
    let a = object(&arguments.input.open()?, path)?;
    let b = object(&arguments.input.open_other(&arguments.other)?, arguments.other_path.as_deref().unwrap_or(path))?;
    let options = DiffOptions::default().absolute_tolerance(arguments.atol).relative_tolerance(arguments.rtol);
    let options = if arguments.ignore_number_types { options.ignore_number_types() } else { options };
    let differences = {
        let bar = terminal::progress_bar();
        h5matrix::diff(&a, &b, &options.progress(terminal::moving(&bar)))?
    };
    if differences.is_empty() {
        return Ok(());
    }
    let mut out = terminal::stdout();
    match differences.iter().try_for_each(|line| writeln!(out, "{}", Escaped(line))).and_then(|()| out.flush()) {
        Err(error) if !terminal::is_closed_pipe(&error) => Err(error.into()),
        // The files differ, whether or not the reader has seen every line.
        _ => std::process::exit(1),
    }
}

//! The `h5matrix` command.

mod cells;
mod choices;
mod completions;
mod copy;
mod diff;
mod dump;
mod export;
mod import;
mod info;
mod input;
mod ls;
mod mv;
mod remote;
mod repack;
mod rm;
mod start;
mod storage;
mod terminal;
mod url;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

/// Describes, imports, exports, changes and compares the matrices in HDF5 files
#[derive(Parser)]
#[command(name = "h5matrix", version)]
#[command(after_help = "Examples:
  h5matrix info in.h5                      # which matrices does it hold?
  h5matrix info --stats in.h5 /data        # statistics and first values of one
  h5matrix export cells.h5ad '*' x.npy     # the main matrix, for NumPy
  h5matrix export --help                   # each command has options and examples

Paths:
  PATH names an object in the file, such as /group/data. Where a matrix is read, '*' means the file's main
  one, such as /X in AnnData, or else its only one. The table in docs/conventions.md has the main matrix of
  each ecosystem. Quote the star, or the shell expands it.

Limits:
  A damaged file cannot ask for any amount of memory or time. If a sound file is refused, raise the limit
  that the message names with a command's --max- options.

Exit codes:
  0 on success, 1 for a fault in a file or in I/O and for files that differ, 2 for wrong usage.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Describes a file's matrices and tables, or shows the first values of one
    Info(info::Arguments),
    /// Lists the objects in a file, as h5ls does
    Ls(ls::Arguments),
    /// Prints objects with their attributes and values
    Dump(dump::Arguments),
    /// Copies a dataset or a group to a new or existing file, as h5copy does
    Copy(copy::Arguments),
    /// Writes a file again without its unused space, or with other chunks and filters, as h5repack does
    Repack(repack::Arguments),
    /// Adds a .csv, .tsv, .npy or .mtx file to a new or existing file, or its rows to a matrix
    Import(import::Arguments),
    /// Compares two files or two objects, and prints what differs
    Diff(diff::Arguments),
    /// Writes a matrix or a table, or a part of it, to a .csv, .tsv, .npy, .mtx, .h5, .h5ad, .mat or .nc file
    Export(export::Arguments),
    /// Deletes objects from a file
    Rm(rm::Arguments),
    /// Moves or renames an object within a file
    Mv(mv::Arguments),
    /// Prints the script with which a shell completes this command
    Completions(completions::Arguments),
}

fn main() -> ExitCode {
    let matches = url::refusing_as_paths(Arguments::command()).try_get_matches();
    let arguments = matches.and_then(|matches| Arguments::from_arg_matches(&matches));
    let command = arguments.unwrap_or_else(|error| url::hidden_in(error).exit()).command;
    terminal::show_warnings();
    let outcome = match command {
        Command::Info(arguments) => info::run(&arguments),
        Command::Ls(arguments) => ls::run(&arguments),
        Command::Dump(arguments) => dump::run(&arguments),
        Command::Copy(arguments) => copy::run(&arguments),
        Command::Import(arguments) => import::run(&arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Repack(arguments) => repack::run(&arguments),
        Command::Export(arguments) => export::run(&arguments),
        Command::Rm(arguments) => rm::run(&arguments),
        Command::Mv(arguments) => mv::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` has seen enough.
        Err(error) if error.chain().any(|cause| cause.downcast_ref().is_some_and(terminal::is_closed_pipe)) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            terminal::complain(error);
            ExitCode::FAILURE
        }
    }
}

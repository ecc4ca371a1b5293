//! The `h5matrix` command.

mod copy;
mod dump;
mod export;
mod import;
mod input;
mod ls;
mod remote;
mod storage;
mod terminal;
mod url;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Lists, dumps, copies and exports what is in HDF5 files.
///
/// Exits with 0 on success, 1 for a fault in a file or in I/O, and 2 for wrong usage.
#[derive(Parser)]
#[command(name = "h5matrix", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Lists the objects in a file, as h5ls does
    Ls(ls::Arguments),
    /// Prints every object with its attributes and values
    Dump(dump::Arguments),
    /// Copies a dataset or a group to a new or existing file, as h5copy does
    Copy(copy::Arguments),
    /// Adds a .csv, .tsv, .npy or .mtx file to a new or existing file, or its rows to a matrix
    Import(import::Arguments),
    /// Writes a matrix or a table, or a part of it, to a .csv, .tsv, .npy, .mtx, .h5, .h5ad, .mat or .nc file
    Export(export::Arguments),
}

fn main() -> ExitCode {
    let command = Arguments::try_parse().unwrap_or_else(|error| url::hidden_in(error).exit()).command;
    terminal::show_warnings();
    let outcome = match command {
        Command::Ls(arguments) => ls::run(&arguments),
        Command::Dump(arguments) => dump::run(&arguments),
        Command::Copy(arguments) => copy::run(&arguments),
        Command::Import(arguments) => import::run(&arguments),
        Command::Export(arguments) => export::run(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` has seen enough.
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            terminal::complain(error);
            ExitCode::FAILURE
        }
    }
}

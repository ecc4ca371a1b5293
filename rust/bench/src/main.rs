//! Measures h5matrix on the benchmark's input files, and prints one line for each figure.
//!
//! A suite is a module with a `run` function, listed in [`Suite`]. Whatever has its memory measured is a [`Probe`].

mod dense_products;
mod measure;
mod packed;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Parser, ValueEnum};

use measure::Bench;

#[derive(Parser)]
#[command(about)]
struct Arguments {
    /// The folder of inputs, as java/bench/inputs.py writes them
    folder: PathBuf,
    /// The suites to run [default: all]
    suites: Vec<Suite>,
    /// The timed runs behind each median
    #[arg(long, default_value_t = 11, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Runs one probe on the file given in place of the folder
    #[arg(long, hide = true)]
    probe: Option<Probe>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// Sizes of packed matrices, and their products beside dense ones
    Packed,
    /// The memory that packing needs
    PackedMemory,
}

/// Work that runs in a process of its own, since peak memory never falls.
#[derive(Clone, Copy, ValueEnum)]
enum Probe {
    ReadPacked,
}

impl Probe {
    /// Gives the size of the result in bytes.
    fn run(self, file: &Path) -> Result<u64> {
        match self {
            Self::ReadPacked => Ok(measure::open(file)?.read_packed()?.byte_size()),
        }
    }
}

fn main() -> Result<()> {
    let Arguments { folder, suites, runs, probe } = Arguments::parse();
    if let Some(probe) = probe {
        return measure::answer_probe(probe, &folder);
    }
    let bench = Bench { folder, runs };
    measure::print("machine", "threads", rayon::current_num_threads() as f64, "");
    for suite in if suites.is_empty() { Suite::value_variants() } else { &suites } {
        match suite {
            Suite::Packed => packed::run(&bench)?,
            Suite::PackedMemory => packed::run_memory(&bench)?,
        }
    }
    Ok(())
}

//! Generates the modules `wire` and `exports` from `rust/boundary/table.txt`.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    h5matrix_boundary::rust_sources().iter().try_for_each(|source| fs::write(folder.join(source.path), &source.text))
}

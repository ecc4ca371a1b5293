//! Turns the Rust examples of the README and of the pages for Rust into code that `manual.rs` runs.

use std::path::Path;
use std::{env, fs};

fn main() -> std::io::Result<()> {
    let mut examples = String::new();
    for page in [
        "../../README.md",
        "../../docs/rust.md",
        "../../docs/changing.md",
        "../../docs/matlab.md",
        "../../docs/netcdf.md",
        "../../docs/types.md",
        "../../docs/element-types.md",
        "../../docs/tables.md",
        "../../docs/anndata.md",
        "../../docs/jobs.md",
    ] {
        println!("cargo::rerun-if-changed={page}");
        for rest in fs::read_to_string(page)?.split("```rust\n").skip(1) {
            let code = rest.split("```").next().unwrap_or_default();
            let end = if code.contains("fn main(") { "main()" } else { "Ok(())" };
            examples += &format!("|| {{\n{code}{end}\n}},\n");
        }
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("examples.rs"), format!("&[{examples}]"))
}

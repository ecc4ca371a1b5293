//! Writes the Java side of the boundary: `h5matrix-boundary FOLDER`

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = PathBuf::from(env::args_os().nth(1).ok_or(io::Error::other("usage: h5matrix-boundary FOLDER"))?);
    for source in h5matrix_boundary::java_sources() {
        let path = folder.join(source.path);
        fs::create_dir_all(path.parent().unwrap_or(&folder))?;
        fs::write(path, source.text)?;
    }
    Ok(())
}

//! Tells the format of an input.

use std::path::Path;

use super::caller::{Caller, Setting};
use super::input::Input;
use super::{matrix_market, npy};
use crate::error::{Error, Result, bail};

/// A format that can be [imported](crate::import).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ImportFormat {
    /// Values between commas, semicolons or tabs: `.csv` and `.txt`.
    Csv,
    /// Values between tabs: `.tsv` and `.tab`.
    Tsv,
    /// One array of NumPy: `.npy`.
    Npy,
    /// Matrix Market, as coordinates or as an array: `.mtx` and `.mm`.
    MatrixMarket,
}

/// The first bytes of files that are likely to be given by mistake.
const REFUSED: [(&[u8], &str); 5] = [
    (b"\x89HDF\r\n", "it is an HDF5 file already, whose objects can be copied"),
    (b"PK\x03\x04", "it is a zip archive, as .npz and .xlsx are; unpack the .npy, or save the sheet as CSV"),
    (b"\xFD7zXZ\0", "it is compressed with xz, and only gzip is read; unpack it first"),
    (b"\x28\xB5\x2F\xFD", "it is compressed with Zstandard, and only gzip is read; unpack it first"),
    (b"BZh91AY&SY", "it is compressed with bzip2, and only gzip is read; unpack it first"),
];

pub(super) fn of(input: &mut Input<'_>, named: Option<ImportFormat>, caller: Caller) -> Result<ImportFormat> {
    let start = input.peek(32)?;
    if let Some((_, cause)) = REFUSED.iter().find(|(signature, _)| start.starts_with(signature)) {
        bail!(Unsupported, "{cause}");
    }
    match named {
        Some(format) => Ok(format),
        None if start.starts_with(npy::SIGNATURE) => Ok(ImportFormat::Npy),
        None if matrix_market::has_banner(start) => Ok(ImportFormat::MatrixMarket),
        None => by_ending(input.name(), caller),
    }
}

fn by_ending(name: &str, caller: Caller) -> Result<ImportFormat> {
    let name = name.to_ascii_lowercase();
    let ending = Path::new(name.strip_suffix(".gz").unwrap_or(&name)).extension().and_then(|ending| ending.to_str());
    Ok(match ending {
        None | Some("csv" | "txt") => ImportFormat::Csv,
        Some("tsv" | "tab") => ImportFormat::Tsv,
        Some("npy") => ImportFormat::Npy,
        Some("mtx" | "mm") => ImportFormat::MatrixMarket,
        Some(other) => {
            let remedy = caller.spell(Setting::Format);
            return Err(Error::wrong_usage(format!("the ending .{other} does not tell the format; give {remedy}")));
        }
    })
}

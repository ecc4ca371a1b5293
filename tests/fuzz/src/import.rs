//! Imports any bytes, and then adds them to the result. A refusal must leave nothing, and the rows must come twice.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use h5matrix::{ErrorKind, File, ImportOptions, import_from};

/// Beyond this, a matrix is not read back.
const MOST_CELLS: u64 = 1 << 16;

/// The first bytes tell the format, as for standard input.
pub fn import(input: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.h5");
    // A few bytes may rightly ask for billions of empty rows.
    let steps = AtomicU32::new(0);
    let options = ImportOptions::default().append().progress(move |_, _| match steps.fetch_add(1, Relaxed) {
        ..40 => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    });
    if let Err(error) = import_from("input", input, &out, "/x", &options) {
        assert!(error.file().is_some(), "{error}");
        assert_eq!(folder.path().read_dir().unwrap().count(), 0, "{error}");
        return false;
    }
    let (before, once) = (fs::read(&out).unwrap(), cells(&out));
    match import_from("input", input, &out, "/x", &options) {
        Ok(()) => assert!(once.zip(cells(&out)).is_none_or(|(once, twice)| once.repeat(2) == twice)),
        Err(error) => {
            // A scalar takes no rows.
            assert!(
                matches!(error.kind(), ErrorKind::InvalidArgument | ErrorKind::Cancelled | ErrorKind::TooLarge),
                "{error}"
            );
            assert!(fs::read(&out).unwrap() == before, "{error}");
        }
    }
    true
}

/// The bits of the cells, if it is a small matrix.
fn cells(path: &Path) -> Option<Vec<u64>> {
    let matrix = File::open(path).unwrap().matrix("/x").ok()?;
    let is_small = matrix.rows().max(1).saturating_mul(matrix.cols().max(1)) <= MOST_CELLS;
    Some(is_small.then(|| matrix.read::<f64>().ok())??.iter().map(|cell| cell.to_bits()).collect())
}

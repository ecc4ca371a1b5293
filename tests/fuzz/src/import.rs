//! Imports any bytes, and then adds them to the result by another route. A refusal must leave nothing, and the rows
//! must come twice.

use std::fs;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use flate2::Compression;
use flate2::write::GzEncoder;
use h5matrix::{ElementType, ErrorKind, File, ImportFormat, ImportOptions, Result, WriteOptions, import_from};

/// Beyond this, a matrix is not read back.
const MOST_CELLS: u64 = 1 << 16;

type Setting = fn(ImportOptions) -> ImportOptions;

const SETTINGS: [Setting; 32] = [
    |options| options,
    |options| options.table(),
    |options| options.format(ImportFormat::Tsv),
    |options| options.encoding("windows-1252"),
    |options| options.encoding("shift_jis"),
    |options| options.encoding("utf-16be"),
    |options| options.delimiter(' '),
    |options| options.delimiter(','),
    |options| options.delimiter(';'),
    |options| options.decimal(','),
    |options| options.thousands(','),
    |options| options.thousands('.'),
    |options| options.thousands(' '),
    |options| options.missing(&["-99", "?", "1e2"]),
    |options| options.skip_lines(2),
    |options| options.has_header(true),
    |options| options.has_header(false),
    |options| options.row_names(true),
    |options| options.row_names(false),
    |options| options.keep_empty(true),
    |options| options.keep_empty(false),
    |options| options.pad_rows(),
    |options| options.storage(WriteOptions::default().sparse()),
    |options| options.storage(WriteOptions::default().sparse().stored_as(ElementType::Int16)),
    |options| options.storage(WriteOptions::default().chunks(&[2, 3]).lz4()),
    |options| options.storage(WriteOptions::default().stored_as(ElementType::Float32)),
    |options| options.storage(WriteOptions::default().stored_as(ElementType::Int64)),
    |options| options.storage(WriteOptions::default().stored_as(ElementType::UInt64)),
    |options| options.storage(WriteOptions::default().stored_as(ElementType::UInt8)),
    |options| options.storage(WriteOptions::default().stored_as(ElementType::Bool)),
    |options| options.storage(WriteOptions::default().stored_as(ElementType::Int32)),
    |options| options.format(ImportFormat::MatrixMarket),
];

/// The input is three bytes that each pick an option, one that picks the second route, and the file. Its first bytes
/// tell the format, as for standard input.
pub fn import(input: &[u8]) -> bool {
    let Some((&[choices @ .., route], input)) = input.split_first_chunk::<4>() else { return false };
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.h5");
    // A few bytes may rightly ask for billions of empty rows.
    let steps = AtomicU32::new(0);
    let options = ImportOptions::default().append().progress(move |_, _| match steps.fetch_add(1, Relaxed) {
        ..40 => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    });
    let options = choices.iter().fold(options, |all, &choice| SETTINGS[usize::from(choice) % SETTINGS.len()](all));
    if let Err(error) = import_from("input", input, &out, "/x", &options) {
        assert!(error.file().is_some(), "{error}");
        assert_eq!(folder.path().read_dir().unwrap().count(), 0, "{error}");
        return false;
    }
    let (before, once) = (fs::read(&out).unwrap(), rows(&out));
    match import_again(input, route, &out, &options) {
        Ok(()) => {
            if let Some((once, twice)) = once.zip(rows(&out)) {
                assert_eq!([once.clone(), once].concat(), twice);
            }
        }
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

/// From a stream, from a file, or from two members of gzip.
fn import_again(input: &[u8], route: u8, out: &Path, options: &ImportOptions) -> Result<()> {
    match route % 4 {
        1 => {
            let file = out.with_file_name("input");
            fs::write(&file, input).unwrap();
            h5matrix::import(file, out, "/x", options)
        }
        2 if !input.starts_with(&[0x1F, 0x8B]) => {
            let (start, rest) = input.split_at(input.len().min((route / 4).into()));
            let members = [start, rest].map(|part| {
                let mut member = GzEncoder::new(Vec::new(), Compression::none());
                member.write_all(part).and_then(|()| member.finish()).unwrap()
            });
            import_from("input", &members.concat()[..], out, "/x", options)
        }
        _ => import_from("input", input, out, "/x", options),
    }
}

/// The rows as text, if it is a small table or matrix.
fn rows(path: &Path) -> Option<Vec<String>> {
    let file = File::open(path).unwrap();
    if let Ok(table) = file.table("/x") {
        let row = |row| Some(format!("{:?}", table.slice(row..=row).unwrap().read().ok()?));
        return (table.rows() <= 16).then(|| (0..table.rows()).map(row).collect())?;
    }
    let matrix = file.matrix("/x").ok()?;
    let is_small = matrix.rows().max(1).saturating_mul(matrix.cols().max(1)) <= MOST_CELLS;
    let (cells, names) = (is_small.then(|| matrix.read::<f64>().ok())??, matrix.row_names().unwrap());
    let name = |row: usize| names.as_ref().map(|names| &names[row]);
    let bits = |row: usize| Vec::from_iter(cells.row(row).iter().flat_map(|cell| cell.to_le_bytes()));
    Some((0..cells.nrows()).map(|row| format!("{:?} {}", name(row), bits(row).escape_ascii())).collect())
}

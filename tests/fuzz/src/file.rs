//! Opens any bytes as a file, reads all that is in it, copies it and adds to it.

use h5matrix::ndarray::IxDyn;
use h5matrix::{Convention, Dataset, File, Found, Matrix, Object, Result, Table, Value, WriteOptions, Writer};

use crate::{MOST_BYTES, limits, named, open, same, written};

/// These keep one input to milliseconds. Beyond them, only a corner is read.
const MOST_OBJECTS: usize = 60;
const MOST_CELLS: u64 = 20_000;

/// Those with rules for datasets without marks, and two without.
const NAMED: [Convention; 6] =
    [Convention::R, Convention::NetCdf, Convention::Matlab, Convention::Octave, Convention::Plain, Convention::Loom];

/// The input is an HDF5 file. For one in four, a sum of its bytes also names a convention to read it with, and as
/// many are copied and added to.
pub fn file(input: &[u8]) -> bool {
    let Ok(file) = open(input) else { return false };
    let faults = explore(&file);
    let sum: usize = input.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word) as usize % 1021).sum();
    if let Some(&convention) = NAMED.get(sum % (4 * NAMED.len())) {
        let options = limits().convention(convention).fill_missing_sources();
        explore(&File::from_bytes_with("fuzzed.h5", input.to_vec(), &options).unwrap());
    } else if sum.is_multiple_of(3) {
        let _ = written(|out| out.copy(&file.root(), "/copy"));
        let _ = add_to(input);
    }
    faults == 0
}

/// Reads from every object and matrix, and gives the count of what failed.
pub fn explore(file: &File) -> usize {
    let mut faults = 0;
    for entry in file.root().walk().take(MOST_OBJECTS) {
        faults += match entry.found {
            Found::Object(object) => count(read_object(&object)),
            Found::Link(_) => count(file.object(&entry.path)),
            Found::Again { .. } => 0,
            _ => 1,
        };
    }
    count(file.matrix("*"));
    count(file.table("*"));
    let matrices = file.matrices().into_iter().take(MOST_OBJECTS);
    faults + matrices.map(|(_, matrix)| count(matrix.and_then(|matrix| read_matrix(&matrix)))).sum::<usize>()
}

fn count<T>(outcome: Result<T>) -> usize {
    usize::from(named(outcome).is_none())
}

/// Most objects are not tables, and a sound table may have columns that cannot be read, so no failure counts.
fn read_table(whole: &Table) -> Result<()> {
    let (table, names) = (whole.slice(whole.rows().saturating_sub(5)..)?, whole.column_names());
    let names = &names[..names.len().min(10)];
    let together = table.select_columns(names)?.read();
    for name in names {
        match table.column(name) {
            Ok(column) => assert_eq!(column.len() as u64, table.rows()),
            Err(error) => assert!(together.is_err() && error.file().is_some(), "only alone it fails: {error}"),
        }
    }
    table.row_names().map(drop)
}

fn read_object(object: &Object) -> Result<()> {
    count(object.file().table(object.path()).and_then(|table| read_table(&table)));
    let attributes = object.attributes().and_then(|attributes| {
        attributes.into_iter().map(|(_, attribute)| attribute?.read_values().map(drop)).fold(Ok(()), Result::and)
    });
    object.clone().into_dataset().map_or(Ok(()), |dataset| read_dataset(&dataset)).and(attributes)
}

fn read_dataset(dataset: &Dataset) -> Result<()> {
    let (size, count) = (dataset.datatype().size() as u64, dataset.element_count());
    assert!(!dataset.datatype().to_string().is_empty());
    dataset.stored_size()?;
    for value in dataset.values_in(0..count.min(100).min(MOST_BYTES / size))? {
        if let Value::Reference(Some(reference)) = value? {
            dataset.follow(&reference)?;
        }
    }
    if count <= MOST_CELLS && dataset.datatype().number().is_some() && size <= 16 {
        dataset.read::<f32, IxDyn>()?;
    }
    Ok(())
}

fn read_matrix(whole: &Matrix) -> Result<()> {
    let is_small = whole.rows().max(1).saturating_mul(whole.cols().max(1)) <= MOST_CELLS;
    let matrix = match is_small {
        true => whole.clone(),
        false => whole.slice(whole.rows().saturating_sub(5).., whole.cols().saturating_sub(5)..)?,
    };
    if whole.estimate_non_zeros()? > MOST_BYTES && whole.is_sparse() {
        return Ok(());
    }
    let (dense, csr) = (matrix.read::<f64>()?, matrix.transposed().read_csr::<f64>()?);
    for ((row, col), &cell) in dense.indexed_iter() {
        assert!(same(csr.get(col as u64, row as u64).unwrap(), cell), "two reads of {matrix:?} disagree");
    }
    if is_small && matrix.rows() > 1 {
        let picked = matrix.select_rows(&[matrix.rows() - 1, 0])?;
        let found = picked.read::<f64>()?;
        assert!(found.row(1).iter().zip(dense.row(0)).all(|(&a, &b)| same(a, b)), "picks of {matrix:?} disagree");
        assert!(picked.row_names()?.is_none_or(|names| names.len() == 2));
    }
    for side in [matrix.clone(), matrix.transposed()].iter().filter(|_| is_small) {
        count(side.row_table().and_then(|table| table.as_ref().map_or(Ok(()), read_table)));
        assert!(side.row_names()?.is_none_or(|names| names.len() as u64 == side.rows()));
        side.row_annotation_names()?.iter().take(10).try_for_each(|name| side.row_annotation(name).map(drop))?;
    }
    Ok(())
}

fn add_to(bytes: &[u8]) -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, bytes)?;
    let mut out = Writer::append(&file)?;
    out.write("/added", &[1.5], &WriteOptions::default().replace())?;
    out.attribute("/", "added", 1)?;
    out.commit_without_sync()
}

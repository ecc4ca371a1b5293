//! Shows the Python tests what `File::matrix` makes of a file: `probe FILE [PATH...]`.
//!
//! It prints a JSON object with an entry for each path, or for each that `File::matrices` lists. On the way it
//! checks that every other kind of read agrees with the values and names that it prints.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use h5matrix::engine::{self, Destination, Order, Port};
use h5matrix::ndarray::{Array2, Axis, s};
use h5matrix::{Annotation, Element, ElementType, File, Matrix, Result, Source};
use serde_json::{Map, Value, json};

struct Counted(Vec<u8>, Arc<AtomicU64>);

impl Source for Counted {
    fn size(&self) -> io::Result<Option<u64>> {
        Ok(Some(self.0.len() as u64))
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.1.fetch_add(buffer.len() as u64, Relaxed);
        io::Read::read_exact(&mut self.0.get(offset as usize..).unwrap_or_default(), buffer)
    }
}

/// Doubles that may each be set once.
struct Once(Mutex<Vec<Option<f64>>>);

impl Destination for Once {
    unsafe fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> Result<()>) -> Result<()> {
        work(&mut { self })
    }
}

impl Port for &Once {
    fn put(&mut self, offset: u64, cells: &[u8]) -> Result<()> {
        assert!(cells.as_ptr().cast::<f64>().is_aligned());
        let mut all = self.0.lock().unwrap();
        for (index, &cell) in (offset as usize..).zip(cells.as_chunks().0) {
            assert_eq!(all[index].replace(f64::from_ne_bytes(cell)), None, "cell {index} is set twice");
        }
        Ok(())
    }
}

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let fetched = Arc::new(AtomicU64::new(0));
    let file = File::from_source("file", Counted(std::fs::read(&arguments[0]).unwrap(), fetched.clone())).unwrap();
    let matrices = match &arguments[1..] {
        [] => file.matrices(),
        paths => paths.iter().map(|path| (path.clone(), file.matrix(path))).collect(),
    };
    let described = matrices.into_iter().map(|(path, x)| (path, shown(x.and_then(|x| describe(&x, &fetched)))));
    println!("{}", Value::Object(described.collect()));
}

fn shown(result: Result<Value>) -> Value {
    result.unwrap_or_else(|error| json!({"error": format!("{:?}: {error}", error.kind())}))
}

fn floats(values: impl IntoIterator<Item = f64>) -> Value {
    values.into_iter().map(|value| if value.is_finite() { json!(value) } else { json!(value.to_string()) }).collect()
}

fn describe(x: &Matrix, fetched: &AtomicU64) -> Result<Value> {
    let all = x.read::<f64>()?;
    let (rows, cols) = (shuffled(x.rows()), shuffled(x.cols()));
    let picked = x.select_rows(&rows)?.select_cols(&cols)?;
    let before = fetched.load(Relaxed);
    picked.read::<f64>()?;
    let fetched = fetched.load(Relaxed) - before;

    let indices = |picks: &[u64]| Vec::from_iter(picks.iter().map(|&index| index as usize));
    let (top, left) = (x.rows() / 3, x.cols() / 3);
    for (part, expected) in [
        (x.clone(), all.clone()),
        (x.slice(top.., left..)?, all.slice(s![top as usize.., left as usize..]).to_owned()),
        (x.slice(..top, ..left)?, all.slice(s![..top as usize, ..left as usize]).to_owned()),
        (picked.clone(), all.select(Axis(0), &indices(&rows)).select(Axis(1), &indices(&cols))),
    ] {
        check_reads(&part, &expected)?;
        check_reads(&part.transposed(), &expected.reversed_axes())?;
    }
    for (names, of_picked, picks) in
        [(x.row_names(), picked.transposed().col_names(), &rows), (x.col_names(), picked.col_names(), &cols)]
    {
        if let Ok(Some(names)) = names {
            assert_eq!(of_picked?, Some(picks.iter().map(|&index| names[index as usize].clone()).collect()));
        }
    }
    Ok(json!({
        "convention": x.convention().to_string(),
        "sparse": x.is_sparse(),
        "shape": [x.rows(), x.cols()],
        "values": floats(all),
        "float32": shown(read(x).map(|values: Vec<f32>| floats(values.into_iter().map(f64::from)))),
        "int64": shown(read(x).map(|values: Vec<i64>| json!(values))),
        "row_names": shown(x.row_names().map(|names| json!(names))),
        "col_names": shown(x.col_names().map(|names| json!(names))),
        "rows": shown(annotations(x, &rows)),
        "cols": shown(annotations(&x.transposed(), &cols)),
        "unknown": shown(x.col_annotation("no such name").map(|_| Value::Null)),
        "fetched": fetched,
    }))
}

fn read<T: Element>(x: &Matrix) -> Result<Vec<T>> {
    Ok(x.read()?.into_iter().collect())
}

/// Indices in no order, with repeats and with neighbours.
fn shuffled(extent: u64) -> Vec<u64> {
    let jumps = (0..extent.min(40)).map(|step| (step + 1) * 2_654_435_761 % extent);
    jumps.chain((0..extent).rev().take(3)).chain(0..extent.min(4)).collect()
}

fn check_reads(x: &Matrix, expected: &Array2<f64>) -> Result<()> {
    let check = |found: Vec<f64>, expected: &mut dyn ExactSizeIterator<Item = &f64>, what: &str| {
        assert_eq!(found.len(), expected.len(), "{what} of {x:?}");
        assert!(found.iter().zip(expected).all(|(a, b)| a == b || a.is_nan() && b.is_nan()), "{what} of {x:?}");
    };
    let non_zeros = expected.iter().filter(|&&value| value != 0.0).count() as u64;
    check(read(x)?, &mut expected.iter(), "read");
    for (order, expected) in [(Order::Rows, expected.view()), (Order::Columns, expected.t())] {
        let cells = Once(vec![None; expected.len()].into());
        assert_eq!(engine::read_matrix(x, ElementType::Float64, order, &cells)?, non_zeros);
        check(cells.0.into_inner().unwrap().into_iter().flatten().collect(), &mut expected.iter(), "read_to");
    }
    let mut spaced = Array2::from_elem((2 * expected.nrows(), 2 * expected.ncols()), 7.0);
    assert_eq!(x.read_into(spaced.slice_mut(s![..;-2, ..;2]))?, non_zeros);
    check(spaced.slice(s![..;-2, ..;2]).iter().copied().collect(), &mut expected.iter(), "read_into");

    let blocks = x.row_blocks::<f64>().height(x.rows() / 5).collect::<Result<Vec<_>>>()?;
    assert_eq!(blocks.iter().map(|block| block.non_zeros).sum::<u64>(), non_zeros);
    check(blocks.into_iter().flat_map(|block| block.values).collect(), &mut expected.iter(), "row_blocks");
    let csr = x.read_csr::<f64>()?;
    assert_eq!(csr.non_zeros(), non_zeros);
    check(csr.values().to_vec(), &mut Vec::from_iter(expected.iter().filter(|&&v| v != 0.0)).into_iter(), "read_csr");
    Ok(())
}

/// A list of names and annotations.
fn annotations(x: &Matrix, picks: &[u64]) -> Result<Value> {
    let (mut all, picked) = (Vec::new(), x.select_rows(picks)?.transposed());
    for name in x.row_annotation_names()? {
        let whole = shown(x.row_annotation(&name).map(annotation));
        if let Some(values) = whole["values"].as_array() {
            let expected: Value = picks.iter().map(|&index| values[index as usize].clone()).collect();
            assert_eq!(annotation(picked.col_annotation(&name)?)["values"], expected);
        }
        all.push(json!([name, whole]));
    }
    Ok(all.into())
}

fn annotation(annotation: Annotation) -> Value {
    let mut fields = Map::new();
    let (kind, values) = match annotation {
        Annotation::Floats(values) => ("floats", floats(values)),
        Annotation::Integers(values) => ("integers", json!(values)),
        Annotation::Booleans(values) => ("booleans", json!(values)),
        Annotation::Strings(values) => ("strings", json!(values)),
        Annotation::Categories { codes, labels, is_ordered, .. } => {
            fields.extend([("labels".into(), json!(labels)), ("ordered".into(), json!(is_ordered))]);
            ("categories", json!(codes))
        }
        other => panic!("a new kind of annotation: {other:?}"),
    };
    fields.extend([("kind".into(), json!(kind)), ("values".into(), values)]);
    fields.into()
}

//! Stores any three arrays under each sparse convention. They must read as their plain meaning, or be refused.

use arbitrary::Unstructured;
use h5matrix::ndarray::{Array2, Axis, array, s};
use h5matrix::{ElementType, Matrix, Result, WriteOptions, Writer};

use crate::{same, written};

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Csr,
    Csc,
    OldCsr,
    TenX,
    BiomByRows,
    BiomByColumns,
    Matlab,
}

struct Arrays {
    form: Form,
    /// The count of lines, and their length.
    extents: [usize; 2],
    pointers: Vec<i64>,
    indices: Vec<i64>,
    values: Vec<f64>,
    options: [WriteOptions; 3],
}

/// The input picks the convention, the shape, the types and the arrays.
pub fn sparse(input: &[u8]) -> bool {
    let mut choices = Unstructured::new(input);
    let Ok(arrays) = Arrays::choose(&mut choices) else { return false };
    // A number that does not fit its type cannot be stored.
    let Ok(file) = written(|out| arrays.write(out)) else { return false };
    let matrix = file.matrix(arrays.path());
    let Some(expected) = arrays.meaning() else {
        assert!(matrix.and_then(|matrix| matrix.read::<f64>()).is_err(), "faulty arrays are read");
        return false;
    };
    let (matrix, [top, left]) = (matrix.unwrap(), [expected.nrows() / 3, expected.ncols() / 2]);
    check(&matrix, &expected);
    check(&matrix.slice(top as u64.., ..left as u64).unwrap(), &expected.slice(s![top.., ..left]).to_owned());
    let rows = Vec::from_iter(input.iter().take(9).filter_map(|&row| usize::from(row).checked_rem(expected.nrows())));
    let picked = matrix.select_rows(&Vec::from_iter(rows.iter().map(|&row| row as u64))).unwrap();
    check(&picked.transposed(), &expected.select(Axis(0), &rows).reversed_axes());
    true
}

fn check(matrix: &Matrix, expected: &Array2<f64>) {
    let (dense, csr, csc) = (matrix.read().unwrap(), matrix.read_csr().unwrap(), matrix.read_csc().unwrap());
    let non_zeros = expected.iter().filter(|&&cell| cell != 0.0).count() as u64;
    assert_eq!((dense.dim(), csr.non_zeros(), csc.non_zeros()), (expected.dim(), non_zeros, non_zeros));
    for ((row, col), &cell) in expected.indexed_iter() {
        let found = [Some(dense[[row, col]]), csr.get(row as u64, col as u64), csc.get(row as u64, col as u64)];
        assert!(found.iter().all(|found| same(found.unwrap(), cell)), "{found:?} for {cell} at {row}, {col}");
    }
}

impl Arrays {
    fn choose(choices: &mut Unstructured<'_>) -> arbitrary::Result<Self> {
        use {ElementType::*, Form::*};
        let form = *choices.choose(&[Csr, Csc, OldCsr, TenX, BiomByRows, BiomByColumns, Matlab])?;
        let extents = [choices.int_in_range(0..=20)?, choices.int_in_range(0..=40)?];
        let mut storage = |types: &[ElementType]| {
            let options = WriteOptions::default().stored_as(*choices.choose(types)?);
            Ok::<_, arbitrary::Error>(match choices.int_in_range(0..=9)? {
                0..5 => options,
                chunk => options.max_shape(&[None]).chunks(&[chunk - 4]).lz4(),
            })
        };
        let integers = [Int32, Int64, UInt8, UInt16, UInt32, UInt64, Int16, Float64];
        let options = [storage(&integers)?, storage(&integers)?, storage(&[Float64, Float32])?];
        let (mut pointers, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for _ in 0..extents[0] {
            for _ in 0..choices.int_in_range(0..=6.min(extents[1]))? {
                indices.push(choices.choose_index(extents[1])? as i64);
                values.push(*choices.choose(&[1.0, -1.0, 0.0, -0.0, 2.5, 100.0, f64::NAN, f64::INFINITY])?);
            }
            pointers.push(indices.len() as i64);
        }
        for _ in 0..choices.int_in_range(0..=5u8)?.saturating_sub(3) {
            let array = if choices.arbitrary()? { &mut pointers } else { &mut indices };
            let Ok(at) = choices.choose_index(array.len()) else { continue };
            match choices.int_in_range(0..=3)? {
                0 => array.truncate(at),
                1 => array[at] = choices.arbitrary()?,
                2 => array[at] = choices.arbitrary::<i8>()?.into(),
                _ => array[at] = array[at].wrapping_add(1 << choices.int_in_range(0..=32)?),
            }
        }
        // MATLAB's count of columns is that of its pointers.
        let extents = if form == Matlab { [pointers.len().saturating_sub(1), extents[1]] } else { extents };
        Ok(Self { form, extents, pointers, indices, values, options })
    }

    fn is_by_rows(&self) -> bool {
        matches!(self.form, Form::Csr | Form::OldCsr | Form::BiomByRows)
    }

    fn path(&self) -> &'static str {
        match self.form {
            Form::BiomByRows => "/observation/matrix",
            Form::BiomByColumns => "/sample/matrix",
            _ => "/X",
        }
    }

    fn write(&self, out: &mut Writer) -> Result<()> {
        let (path, [lines, length]) = (self.path(), self.extents.map(|extent| extent as u64));
        let names = if self.form == Form::Matlab { ["jc", "ir", "data"] } else { ["indptr", "indices", "data"] };
        let [pointers, indices, values] = names.map(|name| format!("{path}/{name}"));
        out.write(&pointers, &self.pointers, &self.options[0])?;
        out.write(&indices, &self.indices, &self.options[1])?;
        out.write(&values, &self.values, &self.options[2])?;
        let shape = if self.is_by_rows() { array![lines, length] } else { array![length, lines] };
        match self.form {
            Form::Csr | Form::Csc => {
                out.attribute(path, "encoding-type", if self.is_by_rows() { "csr_matrix" } else { "csc_matrix" })?;
                out.attribute(path, "shape", shape)
            }
            Form::OldCsr => {
                out.attribute(path, "h5sparse_format", "csr")?;
                out.attribute(path, "h5sparse_shape", shape)
            }
            Form::TenX => {
                out.write_strings("/X/barcodes", vec!["A"; lines as usize], &WriteOptions::default())?;
                out.write("/X/shape", &shape, &WriteOptions::default())
            }
            Form::BiomByRows | Form::BiomByColumns => {
                out.group("/observation").and(out.group("/sample"))?;
                out.attribute("/", "shape", shape)
            }
            Form::Matlab => {
                out.attribute(path, "MATLAB_class", "double")?;
                out.attribute(path, "MATLAB_sparse", length)
            }
        }
    }

    /// The matrix that the arrays stand for, if any. Entries after the last pointer are spare room.
    fn meaning(&self) -> Option<Array2<f64>> {
        let is_whole = self.pointers.len() == self.extents[0] + 1 && self.indices.len() == self.values.len();
        let mut cells =
            (is_whole && (self.extents[0] == 0 || self.pointers[0] == 0)).then(|| Array2::zeros(self.extents))?;
        for (line, ends) in self.pointers.windows(2).enumerate() {
            let entries = usize::try_from(ends[0]).ok()?..usize::try_from(ends[1]).ok()?;
            for (&index, value) in self.indices.get(entries.clone())?.iter().zip(&self.values[entries]) {
                *cells.get_mut([line, usize::try_from(index).ok()?])? += value;
            }
        }
        Some(if self.is_by_rows() { cells } else { cells.reversed_axes() })
    }
}

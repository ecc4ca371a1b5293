//! The engine API, with the arrays of a small engine of the test's own.

use h5matrix::engine::{self, AutoTarget, InputArray, Order, Origin, OriginPort, Rows, SparseSink};
use h5matrix::ndarray::{Array2, array};
use h5matrix::{CsrArray, ElementType, Error, ErrorKind, File, Matrix, Result, WriteOptions, Writer};
use serde_json::json;

use crate::libhdf5::Libhdf5;

/// Arrays that cannot grow.
#[derive(Default)]
struct Fixed {
    room: Option<u64>,
    parts: (Vec<usize>, Vec<u32>, Vec<f64>),
}

impl SparseSink<f64> for Fixed {
    fn allocate(&mut self, entries: u64) -> Result<()> {
        assert_eq!(self.room.replace(entries), None);
        self.parts.0.push(0);
        Ok(())
    }

    fn append(&mut self, block: CsrArray<f64>) -> Result<()> {
        let (pointers, indices, values) = &mut self.parts;
        pointers.extend(block.pointers()[1..].iter().map(|pointer| pointer + values.len()));
        indices.extend(block.indices());
        values.extend(block.values());
        assert!(values.len() as u64 <= self.room.unwrap());
        Ok(())
    }
}

/// Checks that a sink gets these arrays if it has room for them, and otherwise nothing.
pub fn check_sink(matrix: &Matrix, order: Order, expected: &(Vec<usize>, Vec<u32>, Vec<f64>)) {
    let (count, mut sink) = (expected.2.len() as u64, Fixed::default());
    if count > 0 {
        assert!(!engine::read_sparse(matrix, order, count - 1, &mut sink).unwrap() && sink.room.is_none());
    }
    assert!(engine::read_sparse(matrix, order, count, &mut sink).unwrap());
    assert!(sink.room == Some(count) && sink.parts == *expected, "{order:?} of {matrix:?}");
}

/// Notes the steps that it is asked to take.
struct Steps {
    non_zeros: u64,
    most_entries: Option<u64>,
    taken: Vec<&'static str>,
}

impl AutoTarget for Steps {
    type Error = Error;
    const POINTER_BYTES: usize = 4;
    const VALUE_BYTES: usize = 8;

    fn most_entries(&self) -> Option<u64> {
        self.most_entries
    }

    fn read_csr(&mut self, most_entries: u64) -> Result<bool> {
        self.taken.push("csr");
        Ok(self.non_zeros <= most_entries)
    }

    fn read_dense(&mut self) -> Result<u64> {
        self.taken.push("dense");
        Ok(self.non_zeros)
    }

    fn compress(&mut self) -> Result<()> {
        self.taken.push("compress");
        Ok(())
    }
}

#[test]
fn the_smaller_form_is_chosen_by_the_targets_own_sizes() {
    let mut libhdf5 = Libhdf5::new();
    libhdf5.add("in.h5", "/zeros", Array2::<f64>::zeros((10, 10)).view(), json!({}));
    libhdf5.add("in.h5", "/ones", Array2::<f64>::ones((10, 10)).view(), json!({}));
    libhdf5.write();
    let file = File::open(libhdf5.path("in.h5")).unwrap();
    // Dense takes 800 bytes. CSR takes 44, and 12 for each entry: 788 with 62 entries, and 800 with 63.
    for (path, non_zeros, most_entries, expected) in [
        ("zeros", 62, Some(100), "csr"),
        ("zeros", 63, Some(100), "csr dense"),
        ("zeros", 11, Some(10), "csr dense"),
        ("zeros", 0, None, "dense"),
        ("ones", 63, Some(100), "dense"),
        ("ones", 62, Some(100), "dense compress"),
    ] {
        let mut steps = Steps { non_zeros, most_entries, taken: Vec::new() };
        engine::read_auto(&file.matrix(path).unwrap(), &mut steps).unwrap();
        assert_eq!(steps.taken.join(" "), expected, "{non_zeros} non-zeros in {path}");
    }
}

struct Shorts(Vec<i16>);

impl Origin for Shorts {
    fn attach(&self, work: &mut dyn FnMut(&mut dyn OriginPort) -> Result<()>) -> Result<()> {
        work(&mut &*self)
    }
}

impl OriginPort for &Shorts {
    fn get(&mut self, offset: u64, cells: &mut [u8]) -> Result<()> {
        cells.copy_from_slice(bytemuck::cast_slice(&self.0[offset as usize..][..cells.len() / 2]));
        Ok(())
    }
}

#[test]
fn dense_and_sparse_rows_make_one_matrix_unless_they_miss_its_shape() {
    let (mut libhdf5, values) = (Libhdf5::new(), array![[1i16, 0], [0, -4], [0, 9]]);
    let (top, bottom) = (Shorts(vec![1, 0, 0, -4]), CsrArray::from_parts(1, 2, vec![0, 1], vec![1], vec![9]).unwrap());
    let mut out = Writer::create(libhdf5.path("out.h5")).unwrap();
    let mut write = |path: &str, shape, order, options: &WriteOptions| {
        engine::write_rows::<i16>(&mut out, path, shape, order, options, &mut |take| {
            take(Rows::Dense(&InputArray::new(&top, ElementType::Int16, &[2, 2], Order::Rows)))?;
            take(Rows::Sparse(&bottom))
        })
    };
    let (plain, sparse) = (WriteOptions::default(), WriteOptions::default().sparse());
    write("/rows", [3, 2], Order::Rows, &plain).unwrap();
    write("/columns", [2, 3], Order::Columns, &plain).unwrap();
    write("/csr", [3, 2], Order::Rows, &sparse).unwrap();
    write("/csc", [2, 3], Order::Columns, &sparse).unwrap();
    for options in [&plain, &sparse] {
        for [rows, cols] in [[3, 3], [3, 1], [4, 2], [2, 2]] {
            for (shape, order) in [([rows, cols], Order::Rows), ([cols, rows], Order::Columns)] {
                let refusal = write("/refused", shape, order, options).unwrap_err();
                assert!(matches!(refusal.kind(), ErrorKind::InvalidArgument | ErrorKind::OutOfRange), "{refusal}");
                assert_eq!(refusal.object(), Some("/refused"));
            }
        }
    }
    out.commit().unwrap();

    libhdf5.add("out.h5", "/rows", values.view(), json!({}));
    libhdf5.add("out.h5", "/columns", values.t(), json!({}));
    for group in ["/csr", "/csc"] {
        libhdf5.add("out.h5", &format!("{group}/data"), array![1i16, -4, 9].view(), json!({}));
        libhdf5.add("out.h5", &format!("{group}/indices"), array![0i32, 1, 1].view(), json!({}));
        libhdf5.add("out.h5", &format!("{group}/indptr"), array![0i32, 1, 2, 3].view(), json!({}));
    }
    libhdf5.judge();
    assert_eq!(File::open(libhdf5.path("out.h5")).unwrap().root().links().unwrap().len(), 4);
}

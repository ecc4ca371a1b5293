//! libhdf5 writes seeded shapes, chunkings and types; every way of reading them must agree with ndarray.

use h5matrix::ndarray::{Array2, ArrayD, Axis, Ix2, IxDyn, concatenate, s};
use h5matrix::{Dataset, File, Matrix, ReadOptions};
use serde_json::json;

use crate::libhdf5::Libhdf5;
use crate::random::{Random, wide};

const TYPES: [&str; 14] =
    ["<f8", "<f8", "<f8", ">f8", "<f4", ">f4", "<f2", ">f2", "i1", "u1", ">i2", "<u4", "<i8", ">u8"];

/// Calls `check` with each dataset and its values.
pub fn for_seeded_datasets(seed: u64, mut check: impl FnMut(&mut Random, &Dataset, &ArrayD<f64>)) {
    let (mut random, mut libhdf5, mut cases) = (Random::new(seed), Libhdf5::new(), Vec::new());
    for number in 0..160 {
        let shape = random.shape();
        let mut storage = json!({});
        if !shape.is_empty() && !shape.contains(&0) && random.chance(0.7) {
            let is_filtered = random.chance(0.6);
            let most: Vec<_> = shape
                .iter()
                .map(|&extent| random.one_of(&[Some(extent), Some(extent), Some(extent + 5), None]))
                .collect();
            storage = json!({
                "chunks": random.chunks(&shape), "maxshape": most, "compression": is_filtered.then_some(1),
                "shuffle": is_filtered && random.chance(0.5), "fletcher32": is_filtered && random.chance(0.3),
            });
        }
        let (version, values) = (random.one_of(&["earliest", "v110", "latest"]), random.values(&shape));
        let (file, path) = (format!("{version}.h5"), format!("/case{number}"));
        libhdf5.add(
            &file,
            &path,
            values.view(),
            json!({"dtype": random.one_of(&TYPES), "libver": version, "storage": storage}),
        );
        cases.push((file, path, values));
    }
    libhdf5.write();
    for (file, path, values) in cases {
        let options = ReadOptions::default().threads(random.between(0, 4));
        let dataset = File::open(libhdf5.path(&file)).unwrap().dataset(&path).unwrap().with_options(options);
        assert_eq!(dataset.shape(), wide(values.shape()));
        check(&mut random, &dataset, &values);
    }
}

#[test]
fn slices_match_ndarray_in_any_memory_order() {
    for_seeded_datasets(1, |random, dataset, values| {
        assert!(dataset.read::<f64, IxDyn>().unwrap() == values, "{dataset:?}");
        for _ in 0..6 {
            let slice = random.slice(values.shape());
            let expected = values.slice(&slice);
            assert!(dataset.read_slice::<f64, IxDyn>(slice.clone()).unwrap() == expected, "{slice:?} of {dataset:?}");

            let mut target = random.layout(expected.shape(), -1i16);
            dataset.read_slice_into(slice.clone(), target.view_mut()).unwrap();
            assert!(target.mapv(f64::from) == expected, "{slice:?} of {dataset:?} into strides {:?}", target.strides());
            let touched = target.into_raw_vec_and_offset().0.iter().filter(|&&cell| cell != -1).count();
            assert_eq!(touched, expected.len(), "memory between the view's elements was written");
        }
    });
}

pub fn as_matrix(values: &ArrayD<f64>) -> Array2<f64> {
    let shape = (values.shape().first().copied().unwrap_or(1), values.shape().iter().skip(1).product::<usize>());
    values.to_shape(shape).unwrap().to_owned()
}

/// Applies a few random slices, selections and transpositions to both.
pub fn narrowed(random: &mut Random, mut matrix: Matrix, mut values: Array2<f64>) -> (Matrix, Array2<f64>) {
    for _ in 0..random.between(0, 3) {
        let (rows, cols) = values.dim();
        (matrix, values) = match random.between(0, 3) {
            0 => (matrix.transposed(), values.reversed_axes()),
            1 => {
                let picked = random.indices(rows);
                (matrix.select_rows(&wide(&picked)).unwrap(), values.select(Axis(0), &picked))
            }
            2 => {
                let picked = random.indices(cols);
                (matrix.select_cols(&wide(&picked)).unwrap(), values.select(Axis(1), &picked))
            }
            _ => {
                let (rows, cols) = (random.range(rows), random.range(cols));
                let part = matrix.slice(rows.start as u64..rows.end as u64, cols.start as u64..cols.end as u64);
                (part.unwrap(), values.slice(s![rows, cols]).to_owned())
            }
        };
    }
    (matrix, values)
}

pub fn non_zeros(values: &Array2<f64>) -> u64 {
    values.iter().filter(|&&value| value != 0.0).count() as u64
}

pub fn check_dense_reads(random: &mut Random, matrix: &Matrix, expected: &Array2<f64>) {
    assert!(matrix.read::<f64>().unwrap() == expected, "{matrix:?}");
    assert!(matrix.read_packed().unwrap().tile(.., ..).unwrap() == expected, "packed {matrix:?}");
    let mut target = random.layout(expected.shape(), -1f32).into_dimensionality::<Ix2>().unwrap();
    assert_eq!(matrix.read_into(target.view_mut()).unwrap(), non_zeros(expected), "{matrix:?}");
    assert!(target.mapv(f64::from) == expected, "{matrix:?} into strides {:?}", target.strides());

    let height = random.between(expected.nrows() / 200 + 1, expected.nrows() / 3 + 1);
    let mut next = 0;
    for block in matrix.row_blocks::<f64>().height(height as u64).map(Result::unwrap) {
        let part = expected.slice(s![next..expected.nrows().min(next + height), ..]).to_owned();
        assert!(block.values == part, "rows from {next} of {matrix:?}");
        assert_eq!((block.first_row, block.non_zeros), (next as u64, non_zeros(&part)));
        next += part.nrows();
    }
    assert_eq!(next, expected.nrows());
}

#[test]
fn matrices_compose_slices_selections_and_transposition() {
    for_seeded_datasets(2, |random, dataset, values| {
        for _ in 0..4 {
            let (matrix, expected) = narrowed(random, dataset.as_matrix().unwrap(), as_matrix(values));
            check_dense_reads(random, &matrix, &expected);
            crate::sparse::check_sparse_reads(&matrix, &expected);
        }
        let blocks: Vec<_> = dataset.row_blocks::<f64>().unwrap().map(|block| block.unwrap().values).collect();
        if values.ndim() > 0 && !blocks.is_empty() {
            assert!(concatenate(Axis(0), &Vec::from_iter(blocks.iter().map(|block| block.view()))).unwrap() == values);
        }
    });
}

#[test]
fn virtual_datasets_slice_like_any_other() {
    let (libhdf5, mut random) = (Libhdf5::with_fixtures(), Random::new(3));
    let file = File::open(libhdf5.path("virtual.h5")).unwrap();
    for name in ["tiles", "interleaved", "reshaped", "converted", "nested", "growing", "numbered"] {
        let dataset = file.dataset(name).unwrap();
        let values: ArrayD<f64> = file.dataset(&format!("as_libhdf5_reads/{name}")).unwrap().read().unwrap();
        for _ in 0..40 {
            let slice = random.slice(values.shape());
            assert_eq!(
                dataset.read_slice::<f64, IxDyn>(slice.clone()).unwrap(),
                values.slice(&slice),
                "{name} {slice:?}"
            );
            let (matrix, expected) = narrowed(&mut random, dataset.as_matrix().unwrap(), as_matrix(&values));
            check_dense_reads(&mut random, &matrix, &expected);
        }
    }
}

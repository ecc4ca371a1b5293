//! Every way of getting cells back gives the bits that went in.

use ndarray::{Axis, ShapeBuilder, s};

use super::*;
use crate::error::ErrorKind;
use crate::matrix::packed::block::Indices;
use crate::pipeline::{Memory, Order};

#[test]
fn random_matrices_keep_their_bits() {
    let mut seen = Vec::new();
    for seed in 0..400 {
        let rng = &mut seeded(seed);
        let (rows, cols) = (pick(rng, &[1, 2, 9, 33, 64, 257, 1500, 6000]), rng.random_range(1..12));
        let cells = random_matrix(rng, rows, cols, false);
        for packed in [pack_whole(cells.view()), PackedArray::pack(&cells, &random_options(rng)).unwrap()] {
            assert_holds(&packed, cells.view());
            seen.extend(
                blocks(&packed).map(|block| (block.form as u8, block.places.is_some(), block.patches.is_empty())),
            );
        }
        seen.sort_unstable();
        seen.dedup();
    }
    // Of 36: ten forms, dense or sparse, and all but doubles and large dictionaries with or without patches.
    assert!(seen.len() >= 35, "the data brings out only {seen:?}");
}

#[test]
fn each_odd_value_survives_among_any_others() {
    let rng = &mut seeded(1);
    for odd in ODD_VALUES {
        let mut cells = random_matrix(rng, 700, 60, true);
        cells.column_mut(0).fill(odd);
        cells.slice_mut(s![..;3, 1..20]).fill(odd);
        cells.slice_mut(s![..;699, ..]).fill(odd);
        assert_holds(&pack_whole(cells.view()), cells.view());
    }
}

#[test]
fn row_numbers_widen_at_65535_rows() {
    for rows in 65_533..=65_537 {
        let mut cells = random_matrix(&mut seeded(rows as u64), rows, 16, false);
        cells.column_mut(0).fill(0.0);
        cells.column_mut(1).fill(0.5);
        cells.row_mut(rows - 1).fill(std::f64::consts::PI);
        let packed = pack_whole(cells.view());
        assert_holds(&packed, cells.view());
        assert_eq!(packed.content.bands.parts(), 1);
        let sparse_rows = blocks(&packed).next().unwrap().places.unwrap();
        assert_eq!(matches!(sparse_rows, Indices::Short(_)), rows < 65_535);
        assert_eq!(packed.get(rows as u64 - 1, 1).unwrap(), std::f64::consts::PI);

        let by_default = PackedArray::pack(&cells, &PackOptions::default()).unwrap();
        assert_holds(&by_default, cells.view());
        assert_eq!(by_default.content.bands.parts(), if rows < 65_535 { 1 } else { 2 });
    }
}

#[test]
fn cells_columns_and_tiles_agree_in_any_memory_order() {
    for seed in 0..40 {
        let rng = &mut seeded(seed);
        let (rows, cols) = pick(rng, &[(700, 300), (40_000, 3), (3, 2000)]);
        let cells = random_matrix(rng, rows, cols, false);
        let packed = PackedArray::pack(&cells, &random_options(rng).scratch_bytes(400_000)).unwrap();
        for _ in 0..100 {
            let (row, col) = (rng.random_range(0..rows), rng.random_range(0..cols));
            assert_eq!(packed.get(row as u64, col as u64).unwrap().to_bits(), cells[[row, col]].to_bits());
        }
        let (top, left) = (rng.random_range(0..rows / 3), rng.random_range(0..cols));
        let (bottom, right) = (rng.random_range(top..=rows), rng.random_range(left..=cols));
        let column = packed.column(left as u64).unwrap().insert_axis(Axis(1));
        assert_same_bits(column.view(), cells.slice(s![.., left..=left]));

        let expected = cells.slice(s![top..bottom, left..right]);
        let (height, width) = expected.dim();
        for (by_columns, steps) in [false, true].into_iter().flat_map(|f| [(f, [1, 1]), (f, [-1, 1]), (f, [2, -2])]) {
            let mut frame = Array2::from_elem((2 * height + 1, 2 * width + 1).set_f(by_columns), -7.25);
            let mut view = frame.slice_mut(s![..;steps[0], ..;steps[1]]).slice_move(s![..height, ..width]);
            assert_eq!(packed.tile_into(top as u64, left as u64, view.view_mut()).unwrap(), non_zeros(expected));
            assert_same_bits(view.view(), expected);
            assert_holds(&pack_whole(view.view()), expected);
            view.fill(-7.25);
            assert!(frame.iter().all(|&cell| cell == -7.25), "cells outside the view were written");
        }
        for order in [Order::Rows, Order::Columns] {
            let mut out = Array2::from_elem((height, width).set_f(order == Order::Columns), -7.25);
            let memory = Memory::of_bytes(bytemuck::cast_slice_mut(out.as_slice_memory_order_mut().unwrap()), 8);
            let count = packed.read_to(top as u64..bottom as u64, left as u64..right as u64, order, &memory).unwrap();
            assert_eq!(count, non_zeros(expected));
            assert_same_bits(out.view(), expected);
        }
    }
}

#[test]
fn shapes_may_be_empty() {
    for (rows, cols) in [(0, 0), (0, 5), (5, 0)] {
        let cells = Array2::zeros((rows, cols));
        let packed = pack_whole(cells.view());
        assert_holds(&packed, cells.view());
        let (mut per_row, mut per_col) = (vec![1.0; rows], vec![1.0; cols]);
        packed.mul_vec(&per_col, &mut per_row).unwrap();
        packed.vec_mul(&per_row, &mut per_col).unwrap();
        assert_eq!([per_row, per_col], [vec![0.0; rows], vec![0.0; cols]]);
        assert_eq!(packed.column(0).ok().map(|column| column.len()), (cols > 0).then_some(0));
        assert_eq!(packed.get(0, 0).unwrap_err().kind(), ErrorKind::OutOfRange);
    }
}

#[test]
fn wrong_arguments_are_named() {
    fn shareable<T: Send + Sync>(value: T) -> T {
        value
    }
    let packed = shareable(pack_whole(Array2::ones((3, 2)).view()));
    let errors = [
        (packed.get(3, 0).err(), "row 3 is outside the 3 rows"),
        (packed.column(u64::MAX).err(), "column 18446744073709551615 is outside the 2 columns"),
        (packed.tile(.., 1..=2).err(), "columns 1..3 are outside the 2 columns"),
        (packed.tile(4.., ..).err(), "rows 4..3 are outside the 3 rows"),
        (packed.tile_into(2, 0, Array2::zeros((2, 2)).view_mut()).err(), "rows 2..4 are outside the 3 rows"),
        (packed.mul_vec(&[0.0; 3], &mut [0.0; 3]).err(), "the vector has 3 entries for 2 columns"),
        (packed.vec_mul(&[0.0; 3], &mut [0.0; 3]).err(), "the result has 3 entries for 2 columns"),
    ];
    for (error, message) in errors {
        assert_eq!(error.unwrap().to_string(), message);
    }
}

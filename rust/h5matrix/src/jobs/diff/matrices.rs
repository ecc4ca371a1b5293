//! Compares a sparse matrix with another matrix cell by cell, whether that one is CSR, CSC or dense.

use super::number::Number;
use super::tally::Tally;
use super::{Comparison, Difference, DifferenceKind, both};
use crate::element::{Element, ElementType};
use crate::error::{Result, unless_damaged};
use crate::format::datatype::Datatype;
use crate::matrix::Matrix;
use crate::object::{Object, ObjectKind};
use crate::pipeline::Order;

/// The attributes that only say how a matrix and its names are stored.
const OF_STORAGE: [&str; 8] = [
    "encoding-type",
    "encoding-version",
    "shape",
    "format",
    "h5sparse_format",
    "h5sparse_shape",
    "MATLAB_sparse",
    "DIMENSION_LIST",
];
const NAMES_AT_ONCE: u64 = 1 << 16;

/// The cells that are not zero, in row order.
type Entries = Box<dyn Iterator<Item = Result<([u64; 2], Number)>>>;

/// The two as matrices, if they are such and one is sparse. Roots stand for whole files, and are never taken so.
pub(super) fn of(objects: [&Object; 2]) -> Result<Option<[Matrix; 2]>> {
    if objects.iter().any(|it| it.path() == "/") || objects.iter().all(|it| it.kind() != ObjectKind::Group) {
        return Ok(None);
    }
    let [a, b] = objects.map(|object| {
        let matrix = object.file().matrix(object.path());
        // A group that merely holds a matrix is compared as a group.
        unless_damaged(matrix.map(|matrix| (matrix.object().address() == object.address()).then_some(matrix)))
    });
    Ok(a?.zip(b?).map(<[_; 2]>::from).filter(|matrices| matrices.iter().any(Matrix::is_sparse)))
}

impl Comparison<'_> {
    pub(super) fn matrices(&self, matrices: &[Matrix; 2], found: &mut Vec<Difference>) -> Result<()> {
        let (objects, path) = (matrices.each_ref().map(Matrix::object), matrices[0].object().path());
        self.attributes(objects, &OF_STORAGE, found)?;
        self.types(path, matrices.each_ref().map(|it| Datatype::of(it.element_type())).each_ref(), true, found)?;
        let shapes = matrices.each_ref().map(|matrix| [matrix.rows(), matrix.cols()]);
        if shapes[0] != shapes[1] {
            found.push(Difference::between(path, DifferenceKind::Shape, "shapes", shapes.map(|it| format!("{it:?}"))));
            return Ok(());
        }
        let cells = u128::from(shapes[0][0]) * u128::from(shapes[0][1]);
        found.extend(self.cells(matrices)?.difference(path, DifferenceKind::Values, cells, "values"));
        let transposed = matrices.each_ref().map(Matrix::transposed);
        for (noun, matrices) in [("row names", matrices), ("column names", &transposed)] {
            found.extend(row_names(matrices)?.difference(path, DifferenceKind::Names, matrices[0].rows().into(), noun));
        }
        Ok(())
    }

    fn cells(&self, matrices: &[Matrix; 2]) -> Result<Tally> {
        let by_columns = matrices.iter().all(|it| !it.is_sparse() || it.stored_order() == Order::Columns);
        // Both advance together, so the first one's progress is that of the whole.
        let reading = &self.options.reading;
        let options = [reading.clone(), reading.for_one_thread().threads(reading.threads)];
        let mut entries = [0, 1].map(|side| {
            let matrix = matrices[side].with_options(options[side].clone().bypassing_cache());
            entries(&if by_columns { matrix.transposed() } else { matrix })
        });
        let (mut next, mut tally) = (both(entries.each_mut().map(|it| it.next().transpose()))?, Tally::default());
        while let Some(cell) = next.iter().flatten().map(|&(cell, _)| cell).min() {
            let mut numbers = [Number::Integer(0); 2];
            for side in [0, 1] {
                if let Some((_, number)) = next[side].filter(|&(at, _)| at == cell) {
                    (numbers[side], next[side]) = (number, entries[side].next().transpose()?);
                }
            }
            if let Some(gap) = numbers[0].gap(numbers[1], self.options.tolerance) {
                let place = if by_columns { [cell[1], cell[0]] } else { cell };
                tally.add(place, gap, || Number::show(numbers).join(" and "));
            }
        }
        Ok(tally.placed(Vec::from))
    }
}

fn entries(matrix: &Matrix) -> Entries {
    match matrix.element_type() {
        ElementType::Float64 => entries_as(matrix, Number::Double),
        ElementType::Float32 => entries_as(matrix, Number::Single),
        ElementType::UInt64 => entries_as(matrix, |value: u64| Number::Integer(value.into())),
        ElementType::Int64 => entries_as(matrix, |value: i64| Number::Integer(value.into())),
        // Doubles hold all of these, and also the NaN of a missing value.
        _ => entries_as(matrix, |value: f64| match value.fract() == 0.0 {
            true => Number::Integer(value as i128),
            false => Number::Double(value),
        }),
    }
}

fn entries_as<T: Element>(matrix: &Matrix, number: fn(T) -> Number) -> Entries {
    Box::new(matrix.csr_blocks::<T>().flat_map(move |block| {
        let (first_row, (pointers, indices, values), error) = match block {
            Ok(block) => (block.first_row, block.values.into_parts(), None),
            Err(error) => (0, Default::default(), Some(Err(error))),
        };
        let mut row = 0;
        let entries = indices.into_iter().zip(values).enumerate().map(move |(position, (col, value))| {
            while pointers[row + 1] <= position {
                row += 1;
            }
            Ok(([first_row + row as u64, col.into()], number(value)))
        });
        entries.chain(error)
    }))
}

/// Names count only if both have them, since many forms of a matrix have no place for any.
fn row_names(matrices: &[Matrix; 2]) -> Result<Tally> {
    let (rows, mut tally) = (matrices[0].rows(), Tally::default());
    for start in (0..rows).step_by(NAMES_AT_ONCE as usize) {
        let part = |matrix: &Matrix| matrix.slice(start..rows.min(start + NAMES_AT_ONCE), ..)?.row_names();
        let [Some(a), Some(b)] = both(matrices.each_ref().map(part))? else { break };
        for (row, (a, b)) in (start..).zip(a.iter().zip(&b)).filter(|(_, (a, b))| a != b) {
            tally.add(row, f64::NAN, || format!("{a:?} and {b:?}"));
        }
    }
    Ok(tally.placed(|row| vec![row]))
}

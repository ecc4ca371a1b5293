//! R's NA among integers that have no marks of R.

use crate::element::ElementType;
use crate::error::Result;
use crate::matrix::conventions::Convention;
use crate::matrix::conventions::suspicion::{Look, Suspect};
use crate::matrix::table::{Meaning, StoredColumn, kind_of};
use crate::matrix::{Matrix, Table};
use crate::object::Value;

/// Other programs have little use for this number.
const NA: i32 = i32::MIN;

pub(super) fn signs(suspect: Suspect<'_>, look: &mut Look) -> Result<Option<String>> {
    let may_be_from_r = |it| matches!(it, Convention::Plain | Convention::Compound | Convention::AnnData);
    Ok(match (suspect.table, suspect.matrix) {
        (Some(table), _) if may_be_from_r(table.convention()) => {
            column_with_na(table, look)?.map(|name| format!("the column {name:?} holds {NA}, which is NA in R"))
        }
        (None, Some(matrix)) if may_be_from_r(matrix.convention()) => in_matrix(matrix, look)?,
        _ => None,
    })
}

/// Integers whose NA is known already are floats as a matrix.
fn in_matrix(matrix: &Matrix, look: &mut Look) -> Result<Option<String>> {
    let Some(store) = matrix.store.as_dense().filter(|_| matrix.element_type() == ElementType::Int32) else {
        return Ok(None);
    };
    let whole = [matrix.rows(), matrix.cols()];
    let seen = look.extent(whole, &[&store.dataset]);
    if let Some([rows, cols]) = seen
        && matrix.slice(..rows, ..cols)?.statistics()?.min == Some(Value::Integer(NA.into()))
    {
        return Ok(Some(format!("it holds {NA}, which is NA in R")));
    }
    // Few other programs let a matrix grow on every axis.
    let is_like_hdf5r = matches!(store.dataset.max_shape(), axes @ [_, _, ..] if axes.iter().all(Option::is_none));
    let has_unseen = seen != Some(whole) && !whole.contains(&0);
    Ok((is_like_hdf5r && has_unseen).then(|| format!("it is stored as R's hdf5r does it, where {NA} would be NA")))
}

fn column_with_na(table: &Table, look: &mut Look) -> Result<Option<String>> {
    let is_candidate = |column: &StoredColumn| {
        let is_plain = matches!(column.meaning, Meaning::Plain) && column.mask.is_none();
        is_plain && kind_of(column.values.datatype()) == Some(ElementType::Int32)
    };
    let table = table.without_index();
    let (places, datasets): (Vec<u64>, Vec<_>) =
        (0..).zip(table.stored()?).filter(|(_, it)| is_candidate(it)).map(|(place, it)| (place, &it.values)).unzip();
    let extent = (!places.is_empty()).then(|| look.extent([table.rows(), places.len() as u64], &datasets));
    let Some([rows, _]) = extent.flatten() else { return Ok(None) };
    for band in table.columns_at(&places)?.slice(..rows)?.bands()? {
        for (name, column) in band?.columns() {
            if column.as_slice().is_some_and(|values| values.contains(&NA)) {
                return Ok(Some(name.clone()));
            }
        }
    }
    Ok(None)
}

//! The shape of a SciPy matrix that h5io has written, which is a tuple, or is missing in older files.

use super::lookup::{all_of, as_group, check_length, has_member, member, numbers_at};
use super::sparse_groups::{CSR, SCIPY, line_count};
use crate::error::{Result, bail, ensure};
use crate::object::Group;

/// The attribute that has the Python type of each object.
pub(super) const KIND: &str = "TITLE";

/// Whether the shape has one item. SciPy keeps such an array as a row of CSR, which is also a column of CSC.
pub(super) fn is_vector(group: &Group) -> Result<bool> {
    member(group, "shape")?.as_ref().and_then(as_group).map_or(Ok(false), |shape| Ok(!has_member(&shape, "idx_1")?))
}

pub(super) fn shape(group: &Group, compressed: usize) -> Result<[u64; 2]> {
    if !has_member(group, "shape")? {
        let (lines, length) = (line_count(group, SCIPY)?, least_line_length(group)?);
        return Ok(if compressed == CSR { [lines, length] } else { [length, lines] });
    }
    let item = |name| {
        let item = group.group("shape")?.dataset(name)?;
        check_length(&item, 1).and_then(|()| Ok(numbers_at::<u64>(&item, &all_of(&item))?[0]))
    };
    Ok([item("idx_0")?, if is_vector(group)? { 1 } else { item("idx_1")? }])
}

/// SciPy lets a matrix without a shape end with its highest index. Finding that reads all indices.
fn least_line_length(group: &Group) -> Result<u64> {
    let highest = group.dataset(SCIPY[1])?.as_matrix()?.statistics()?.max;
    let Some(highest) = highest.and_then(|highest| highest.as_integer()) else {
        bail!(Corrupt, "there is no shape, and there are no indices that would tell it")
    };
    ensure!((0..u32::MAX.into()).contains(&highest), Corrupt, "there is no shape, and the highest index is {highest}");
    Ok(highest as u64 + 1)
}

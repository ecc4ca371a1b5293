//! What follows when the caller names a convention. The name is never passed over in silence.

use super::{Convention, column_major, refine};
use crate::error::{Result, error};
use crate::matrix::dense::DenseStore;
use crate::matrix::{Matrix, Table};
use crate::object::{Dataset, Object};

/// The conventions that have rules for a dataset without marks. The others are known by their marks alone.
const FOR_UNMARKED: [Convention; 4] = [Convention::R, Convention::NetCdf, Convention::Matlab, Convention::Octave];

/// The matrix of a dataset that no convention has recognised. MATLAB's `h5read` and Octave's `load` reverse its axes.
pub(super) fn unmarked(dataset: Dataset) -> Result<Matrix> {
    match dataset.file().assumptions().convention {
        Some(named @ (Convention::Matlab | Convention::Octave))
            if !dataset.can_unfold() && refine(Convention::Plain, &dataset) == Convention::Plain =>
        {
            column_major::dense(named, dataset)
        }
        _ => Ok(Convention::Plain.matrix(DenseStore::unfolding(dataset)?)),
    }
}

impl Matrix {
    /// Refuses the matrix, or warns of it, if the caller has named a convention that it does not follow.
    pub(in crate::matrix) fn held_to_named(self) -> Result<Self> {
        check(self.object(), || self.convention()).map(|()| self)
    }
}

impl Table {
    /// As [`Matrix::held_to_named`].
    pub(in crate::matrix) fn held_to_named(self) -> Result<Self> {
        check(self.object(), || self.convention()).map(|()| self)
    }
}

fn check(object: &Object, convention: impl FnOnce() -> Convention) -> Result<()> {
    use Convention::{AnnData, Biom, Compound, Loom, Plain, R, Seurat, TenX};
    let Some(named) = object.file().assumptions().convention else { return Ok(()) };
    let found = convention();
    let reason = match (named, found) {
        _ if named == found => return Ok(()),
        // R's NA holds within these, so they keep their own names.
        (Plain, Compound) | (R, Plain | Compound | AnnData | TenX | Biom | Loom | Seurat) => return Ok(()),
        (_, Plain | Compound) if !FOR_UNMARKED.contains(&named) => {
            let names = FOR_UNMARKED.map(Convention::option_name).join(", ");
            let refusal = error!(
                InvalidArgument,
                "this has no marks of the convention {named}; the conventions for a dataset without marks are {names}"
            );
            return Err(object.blame(refusal));
        }
        (_, Plain | Compound) => "it has no rule for this".into(),
        _ => format!("the marks of {found} come first"),
    };
    if object.file().is_first_warning_about(object.address()) {
        log::warn!(
            "{}: {}: the convention {named} is not applied, since {reason}",
            object.file().name(),
            object.path()
        );
    }
    Ok(())
}

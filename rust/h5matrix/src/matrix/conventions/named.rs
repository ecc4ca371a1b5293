//! What follows when the caller names a convention. The name is never passed over in silence.

use super::{Convention, Rules, Unmarked, column_major, refine, rules};
use crate::error::{Result, error};
use crate::matrix::dense::DenseStore;
use crate::matrix::{Matrix, Table};
use crate::object::{Dataset, Object};

/// The matrix of a dataset that no convention has recognised. MATLAB's `h5read` and Octave's `load` reverse its axes.
pub(super) fn unmarked(dataset: Dataset) -> Result<Matrix> {
    match dataset.file().assumptions().convention {
        Some(named)
            if Rules::named(named).unmarked == Unmarked::Reversed
                && !dataset.can_unfold()
                && refine(Convention::Plain, &dataset)? == Convention::Plain =>
        {
            column_major::dense(named, dataset)
        }
        _ => Ok(Convention::Plain.matrix(DenseStore::unfolding(dataset)?)),
    }
}

impl Matrix {
    /// Refuses the matrix, or warns of it, if the caller has named a convention that it does not follow.
    pub(in crate::matrix) fn held_to_named(self) -> Result<Self> {
        check(self.object(), || self.try_convention()).map(|()| self)
    }
}

impl Table {
    /// As [`Matrix::held_to_named`].
    pub(in crate::matrix) fn held_to_named(self) -> Result<Self> {
        check(self.object(), || Ok(self.convention())).map(|()| self)
    }
}

fn check(object: &Object, convention: impl FnOnce() -> Result<Convention>) -> Result<()> {
    use Convention::{Compound, Plain, R};
    let Some(named) = object.file().assumptions().convention else { return Ok(()) };
    let found = convention()?;
    let reason = match (named, found) {
        _ if named == found => return Ok(()),
        (Plain, Compound) | (R, Plain | Compound) => return Ok(()),
        (R, _) if Rules::named(found).heeds_r => return Ok(()),
        (_, Plain | Compound) if Rules::named(named).unmarked == Unmarked::Refused => {
            let others = rules::ALL.iter().filter(|rules| rules.unmarked != Unmarked::Refused);
            let names = Vec::from_iter(others.map(|rules| rules.convention.option_name())).join(", ");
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

//! For calls that make doubles of a matrix without being asked to: they must not round an integer in silence.

use super::Matrix;
use crate::element::{Rounding, RoundingWatch};
use crate::error::Result;

impl Matrix {
    /// The same matrix, whose reads as doubles tell the watch if they round an integer.
    pub(crate) fn watching_rounding(&self) -> (Self, RoundingWatch) {
        let watch = RoundingWatch::default();
        (self.with_rounding(Rounding::Noted(watch.clone())), watch)
    }

    /// Logs one warning if the watch has seen an integer rounded.
    pub(crate) fn warn_of_rounding(&self, watch: &RoundingWatch) {
        if let Some(example) = watch.example() {
            let (file, path) = (self.object().file().name(), self.object().path());
            log::warn!("{file}: {path}: integers beyond 2^53, such as {example}, were rounded to float64");
        }
    }

    /// Runs `read` on this matrix, and warns if that rounds an integer, unless the caller is watching for it.
    pub(crate) fn with_rounding_warning<T>(&self, read: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        if !matches!(self.options.rounding, Rounding::Allowed) {
            return read(self);
        }
        let (watched, watch) = self.watching_rounding();
        read(&watched).inspect(|_| self.warn_of_rounding(&watch))
    }

    pub(crate) fn with_rounding(&self, rounding: Rounding) -> Self {
        let mut matrix = self.clone();
        matrix.options.rounding = rounding;
        matrix
    }
}

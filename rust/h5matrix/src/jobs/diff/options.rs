//! What a caller can say about a comparison.

use std::ops::ControlFlow;

use super::number::Tolerance;
use crate::pipeline::ReadOptions;

/// How [`diff`](crate::diff) compares. By default numbers must be exactly equal, and of the same type.
///
/// Two finite numbers are equal if `|a - b| <= absolute + relative * |b|`, as in NumPy's `isclose`.
#[derive(Clone, Debug, Default)]
pub struct DiffOptions {
    pub(super) tolerance: Tolerance,
    pub(super) ignores_number_types: bool,
    pub(super) reading: ReadOptions,
}

impl DiffOptions {
    /// Lets numbers differ by this much. It must be finite and not negative.
    pub fn absolute_tolerance(self, absolute: f64) -> Self {
        Self { tolerance: Tolerance { absolute, ..self.tolerance }, ..self }
    }

    /// Lets numbers differ by this share of the one in the second object. It must be finite and not negative.
    pub fn relative_tolerance(self, relative: f64) -> Self {
        Self { tolerance: Tolerance { relative, ..self.tolerance }, ..self }
    }

    /// Compares numbers by their values alone, so that 2 as `i32` equals 2 as `f64`.
    pub fn ignore_number_types(self) -> Self {
        Self { ignores_number_types: true, ..self }
    }

    /// Uses at most this many threads, like [`ReadOptions::threads`].
    pub fn threads(self, threads: usize) -> Self {
        Self { reading: self.reading.threads(threads), ..self }
    }

    /// Reports the elements that have been compared and their total, and can cancel, like [`ReadOptions::progress`].
    pub fn progress(self, progress: impl Fn(u64, u64) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self { reading: self.reading.progress(progress), ..self }
    }
}

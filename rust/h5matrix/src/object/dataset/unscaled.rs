//! Warns when the stored numbers of a dataset are read although its attributes say that they stand for others.

use std::sync::atomic::Ordering::Relaxed;

use super::Dataset;
use crate::object::Value;

/// The attributes by which netCDF scales a variable, each with the value that changes nothing.
pub(crate) const SCALING_ATTRIBUTES: [(&str, f64); 2] = [("scale_factor", 1.0), ("add_offset", 0.0)];

impl Dataset {
    /// Logs once for each dataset of an open file. Only a handle's first read looks at the attributes.
    pub(crate) fn warn_if_unscaled(&self) {
        if self.stored.was_read.swap(true, Relaxed) {
            return;
        }
        let is_set = |(name, neutral): (&str, f64)| {
            let attribute = self.find_attribute(name).ok().flatten().filter(|found| found.space.count() == 1);
            let values = attribute.and_then(|attribute| attribute.read_values().ok()).unwrap_or_default();
            values.first().and_then(Value::as_f64).is_some_and(|value| value != neutral)
        };
        if SCALING_ATTRIBUTES.into_iter().any(is_set) && self.file().is_first_warning_about(self.address()) {
            log::warn!(
                "{}: {}: these are the stored numbers, without its scale_factor and add_offset; open it as a variable for \
                 the values that netCDF gives",
                self.file().name(),
                self.path()
            );
        }
    }
}

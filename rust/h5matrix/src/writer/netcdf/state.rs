//! What is known of a variable's values between their writing and the commit.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use super::variable::value_of;
use crate::error::Result;
use crate::format::datatype::{Datatype, TypeClass};
use crate::matrix::UndeclaredBlanks;
use crate::matrix::conventions::Attributes;
use crate::matrix::conventions::netcdf::Fingerprints;
use crate::matrix::conventions::netcdf::layout::{FILL_VALUE, default_fill};
use crate::pipeline::Output;
use crate::pipeline::parallel::lock;
use crate::writer::attribute::encode_attribute;
use crate::writer::tree::AttributesOf;
use crate::writer::{AttributeValue, OpenDataset, Writer};

#[derive(Default)]
pub(in crate::writer) struct VariableState {
    pub blanks: UndeclaredBlanks,
    /// Those of coordinates that were written whole, since a writer cannot read them before the commit.
    pub(super) fingerprints: Mutex<Option<Fingerprints>>,
}

impl VariableState {
    pub(in crate::writer) fn forget_values(&self) {
        *lock(&self.fingerprints) = None;
    }
}

impl Writer {
    /// Declares the default fill value of an integer variable in which it stands for NaN, since xarray masks only what an
    /// attribute names. Other variables go without, or xarray would load them as floats.
    pub(in crate::writer) fn settle_default_fill(
        &mut self,
        output: &Output,
        node: usize,
        dataset: &OpenDataset,
    ) -> Result<()> {
        let UndeclaredBlanks { has_nan, has_number } = &dataset.variable.blanks;
        if has_number.swap(false, Relaxed) {
            log::warn!(
                "{}: {}: some values equal netCDF's default fill value for their type, and will read as missing; set \
                 another fill value or a wider type",
                self.shared.name,
                dataset.path
            );
        }
        let TypeClass::Integer(number) = dataset.description.datatype.type_class() else { return Ok(()) };
        if let Some((kind, fill)) = number.element_type().and_then(|kind| Some((kind, default_fill(kind)?)))
            && has_nan.swap(false, Relaxed)
            && !AttributesOf(&self.tree, node).has(FILL_VALUE)?
        {
            let value = AttributeValue::of(&Datatype::of(kind), &[1], [value_of(fill)]);
            self.tree.set_attribute(node, encode_attribute(&mut self.heap, output, FILL_VALUE, value)?);
        }
        Ok(())
    }
}

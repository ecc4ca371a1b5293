//! CSV and TSV.

use super::input::Input;
use super::target::Target;
use crate::error::{Result, bail};

#[derive(Clone, Debug, Default)]
pub(super) struct CsvOptions {}

pub(super) fn import(_: &mut Input<'_>, _: &mut Target<'_>, _: &CsvOptions, _: bool) -> Result<()> {
    bail!(Unsupported, "CSV is not imported")
}

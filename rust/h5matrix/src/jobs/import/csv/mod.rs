//! CSV and TSV, as people save them.
//!
//! The first records settle the [`Layout`], or stop the import with the option that would. The rest is cut into blocks
//! of whole records, which are parsed on all cores and appended in order.

mod blocks;
mod cells;
mod delimiter;
mod fault;
mod header;
mod kinds;
mod layout;
mod matrix;
mod options;
mod rows;
mod sample;
mod spelling;
mod start;
mod table;
mod value;

use self::layout::Layout;
pub(super) use self::options::CsvOptions;
use self::spelling::Spelling;
use super::input::Input;
use super::target::Target;
use crate::error::Result;

pub(super) fn import(input: &mut Input<'_>, target: &mut Target<'_>, options: &CsvOptions, is_tsv: bool) -> Result<()> {
    let spelling = Spelling::new(options, target.caller)?;
    let start = start::open(input, options, &spelling, is_tsv)?;
    let (layout, header) = Layout::read(input, start, spelling, options, target.col_names())?;
    match options.table {
        true => table::import(input, target, &layout, header),
        false => matrix::import(input, target, &layout, header),
    }
}

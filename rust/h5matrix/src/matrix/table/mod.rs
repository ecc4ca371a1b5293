//! Tables: named, typed columns with missing values.
//!
//! A [`Table`] is a selection of rows and columns from a [`TableStore`], which each convention implements for its own
//! layout. The store says where a column lies, as a [`StoredColumn`]. Reading gives a [`TableBlock`] of [`Column`]s.

mod block;
mod blocks;
mod column;
mod placement;
#[cfg(feature = "serde")]
mod records;
mod split;
mod stored;
pub(crate) mod time_text;
mod times;
mod view;

pub use block::TableBlock;
pub(crate) use block::{UNNAMED_INDEX, in_column};
pub use blocks::TableBlocks;
pub(crate) use column::with_numbers;
pub use column::{Column, ColumnValues, TimeUnit};
pub(crate) use stored::{Labels, Meaning, StoredColumn, is_boolean, kind_of};
pub(crate) use times::{TimeFormat, UTC_COLUMNS, seconds_and_nanoseconds};
pub use view::Table;
pub(crate) use view::{Index, TableStore};

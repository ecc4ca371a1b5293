//! Recognises tables, and makes one of all that a file says about an axis of a matrix.

use std::sync::Arc;

use super::lookup::as_group;
use super::{Convention, Side, anndata, compound, loom, pandas, refine, seurat};
use crate::error::{Result, bail, error};
use crate::matrix::Table;
use crate::matrix::arranged::Arrangement;
use crate::matrix::table::{Index, StoredColumn, TableStore, UNNAMED_INDEX};
use crate::object::Object;
use crate::pipeline::Picks;

/// The table that an object is.
pub(in crate::matrix) fn table(object: &Object) -> Result<Table> {
    let Some(group) = as_group(object) else {
        let dataset = object.clone().into_dataset()?;
        return match anndata::is_frame(object)? && anndata::is_annotation(object)? {
            true => anndata::Frame::Records(dataset).table(object),
            false => loom::table(&dataset)?.map_or_else(|| compound::table(&dataset), Ok),
        };
    };
    if let Some(table) = seurat::table(&group)? {
        return Ok(table);
    }
    if anndata::is_frame(object)? {
        return anndata::Frame::Group(group).table(object);
    }
    pandas::table(&group)?.ok_or_else(|| error!(WrongKind, "this group is not a data frame of AnnData or pandas"))
}

/// A [`Side`] that owns its object.
struct Annotations {
    convention: Convention,
    object: Object,
    axis: usize,
    extent: u64,
    arrangement: Option<Arrangement>,
}

impl Side<'_> {
    /// The annotations and the names of the picked rows or columns, unless there are neither.
    pub(in crate::matrix) fn table(&self, picks: Arc<Picks>) -> Result<Option<Table>> {
        let (names, &Self { convention, object, axis, extent, arrangement }) = (self.annotation_names()?, self);
        if names.is_empty() && self.names(&Picks::default())?.is_none() {
            return Ok(None);
        }
        let store = Annotations { convention, object: object.clone(), axis, extent, arrangement: arrangement.cloned() };
        Ok(Some(Table::new((object, refine(convention, object)?), picks, names, store)))
    }
}

impl Annotations {
    fn side(&self) -> Side<'_> {
        let Self { convention, ref object, axis, extent, ref arrangement } = *self;
        Side { convention, object, axis, extent, arrangement: arrangement.as_ref() }
    }
}

impl TableStore for Annotations {
    fn column(&self, _: usize, name: &str) -> Result<StoredColumn> {
        let Some(column) = self.side().column(name)? else { bail!(NotFound, "there is no such annotation") };
        column.of_length(self.extent)
    }

    fn index(&self) -> Result<Option<Index>> {
        let Some(frame) = anndata::frame_of(&self.side())? else {
            let name = self.side().own_label()?.unwrap_or_else(|| UNNAMED_INDEX.into());
            return Ok(Some(Index { name, column: None }));
        };
        let (name, index) = frame.index()?;
        Ok(Some(Index { name, column: Some(index.of_length(self.extent)?) }))
    }

    fn row_names(&self, rows: &Picks) -> Result<Option<Vec<String>>> {
        self.side().names(rows)
    }
}

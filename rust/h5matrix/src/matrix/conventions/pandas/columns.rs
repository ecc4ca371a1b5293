//! A frame or series as a table, with all its columns.

use std::sync::{Arc, OnceLock};

use super::fixed::is_by_rows;
use super::label::{Spelling, unit_of};
use super::objects::Objects;
use super::{Content, Format, columns_of, format_of, spelled, unknown_encoding};
use crate::error::{Result, bail, ensure, get_or_try_init};
use crate::matrix::table::{Index, Meaning, StoredColumn, TableStore, TimeFormat};
use crate::matrix::{Convention, Table};
use crate::object::{Dataset, Group};
use crate::pipeline::Picks;

struct Columns {
    group: Group,
    format: Box<dyn Format>,
    rows: u64,
    /// The block of each column, and its place in that.
    places: Vec<(usize, u64)>,
    /// For each block, its objects if it is a pickle that has been opened.
    pickles: Vec<OnceLock<Arc<Objects>>>,
}

pub(in crate::matrix::conventions) fn table(group: &Group) -> Result<Option<Table>> {
    let Some(format) = format_of(group)? else { return Ok(None) };
    if let Some(table) = format.by_columns() {
        return super::by_columns::table(table).map(Some);
    }
    let columns = columns_of(&*format, |content| content != Content::Level)?;
    let (labels, places) = columns.into_iter().map(|(label, block, place)| (label, (block, place))).unzip();
    let (names, rows) = (spelled(group, labels)?, format.rows()?);
    let pickles = format.blocks().iter().map(|_| OnceLock::new()).collect();
    let store = Columns { group: group.clone(), format, rows, places, pickles };
    Ok(Some(Table::new((group, Convention::Pandas), Picks::range(0..rows).into(), names, store)))
}

impl Columns {
    fn objects(&self, block: usize) -> Result<Arc<Objects>> {
        let name = &self.format.blocks()[block].name;
        let (dataset, width) = (self.group.dataset(name)?, self.places.iter().filter(|it| it.0 == block).count());
        let has_rows = width == 1 || self.rows == 0 || is_by_rows(&dataset)?;
        ensure!(has_rows, Unsupported, "{name} is not stored with a row for each row of the frame");
        Ok(Objects::new(dataset, [self.rows, width as u64]))
    }
}

impl TableStore for Columns {
    fn column(&self, number: usize, _: &str) -> Result<StoredColumn> {
        let (block, place) = self.places[number];
        match self.format.blocks()[block].content {
            Content::Pickled => Ok(get_or_try_init(&self.pickles[block], || self.objects(block))?.column(place)),
            Content::Complex => bail!(WrongType, "it holds complex numbers; read them as a dataset"),
            _ => self.format.column(block, place, self.rows),
        }
    }

    fn index(&self) -> Result<Option<Index>> {
        self.format.stored_index(self.rows).map(Some)
    }

    fn row_names(&self, rows: &Picks) -> Result<Option<Vec<String>>> {
        spelled(&self.group, self.format.index(self.rows, rows)?).map(Some)
    }
}

impl Spelling<'_> {
    /// Whether the elements are whole days, which are given as text.
    pub(super) fn is_days(&self) -> bool {
        self.kind == "date"
    }

    /// The elements as a column of the frame in `group`.
    pub(super) fn column(&self, group: &Group, values: Dataset) -> Result<StoredColumn> {
        let is_duration = self.kind.starts_with("timedelta64");
        let meaning = match values.datatype().number() {
            None => match unknown_encoding(group)? {
                Some(encoding) => bail!(Unsupported, "strings in the encoding {encoding:?} are not supported"),
                None => Meaning::Text { is_latin1: !self.is_utf8, missing: self.missing.clone() },
            },
            Some(_) if is_duration || self.kind.starts_with("datetime64") => {
                Meaning::Times { format: TimeFormat::new(is_duration, unit_of(self.kind)), is_utc: self.has_zone }
            }
            Some(_) => Meaning::Plain,
        };
        Ok(StoredColumn::new(values, meaning))
    }
}

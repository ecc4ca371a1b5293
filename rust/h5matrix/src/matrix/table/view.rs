//! A table, or a part of one, that has not been read yet.

use std::collections::HashMap;
use std::fmt;
use std::ops::RangeBounds;
use std::sync::{Arc, OnceLock};

use super::block::no_column;
use super::stored::read_columns;
use super::{Column, ColumnValues, Meaning, StoredColumn, TableBlock, in_column};
use crate::element::FloatLayout;
use crate::error::{Error, Result, error, get_or_try_init};
use crate::matrix::view::checked_range;
use crate::matrix::{Convention, conventions};
use crate::object::{File, Object};
use crate::pipeline::{Picks, ReadOptions};

/// One way of keeping a table in a file. All columns that it gives have the table's number of rows.
pub(crate) trait TableStore: Send + Sync {
    /// The column with this place and name.
    fn column(&self, number: usize, name: &str) -> Result<StoredColumn>;

    /// Announces the columns that are opened next, for a store in which each is an object of its own.
    fn look_ahead(&self, _names: &mut dyn Iterator<Item = &str>) {}

    fn index(&self) -> Result<Option<Index>> {
        Ok(None)
    }

    /// The index as text.
    fn row_names(&self, _rows: &Picks) -> Result<Option<Vec<String>>> {
        Ok(None)
    }
}

pub(crate) struct Index {
    pub name: String,
    /// `None` if the index is not one column, and so is given as the row names.
    pub column: Option<StoredColumn>,
}

/// What all parts of one table share. Columns are opened when they are first chosen.
struct Whole {
    object: Object,
    convention: Convention,
    store: Box<dyn TableStore>,
    names: Vec<String>,
    opened: Vec<OnceLock<Box<StoredColumn>>>,
    index: OnceLock<Option<Index>>,
}

/// The name of a column of categories, and for each of its labels whether it is kept.
type KeptLabels = (String, Vec<bool>);

/// Leaves out categories.
struct Recoding {
    labels: Arc<Column>,
    /// The new code for each old one.
    codes: Vec<i32>,
}

/// A table in a file, or a part of one: a compound dataset, or a data frame of AnnData or pandas. It holds no values, and
/// is cheap to clone and to narrow. A column that cannot be read is an error only if it is among those that are read.
///
/// ```
/// use h5matrix::{Column, File, TableBlock, TableFormat, WriteOptions, Writer};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("people.h5");
/// # let people = TableBlock::new([("age", Column::from(vec![31u8, 47, 5])), ("town", vec!["Oslo", "Lima", "Pune"].into())])?;
/// # let mut out = Writer::create(&path)?;
/// # out.write_table("/people", &people, TableFormat::Compound, &WriteOptions::default())?;
/// # out.commit()?;
/// let people = File::open(&path)?.table("/people")?;
/// let block = people.select_columns(&["age"])?.slice(1..)?.read()?;
/// assert_eq!(block.column("age")?.as_slice(), Some(&[47u8, 5][..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Table {
    whole: Arc<Whole>,
    pub(super) rows: Arc<Picks>,
    /// Places in the whole table.
    columns: Arc<[usize]>,
    has_index: bool,
    recodings: Arc<HashMap<usize, Recoding>>,
    pub(super) options: ReadOptions,
}

impl File {
    /// The table at `path`: a compound dataset, an AnnData data frame, or a pandas frame or series. It reads no values.
    pub fn table(&self, path: &str) -> Result<Table> {
        Table::open(&self.object(path)?)?.held_to_named()
    }
}

impl Table {
    pub(crate) fn open(object: &Object) -> Result<Self> {
        conventions::table(object).map_err(|error| object.blame(error))
    }

    pub(in crate::matrix) fn new(
        (object, convention): (&Object, Convention),
        rows: Arc<Picks>,
        names: Vec<String>,
        store: impl TableStore + 'static,
    ) -> Self {
        let (columns, opened) = ((0..names.len()).collect(), names.iter().map(|_| OnceLock::new()).collect());
        let (object, store, index) = (object.clone(), Box::new(store), OnceLock::new());
        let whole = Arc::new(Whole { object, convention, store, names, opened, index });
        Self { whole, rows, columns, has_index: true, recodings: Arc::default(), options: ReadOptions::default() }
    }

    /// A table of so many rows, with no columns and no index.
    pub(crate) fn numbered(object: &Object, rows: u64) -> Self {
        struct Empty;

        impl TableStore for Empty {
            fn column(&self, _: usize, name: &str) -> Result<StoredColumn> {
                Err(no_column(name, [].iter()))
            }
        }

        Self::new((object, Convention::Plain), Picks::range(0..rows).into(), Vec::new(), Empty)
    }

    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.rows.len()
    }

    /// The names of the columns, in order. The index is not among them.
    pub fn column_names(&self) -> Vec<String> {
        self.names().cloned().collect()
    }

    fn names(&self) -> impl ExactSizeIterator<Item = &String> {
        self.columns.iter().map(|&column| &self.whole.names[column])
    }

    /// The dataset or group that holds the table, or the matrix whose annotations it is.
    pub fn object(&self) -> &Object {
        &self.whole.object
    }

    /// Whose rules make this table of what is stored.
    pub fn convention(&self) -> Convention {
        self.whole.convention
    }

    /// A range of rows. Reading an empty one tells the columns' types, and the labels of categories.
    pub fn slice(&self, rows: impl RangeBounds<u64>) -> Result<Self> {
        let rows = checked_range(0, rows, self.rows()).map_err(|error| self.blame(error))?;
        Ok(Self { rows: self.rows.slice(rows).into(), ..self.clone() })
    }

    /// The rows with these indices, in this order. They may repeat. A read still decodes each chunk once.
    pub fn select_rows(&self, indices: &[u64]) -> Result<Self> {
        let select = || {
            let (last, rows) = (indices.iter().max(), self.rows());
            match last {
                Some(&last) if last >= rows => Err(error!(OutOfRange, "row {last} is outside the {rows} rows")),
                _ => self.rows.select(indices),
            }
        };
        Ok(Self { rows: select().map_err(|error| self.blame(error))?.into(), ..self.clone() })
    }

    /// As [`Table::select_rows`].
    pub(crate) fn pick(&self, rows: &Picks) -> Result<Self> {
        if let Some(range) = rows.as_range() {
            return self.slice(range);
        }
        let mut indices = Vec::new();
        crate::storage::memory::reserve(&mut indices, rows.len()).map_err(|error| self.blame(error))?;
        indices.extend(rows.indices());
        self.select_rows(&indices)
    }

    /// The columns with these names, in this order. Of several with one name, which pandas allows, the first is taken.
    pub fn select_columns(&self, names: &[impl AsRef<str>]) -> Result<Self> {
        let places = self.columns.iter().rev().map(|&column| (&*self.whole.names[column], column));
        let places: HashMap<&str, usize> = places.collect();
        let find = |name: &str| places.get(name).copied().ok_or_else(|| self.blame(no_column(name, self.names())));
        Ok(Self { columns: names.iter().map(|name| find(name.as_ref())).collect::<Result<_>>()?, ..self.clone() })
    }

    /// The columns at these places, which tells apart those of one name.
    pub(crate) fn columns_at(&self, places: &[u64]) -> Result<Self> {
        let find = |&place: &u64| {
            let column = usize::try_from(place).ok().and_then(|place| self.columns.get(place).copied());
            let outside = || error!(OutOfRange, "column {place} is outside the {} columns", self.columns.len());
            column.ok_or_else(|| self.blame(outside()))
        };
        Ok(Self { columns: places.iter().map(find).collect::<Result<_>>()?, ..self.clone() })
    }

    /// The places of the columns that are stored as float16, and read as wider floats.
    pub(crate) fn float16_columns(&self) -> Result<Vec<u64>> {
        let stored = self.stored().map_err(|error| self.blame(error))?;
        let layout = |place: usize| stored[place].values.datatype().number()?.narrow_float();
        let places = (0..self.columns.len()).filter(|&place| layout(place) == Some(FloatLayout::HALF));
        Ok(places.map(|place| place as u64).collect())
    }

    /// The places of the columns whose rows are all stored in one element.
    pub(crate) fn serialized_columns(&self) -> Result<Vec<u64>> {
        let stored = self.stored().map_err(|error| self.blame(error))?;
        Ok((0..self.width())
            .filter(|&place| matches!(stored[place as usize].meaning, Meaning::Serialized(_)))
            .collect())
    }

    /// The same columns without the index, which then is not read.
    pub fn without_index(&self) -> Self {
        Self { has_index: false, ..self.clone() }
    }

    /// The same table, read with these options.
    pub fn with_options(&self, options: ReadOptions) -> Self {
        Self { options, ..self.clone() }
    }

    pub(crate) fn read_options(&self) -> &ReadOptions {
        &self.options
    }

    /// The number of columns.
    pub(crate) fn width(&self) -> u64 {
        self.columns.len() as u64
    }

    /// The place of each row in the whole table.
    pub(crate) fn row_numbers(&self) -> impl Iterator<Item = u64> {
        self.rows.indices()
    }

    /// A range of columns.
    pub(crate) fn slice_columns(&self, columns: impl RangeBounds<u64>) -> Result<Self> {
        self.columns_at(&Vec::from_iter(checked_range(1, columns, self.width()).map_err(|error| self.blame(error))?))
    }

    /// Reads the columns and the index, with one pass over the chunks of each dataset that holds some of them.
    pub fn read(&self) -> Result<TableBlock> {
        self.read_block().map_err(|error| self.blame(error))
    }

    /// Reads one column.
    pub fn column(&self, name: &str) -> Result<Column> {
        Ok(self.select_columns(&[name])?.without_index().read()?.columns.remove(0).1)
    }

    /// The index as text, if there is one. [`Table::read`] gives it in its own type.
    pub fn row_names(&self) -> Result<Option<Vec<String>>> {
        let names = if self.has_index { self.whole.store.row_names(&self.rows) } else { Ok(None) };
        names.map_err(|error| self.blame(error))
    }

    pub(super) fn index(&self) -> Result<Option<&Index>> {
        if !self.has_index {
            return Ok(None);
        }
        get_or_try_init(&self.whole.index, || self.whole.store.index()).map(Option::as_ref).map_err(in_index)
    }

    /// The chosen columns, and then the index if it is stored as one.
    pub(in crate::matrix) fn stored(&self) -> Result<Vec<&StoredColumn>> {
        let Whole { store, names, opened, .. } = &*self.whole;
        let open = |(position, &number): (usize, &usize)| {
            let name = &names[number];
            if opened[number].get().is_none() {
                store.look_ahead(&mut self.columns[position..].iter().map(|&later| names[later].as_str()));
            }
            get_or_try_init(&opened[number], || store.column(number, name).map(Box::new))
                .map(|column| &**column)
                .map_err(|error| in_column(name, error))
        };
        let mut stored = self.columns.iter().enumerate().map(open).collect::<Result<Vec<_>>>()?;
        stored.extend(self.index()?.and_then(|index| index.column.as_ref()));
        Ok(stored)
    }

    fn read_block(&self) -> Result<TableBlock> {
        let rows = usize::try_from(self.rows()).map_err(|_| error!(TooLarge, "the rows are too many to hold"))?;
        let name = |number: usize, error| match self.columns.get(number) {
            Some(&column) => in_column(&self.whole.names[column], error),
            None => in_index(error),
        };
        let mut columns = read_columns(&self.stored()?, &self.rows, &self.options, &name)?;
        let index = match self.index()? {
            Some(Index { name, column: Some(_) }) => columns.pop().map(|index| (name.clone(), index)),
            Some(Index { name, column: None }) => {
                self.row_names().map_err(in_index)?.map(|names| (name.clone(), names.into()))
            }
            None => None,
        };
        let recode = |(number, column): (&usize, Column)| match self.recodings.get(number) {
            Some(recoding) => Ok((self.whole.names[*number].clone(), recoding.apply(column)?)),
            None => Ok((self.whole.names[*number].clone(), column)),
        };
        Ok(TableBlock { rows, columns: self.columns.iter().zip(columns).map(recode).collect::<Result<_>>()?, index })
    }

    /// Leaves out the categories that none of these rows has, as anndata does in a subset. Also tells, for each column
    /// of categories, which of its labels are kept. This reads the codes.
    pub(crate) fn without_unused_categories(&self) -> Result<(Self, Vec<KeptLabels>)> {
        let plain = Self { has_index: false, recodings: Arc::default(), ..self.clone() };
        let (mut recodings, mut kept) = (HashMap::new(), Vec::new());
        for (&number, stored) in self.columns.iter().zip(plain.stored().map_err(|error| self.blame(error))?) {
            if !stored.is_coded() {
                continue;
            }
            let only = Self { columns: [number].into(), ..plain.clone() };
            let (name, empty) = only.slice(..0)?.read()?.columns.remove(0);
            let ColumnValues::Categories { labels, .. } = empty.values() else { continue };
            let mut is_used = vec![false; labels.len()];
            for block in only.bands()? {
                if let ColumnValues::Categories { codes, .. } = block?.columns[0].1.values() {
                    codes.iter().filter(|&&code| code >= 0).for_each(|&code| is_used[code as usize] = true);
                }
            }
            recodings.insert(number, Recoding::new(labels, &is_used).map_err(|error| self.blame(error))?);
            kept.push((name, is_used));
        }
        Ok((Self { recodings: recodings.into(), ..self.clone() }, kept))
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        self.object().blame(error)
    }
}

impl Recoding {
    fn new(labels: &Column, is_used: &[bool]) -> Result<Self> {
        let used = Vec::from_iter((0..is_used.len()).filter(|&code| is_used[code]));
        let mut codes = vec![-1; is_used.len()];
        used.iter().zip(0..).for_each(|(&old, new)| codes[old] = new);
        Ok(Self { labels: labels.select(&used)?.into(), codes })
    }

    fn apply(&self, column: Column) -> Result<Column> {
        let (mut values, mask) = column.into_parts();
        if let ColumnValues::Categories { codes, labels, .. } = &mut values {
            codes.iter_mut().filter(|code| **code >= 0).for_each(|code| *code = self.codes[*code as usize]);
            *labels = Arc::clone(&self.labels);
        }
        Column::new(values, mask)
    }
}

fn in_index(error: Error) -> Error {
    error.about("the index")
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Table({} x {} of {:?})", self.rows(), self.columns.len(), self.object())
    }
}

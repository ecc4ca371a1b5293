//! AnnData's dataframes and their columns.

use super::layout::{CATEGORIES, CODES, COLUMN_ORDER, ENCODING_TYPE, Encoding, INDEX, MASK, ORDERED, VALUES};
use crate::error::{Result, ensure, error, unless_damaged};
use crate::format::datatype::{Member, TypeClass};
use crate::format::listings::Members;
use crate::matrix::conventions::annotation::{plain, read_names};
use crate::matrix::conventions::lookup::{all_of, as_group, flag, has, numbers_at, picked, split_path};
use crate::matrix::conventions::{Attributes, Convention, compound, r};
use crate::matrix::decoding::Scalar;
use crate::matrix::dense::DenseStore;
use crate::matrix::joined::{JoinedStore, Stretches};
use crate::matrix::masked::MaskedStore;
use crate::matrix::records::RecordStore;
use crate::matrix::store::Store;
use crate::matrix::table::{Index, Labels, Meaning, StoredColumn, TableStore};
use crate::matrix::{Matrix, Table};
use crate::object::{Dataset, Group, Object, ObjectKind, Value};
use crate::pipeline::Picks;

pub(in crate::matrix::conventions) enum Frame {
    /// Since 0.7: a member for each column.
    Group(Group),
    /// Before: records whose first member is the index, with their categories in `uns`.
    Records(Dataset),
}

pub(in crate::matrix::conventions) fn is_frame(object: &Object) -> Result<bool> {
    match object.kind() {
        ObjectKind::Dataset => {
            Ok(matches!(object.clone().into_dataset()?.datatype().type_class(), TypeClass::Compound(_)))
        }
        _ => has(object, INDEX),
    }
}

/// The names of the columns of [`Frame::matrix`].
pub(super) fn column_names(object: &Object, picks: &Picks) -> Result<Vec<String>> {
    picked(&Vec::from_iter(Frame::new(object.clone())?.numeric()?.into_iter().map(|(name, _)| name)), picks)
}

pub(super) fn members(records: &Dataset) -> &[Member] {
    match records.datatype().type_class() {
        TypeClass::Compound(members) => members,
        _ => &[],
    }
}

impl Frame {
    pub(in crate::matrix::conventions) fn new(object: Object) -> Result<Self> {
        as_group(&object).map_or_else(|| object.into_dataset().map(Self::Records), |group| Ok(Self::Group(group)))
    }

    /// The index and its name.
    pub(in crate::matrix::conventions) fn index(&self) -> Result<(String, StoredColumn)> {
        match self {
            Self::Group(group) => {
                let name = group.attribute(INDEX)?.read_strings()?.concat();
                self.column(&name).map(|index| (name, index))
            }
            Self::Records(records) => {
                let name = members(records).first().map_or("index", |first| &first.name);
                Ok((name.into(), plain(records.member(name)?)?))
            }
        }
    }

    pub(in crate::matrix::conventions) fn table(self, object: &Object) -> Result<Table> {
        let (names, rows) = (self.names()?, self.index()?.1.values.element_count());
        let all = Picks::range(0..rows).into();
        Ok(Table::new((object, Convention::AnnData), all, names, FrameStore { frame: self, rows }))
    }

    pub(in crate::matrix::conventions) fn names(&self) -> Result<Vec<String>> {
        match self {
            // An empty list is stored as floats.
            Self::Group(group) => match group.attribute(COLUMN_ORDER)? {
                order if order.space.count() == 0 => Ok(Vec::new()),
                order => order.read_strings(),
            },
            Self::Records(records) => Ok(members(records).iter().skip(1).map(|member| member.name.clone()).collect()),
        }
    }

    pub(in crate::matrix::conventions) fn column(&self, name: &str) -> Result<StoredColumn> {
        match self {
            Self::Group(group) => series(&group.object(&format!("./{name}"))?),
            Self::Records(records) => old_column(records, name),
        }
    }

    fn look_ahead<'a>(&self, columns: impl Iterator<Item = &'a str>) {
        if let Self::Group(group) = self {
            group.look_ahead(columns, Members::Few);
        }
    }

    fn numeric(&self) -> Result<Vec<(String, StoredColumn)>> {
        let mut numeric = Vec::new();
        let mut seen = std::collections::HashSet::new();
        let names = self.names()?;
        for (number, name) in names.iter().cloned().enumerate() {
            crate::error::ensure!(seen.insert(name.clone()), Corrupt, "the column {name:?} is listed twice");
            self.look_ahead(names[number..].iter().map(String::as_str));
            let series = self.column(&name)?;
            if compound::is_complex(series.values.datatype()) {
                return Err(compound::complex_refused().within(format_args!("column {name:?}")));
            }
            if !series.is_coded() && series.values.datatype().number().is_some() {
                numeric.push((name, series));
            }
        }
        Ok(numeric)
    }

    /// The numeric columns, as for a frame of pandas.
    pub(super) fn matrix(&self) -> Result<Matrix> {
        let numeric = self.numeric()?;
        let group = match self {
            Self::Group(group) => group,
            Self::Records(records) => {
                let mut columns = Stretches::default();
                for (name, series) in &numeric {
                    let offset = members(records).iter().find(|member| member.name == *name).map_or(0, |m| m.offset);
                    let (values, marks) = (&series.values, r::Marks::of(records)?);
                    columns.push(compound::field(values.datatype(), offset, values.number()?, marks), 1)?;
                }
                let (object, dataset) = ((**records).clone(), records.clone());
                return Ok(Convention::AnnData.matrix(RecordStore { object, dataset, columns }));
            }
        };
        let rows = match numeric.first() {
            Some((_, series)) => series.values.element_count(),
            None => self.index()?.1.values.element_count(),
        };
        let (mut parts, mut columns) = (Vec::<Box<dyn Store>>::new(), Stretches::default());
        for (name, series) in numeric {
            columns.push((parts.len(), 0), 1)?;
            let part: Box<dyn Store> = match series {
                StoredColumn { values, mask: Some(mask), .. } => {
                    Box::new(MaskedStore::new((*values).clone(), values, mask)?)
                }
                other => Box::new(r::store(&other.values)?),
            };
            ensure!(part.shape()[1] == 1, Corrupt, "the column {name:?} has the shape {:?}", part.shape());
            parts.push(part);
        }
        Ok(Convention::AnnData.matrix(JoinedStore::new((**group).clone(), rows, parts, columns)?))
    }
}

struct FrameStore {
    frame: Frame,
    rows: u64,
}

impl TableStore for FrameStore {
    fn column(&self, _: usize, name: &str) -> Result<StoredColumn> {
        self.frame.column(name)?.of_length(self.rows)
    }

    fn look_ahead(&self, names: &mut dyn Iterator<Item = &str>) {
        self.frame.look_ahead(names);
    }

    fn index(&self) -> Result<Option<Index>> {
        let (name, index) = self.frame.index()?;
        Ok(Some(Index { name, column: Some(index.of_length(self.rows)?) }))
    }

    fn row_names(&self, rows: &Picks) -> Result<Option<Vec<String>>> {
        read_names(self.frame.index()?.1, self.rows, rows).map(Some)
    }
}

fn coded(codes: Dataset, labels: StoredColumn, is_ordered: bool) -> StoredColumn {
    StoredColumn::new(codes, Meaning::Codes { labels: Labels::new(Some(labels)), is_ordered })
}

pub(super) fn refers_to_categories(dataset: &Dataset) -> Result<bool> {
    let attribute = dataset.find_attribute("categories")?;
    Ok(attribute.is_some_and(|attribute| matches!(attribute.datatype().type_class(), TypeClass::Reference(_))))
}

/// A column in any encoding since 0.7.
pub(in crate::matrix::conventions) fn series(object: &Object) -> Result<StoredColumn> {
    if let Some(group) = as_group(object) {
        if Encoding::of(object)? != Some(Encoding::Categorical) {
            return uncoded(object);
        }
        return Ok(coded(group.dataset(CODES)?, uncoded(&group.object(CATEGORIES)?)?, flag(&group, ORDERED)?));
    }
    let dataset = object.clone().into_dataset()?;
    if !refers_to_categories(&dataset)? {
        return plain(dataset);
    }
    let [Value::Reference(Some(reference))] = &dataset.attribute("categories")?.read_values()?[..] else {
        return Err(dataset.blame(error!(Corrupt, "attribute \"categories\": it points nowhere")));
    };
    let categories = dataset.follow(reference)?;
    Ok(coded(dataset, uncoded(&categories)?, flag(&categories, ORDERED)?))
}

fn uncoded(object: &Object) -> Result<StoredColumn> {
    let Some(group) = as_group(object) else { return object.clone().into_dataset().and_then(plain) };
    let encoding = object.text(ENCODING_TYPE)?.unwrap_or_default();
    if !encoding.starts_with("nullable-") {
        return Err(group.blame(error!(Unsupported, "a column with the encoding {encoding:?} is not supported")));
    }
    let values = plain(group.dataset(VALUES)?)?;
    Ok(StoredColumn { mask: Some(group.dataset(MASK)?), ..values })
}

/// `uns` does not say which frame its categories belong to, so they count where the codes fit them.
fn old_column(records: &Dataset, name: &str) -> Result<StoredColumn> {
    let (column, (root, frame)) = (records.member(name)?, split_path(records.path()));
    let holder = if frame == "raw.var" { "raw.cat" } else { "uns" };
    let categories = unless_damaged(records.file().dataset(&format!("{root}/{holder}/{name}_categories")).map(Some))?;
    let is_integer = matches!(column.datatype().type_class(), TypeClass::Integer(_));
    let Some(categories) = categories.filter(|_| is_integer) else { return plain(column) };
    let count = categories.element_count() as f64;
    if numbers_at::<f64>(&column, &all_of(&column))?.iter().any(|&code| code >= count) {
        return plain(column);
    }
    Ok(coded(column, plain(categories)?, false))
}

pub(super) fn series_matrix(object: &Object, series: &StoredColumn) -> Result<Matrix> {
    let values = series.values.clone();
    match &series.mask {
        _ if series.is_coded() => codes_matrix(object, &values),
        Some(mask) => Ok(Convention::AnnData.matrix(MaskedStore::new(object.clone(), values, mask.clone())?)),
        None => Ok(Convention::AnnData.matrix(r::store(&values)?)),
    }
}

/// A negative code is a missing value.
pub(super) fn codes_matrix(object: &Object, codes: &Dataset) -> Result<Matrix> {
    let mut store = DenseStore::new(codes.clone())?;
    store.decoding.least = Some(Scalar::Integer(0));
    let ([rows, cols], mut columns) = (store.shape(), Stretches::default());
    columns.push((0, 0), cols)?;
    Ok(Convention::AnnData.matrix(JoinedStore::new(object.clone(), rows, vec![Box::new(store)], columns)?))
}

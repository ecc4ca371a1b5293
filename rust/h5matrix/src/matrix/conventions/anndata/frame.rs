//! AnnData's dataframes and their columns.

use crate::error::{Result, ensure, error};
use crate::format::datatype::{Member, TypeClass};
use crate::matrix::Matrix;
use crate::matrix::conventions::annotation::Series;
use crate::matrix::conventions::lookup::{all_of, as_group, flag, has, numbers_at, picked, split_path, text};
use crate::matrix::conventions::{Convention, compound, r};
use crate::matrix::decoding::Scalar;
use crate::matrix::dense::DenseStore;
use crate::matrix::joined::{JoinedStore, Stretches};
use crate::matrix::masked::MaskedStore;
use crate::matrix::records::{Field, RecordStore};
use crate::matrix::store::Store;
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
        _ => has(object, "_index"),
    }
}

/// The names of the columns of [`Frame::matrix`].
pub(in crate::matrix::conventions) fn column_names(object: &Object, picks: &Picks) -> Result<Vec<String>> {
    picked(&Vec::from_iter(Frame::new(object.clone())?.numeric()?.into_iter().map(|(name, _)| name)), picks)
}

fn members(records: &Dataset) -> &[Member] {
    match records.datatype().type_class() {
        TypeClass::Compound(members) => members,
        _ => &[],
    }
}

impl Frame {
    pub(super) fn new(object: Object) -> Result<Self> {
        as_group(&object).map_or_else(|| object.into_dataset().map(Self::Records), |group| Ok(Self::Group(group)))
    }

    pub(in crate::matrix::conventions) fn index(&self) -> Result<Series> {
        match self {
            Self::Group(group) => self.column(&group.attribute("_index")?.read_strings()?.concat()),
            Self::Records(records) => {
                records.member(members(records).first().map_or("index", |first| &first.name)).map(Series::Plain)
            }
        }
    }

    pub(in crate::matrix::conventions) fn names(&self) -> Result<Vec<String>> {
        match self {
            // An empty list is stored as floats.
            Self::Group(group) => match group.attribute("column-order")? {
                order if order.space.count() == 0 => Ok(Vec::new()),
                order => order.read_strings(),
            },
            Self::Records(records) => Ok(members(records).iter().skip(1).map(|member| member.name.clone()).collect()),
        }
    }

    pub(in crate::matrix::conventions) fn column(&self, name: &str) -> Result<Series> {
        match self {
            Self::Group(group) => series(&group.object(&format!("./{name}"))?),
            Self::Records(records) => old_column(records, name),
        }
    }

    fn numeric(&self) -> Result<Vec<(String, Series)>> {
        let mut numeric = Vec::new();
        let mut seen = std::collections::HashSet::new();
        for name in self.names()? {
            crate::error::ensure!(seen.insert(name.clone()), Corrupt, "the column {name:?} is listed twice");
            let series = self.column(&name)?;
            if compound::is_complex(series.entries().datatype()) {
                return Err(compound::complex_refused().within(format_args!("column {name:?}")));
            }
            if !matches!(series, Series::Coded { .. }) && series.entries().datatype().number().is_some() {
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
                    let is_boolean = compound::holds_booleans(series.entries().datatype());
                    columns.push(Field { offset, number: series.entries().number()?, is_boolean }, 1)?;
                }
                let (object, dataset) = ((**records).clone(), records.clone());
                return Ok(Convention::AnnData.matrix(RecordStore { object, dataset, columns }));
            }
        };
        let rows = match numeric.first() {
            Some((_, series)) => series.entries().element_count(),
            None => self.index()?.entries().element_count(),
        };
        let (mut parts, mut columns) = (Vec::<Box<dyn Store>>::new(), Stretches::default());
        for (name, series) in numeric {
            columns.push((parts.len(), 0), 1)?;
            let part: Box<dyn Store> = match series {
                Series::Masked { values, mask } => Box::new(MaskedStore::new((*values).clone(), values, mask)?),
                other => Box::new(r::store(other.entries())?),
            };
            ensure!(part.shape()[1] == 1, Corrupt, "the column {name:?} has the shape {:?}", part.shape());
            parts.push(part);
        }
        Ok(Convention::AnnData.matrix(JoinedStore::new((**group).clone(), rows, parts, columns)?))
    }
}

pub(super) fn refers_to_categories(dataset: &Dataset) -> Result<bool> {
    let attribute = dataset.find_attribute("categories")?;
    Ok(attribute.is_some_and(|attribute| matches!(attribute.datatype().type_class(), TypeClass::Reference(_))))
}

/// A column in any encoding since 0.7.
pub(super) fn series(object: &Object) -> Result<Series> {
    let coded = |codes, categories: Object, ordered_by: &Object| {
        Ok(Series::Coded { codes, categories: uncoded(&categories)?.into(), is_ordered: flag(ordered_by, "ordered")? })
    };
    if let Some(group) = as_group(object) {
        return match text(&group, "encoding-type")?.as_deref() {
            Some("categorical") => coded(group.dataset("codes")?, group.object("categories")?, &group),
            _ => uncoded(object),
        };
    }
    let dataset = object.clone().into_dataset()?;
    if !refers_to_categories(&dataset)? {
        return Ok(Series::Plain(dataset));
    }
    let [Value::Reference(Some(reference))] = &dataset.attribute("categories")?.read_values()?[..] else {
        return Err(dataset.blame(error!(Corrupt, "attribute \"categories\": it points nowhere")));
    };
    let categories = dataset.follow(reference)?;
    coded(dataset, categories.clone(), &categories)
}

fn uncoded(object: &Object) -> Result<Series> {
    let Some(group) = as_group(object) else { return object.clone().into_dataset().map(Series::Plain) };
    let encoding = text(&group, "encoding-type")?.unwrap_or_default();
    if !encoding.starts_with("nullable-") {
        return Err(group.blame(error!(Unsupported, "a column with the encoding {encoding:?} is not supported")));
    }
    Ok(Series::Masked { values: group.dataset("values")?, mask: group.dataset("mask")? })
}

/// `uns` does not say which frame its categories belong to, so they count where the codes fit them.
fn old_column(records: &Dataset, name: &str) -> Result<Series> {
    let (column, (root, frame)) = (records.member(name)?, split_path(records.path()));
    let holder = if frame == "raw.var" { "raw.cat" } else { "uns" };
    let categories = records.file().dataset(&format!("{root}/{holder}/{name}_categories")).ok();
    let is_integer = matches!(column.datatype().type_class(), TypeClass::Integer(_));
    let Some(categories) = categories.filter(|_| is_integer) else { return Ok(Series::Plain(column)) };
    let count = categories.element_count() as f64;
    if numbers_at::<f64>(&column, &all_of(&column))?.iter().any(|&code| code >= count) {
        return Ok(Series::Plain(column));
    }
    Ok(Series::Coded { codes: column, categories: Series::Plain(categories).into(), is_ordered: false })
}

pub(super) fn series_matrix(object: &Object, series: &Series) -> Result<Matrix> {
    match series {
        Series::Coded { codes, .. } => codes_matrix(object, codes),
        Series::Masked { values, mask } => {
            Ok(Convention::AnnData.matrix(MaskedStore::new(object.clone(), values.clone(), mask.clone())?))
        }
        Series::Plain(values) => Ok(Convention::AnnData.matrix(DenseStore::new(values.clone())?)),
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

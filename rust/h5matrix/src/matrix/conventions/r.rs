//! R's missing values, as rhdf5 and hdf5r write them.

pub(super) mod dimnames;
mod suspicion;

use super::lookup::has_attributes;
use super::{Attributes, Convention, Listed, Rules, Unmarked};
use crate::element::{ElementType, NumberEncoding, NumberLayout};
use crate::error::{Result, unless_damaged};
use crate::format::datatype::{Datatype, TypeClass};
use crate::matrix::decoding::{Decoding, Scalar};
use crate::matrix::dense::DenseStore;
use crate::matrix::table::{Meaning, StoredColumn};
use crate::matrix::{Matrix, ValueEncoding};
use crate::object::Dataset;

pub(super) const RULES: Rules = Rules {
    convention: Convention::R,
    dataset: numbers,
    takes_bare_numbers: true,
    list: |object| Ok(dimnames::is_vector(object)?.then(Listed::hidden)),
    suspect: suspicion::signs,
    unmarked: Unmarked::Recognised,
    ..Rules::PLAIN
};

/// What is known of a dataset's origin, which decides whether some of its numbers are NA.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    /// The caller has said that R wrote the file.
    is_named: bool,
    /// rhdf5 has said so.
    is_marked: bool,
    /// rhdf5 stores logicals as bytes.
    has_logicals: bool,
}

impl Marks {
    pub(super) fn of(dataset: &Dataset) -> Result<Self> {
        let is_named = dataset.file().assumptions().convention == Some(Convention::R);
        let may_have_any = has_attributes(dataset) && !dataset.datatype().number().is_some_and(|it| it.is_float());
        Ok(Self { is_named, ..if may_have_any { Self::among(&**dataset)? } else { Self::default() } })
    }

    fn among(attributes: &dyn Attributes) -> Result<Self> {
        // A damaged attribute of another program must not keep its dataset from being read.
        let mode = unless_damaged(attributes.text("storage.mode"))?;
        let is_marked = unless_damaged(attributes.has("rhdf5-NA.OK"))?;
        Ok(Self { is_named: false, is_marked, has_logicals: mode.as_deref() == Some("logical") })
    }

    /// The least and the greatest number of this type that is not NA, if any is NA.
    pub(super) fn valid(self, datatype: &Datatype) -> Option<[i64; 2]> {
        match datatype.type_class() {
            TypeClass::Array { base, .. } => self.valid(base),
            _ if logical_na(datatype).is_some() => Some([0, 1]),
            // hdf5r has no value for the NA of a factor, and leaves one that is outside its levels.
            TypeClass::Enum { members, .. } if self.is_named && datatype.element_type() != Some(ElementType::Bool) => {
                let values = || members.iter().map(|member| member.1);
                Some([values().min()?.try_into().ok()?, values().max()?.try_into().ok()?])
            }
            TypeClass::Integer(number) if self.is_named || self.is_marked => match number.element_type()? {
                ElementType::Int8 if self.has_logicals => Some(i8::MAX.into()),
                ElementType::Int32 => Some(i32::MAX.into()),
                ElementType::Int64 => Some(i64::MAX),
                _ => None,
            }
            .map(|greatest: i64| [-greatest, greatest]),
            _ => None,
        }
    }

    fn decoding(self, datatype: &Datatype) -> Option<Decoding> {
        Some(Decoding::within(whole_bytes(datatype.number()?), self.valid(datatype)?))
    }

    /// A vector, or a member of records, as a column. With `has_categories`, its enums are those.
    pub(super) fn column(self, values: Dataset, has_categories: bool) -> StoredColumn {
        let datatype = values.datatype();
        let categories = (has_categories || self.is_named).then(|| Meaning::of_enum(datatype, self.is_named));
        let meaning = categories.flatten().or_else(|| self.valid(datatype).map(Meaning::Within));
        meaning.map_or_else(
            || StoredColumn::new(values.clone(), Meaning::Plain),
            |meaning| StoredColumn::new(values.part(0, with_whole_bytes(datatype)), meaning),
        )
    }
}

/// The value of NA, if the type is hdf5r's logical.
pub(crate) fn logical_na(datatype: &Datatype) -> Option<i64> {
    let TypeClass::Enum { members, .. } = datatype.type_class() else { return None };
    let value = |name| members.iter().find(|member| member.0 == name).map(|member| member.1);
    let is_logical = members.len() == 3 && value("FALSE") == Some(0) && value("TRUE") == Some(1);
    is_logical.then(|| value("NA")?.try_into().ok())?
}

/// hdf5r gives an enum only as many bits as its levels need, but sets all bits of the element for NA. Without the
/// others, NA could be taken for the last level.
pub(super) fn whole_bytes(number: NumberLayout) -> NumberLayout {
    match (number.encoding, number.offset, number.size) {
        (NumberEncoding::Unsigned, 0, 1..=8) => NumberLayout { precision: 8 * number.size as u16, ..number },
        _ => number,
    }
}

fn with_whole_bytes(datatype: &Datatype) -> Datatype {
    let (TypeClass::Enum { members, .. }, Some(number)) = (datatype.type_class(), datatype.number()) else {
        return datatype.clone();
    };
    let base = Datatype::new(number.size, TypeClass::Integer(whole_bytes(number)));
    Datatype::new(number.size, TypeClass::Enum { base, members: members.clone() })
}

/// A dataset's numbers, with NaN for NA.
pub(in crate::matrix) fn decoding(dataset: &Dataset) -> Result<Decoding> {
    let plain = Decoding::plain(dataset.number()?);
    Ok(Marks::of(dataset)?.decoding(dataset.datatype()).unwrap_or(plain))
}

/// Stores NaN as NA, if the dataset is from R.
pub(crate) fn encoding(dataset: &dyn Attributes, datatype: &Datatype) -> Result<Option<ValueEncoding>> {
    let Some(decoding) = Marks::among(dataset)?.decoding(datatype) else { return Ok(None) };
    Ok(match (logical_na(datatype), decoding.least) {
        (Some(na), _) => ValueEncoding::new(decoding, Some(Scalar::Integer(na.into()))),
        (None, Some(Scalar::Integer(least))) => {
            ValueEncoding::new(Decoding::plain(decoding.number), Some(Scalar::Integer(least - 1)))
        }
        _ => None,
    })
}

pub(super) fn store(dataset: &Dataset) -> Result<DenseStore> {
    Ok(DenseStore { decoding: decoding(dataset)?, ..DenseStore::new(dataset.clone())? })
}

/// A vector as a column, in which NA is a missing value.
pub(super) fn column(values: Dataset) -> Result<StoredColumn> {
    // rhdf5 sets this attribute where the text "NA" is not meant as such.
    if values.datatype().number().is_none() && has_attributes(&values) && values.has("as.na")? {
        return Ok(StoredColumn::new(values, Meaning::Text { is_latin1: false, missing: Some("NA".into()) }));
    }
    Ok(Marks::of(&values)?.column(values, false))
}

fn numbers(dataset: &Dataset) -> Result<Option<Matrix>> {
    if dataset.datatype().number().is_none() {
        return Ok(None);
    }
    let marks = Marks::of(dataset)?;
    let is_from_r = marks.is_named || marks.valid(dataset.datatype()).is_some();
    is_from_r.then(|| Ok(Convention::R.matrix(store(dataset)?))).transpose()
}

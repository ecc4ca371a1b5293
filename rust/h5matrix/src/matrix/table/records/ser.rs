//! Takes the fields of a struct from serde, and adds each to its column.

use std::any::Any;

use serde::ser::{Impossible, Serialize, SerializeStruct, Serializer};

use super::Mismatch;
use crate::error::error;
use crate::matrix::table::with_numbers;
use crate::matrix::{Column, ColumnValues};
use crate::storage::memory::reserve;

/// A column that is being filled.
pub(super) struct Field {
    pub name: &'static str,
    /// For an enum, the positions in `variants`.
    pub values: ColumnValues,
    pub mask: Option<Vec<bool>>,
    pub variants: Option<&'static [&'static str]>,
}

impl Field {
    pub(super) fn finish(self) -> crate::error::Result<(&'static str, Column)> {
        let values = match (self.values, self.variants) {
            (ColumnValues::Int32(codes), Some(variants)) => {
                ColumnValues::Categories { codes, labels: Column::from(variants.to_vec()).into(), is_ordered: false }
            }
            (values, _) => values,
        };
        Ok((self.name, Column::new(values, self.mask)?))
    }

    fn push<T: Any>(&mut self, value: T) -> Result<(), Mismatch> {
        let entries = self.values.entries_mut().ok_or_else(differs)?;
        reserve(entries, 1).map_err(Mismatch)?;
        entries.push(value);
        self.mask.iter_mut().for_each(|mask| mask.push(false));
        Ok(())
    }

    fn push_missing(&mut self) -> Result<(), Mismatch> {
        self.mask.as_mut().ok_or_else(differs)?.push(true);
        with_numbers!(&mut self.values, numbers => numbers.push(Default::default()),
            ColumnValues::Strings(strings) => strings.push(String::new()),
            _ => {});
        Ok(())
    }
}

fn differs() -> Mismatch {
    Mismatch(error!(WrongType, "the record is not serialized as it is deserialized"))
}

pub(super) fn push(fields: &mut [Field], record: &impl Serialize) -> Result<(), Mismatch> {
    record.serialize(Target::Record(fields))
}

enum Target<'a> {
    Record(&'a mut [Field]),
    Cell(&'a mut Field),
}

impl<'a> Target<'a> {
    fn cell(self) -> Result<&'a mut Field, Mismatch> {
        match self {
            Self::Cell(field) => Ok(field),
            Self::Record(_) => Err(differs()),
        }
    }
}

/// The fields that a record has yet to give.
struct Rest<'a>(std::slice::IterMut<'a, Field>);

impl Rest<'_> {
    fn take(&mut self, name: &str, give: impl FnOnce(&mut Field) -> Result<(), Mismatch>) -> Result<(), Mismatch> {
        let field = self.0.next().filter(|field| field.name == name).ok_or_else(differs);
        field.and_then(give).map_err(|mismatch| mismatch.in_column(name))
    }
}

impl SerializeStruct for Rest<'_> {
    type Ok = ();
    type Error = Mismatch;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<(), Mismatch> {
        self.take(name, |field| value.serialize(Target::Cell(field)))
    }

    fn skip_field(&mut self, name: &'static str) -> Result<(), Mismatch> {
        self.take(name, Field::push_missing)
    }

    fn end(mut self) -> Result<(), Mismatch> {
        self.0.next().map_or(Ok(()), |field| Err(differs().in_column(field.name)))
    }
}

type Refused = Impossible<(), Mismatch>;

macro_rules! numbers {
    ($($method:ident $type:ty),*) => {$(
        fn $method(self, value: $type) -> Result<(), Mismatch> {
            self.cell()?.push(value)
        }
    )*};
}

macro_rules! refused {
    ($($method:ident($($parameter:ty),*) -> $result:ty: $what:literal,)*) => {$(
        fn $method(self, $(_: $parameter),*) -> Result<$result, Mismatch> {
            Err(Mismatch::no_column($what))
        }
    )*};
}

impl<'a> Serializer for Target<'a> {
    type Ok = ();
    type Error = Mismatch;
    type SerializeSeq = Refused;
    type SerializeTuple = Refused;
    type SerializeTupleStruct = Refused;
    type SerializeTupleVariant = Refused;
    type SerializeMap = Refused;
    type SerializeStruct = Rest<'a>;
    type SerializeStructVariant = Refused;

    numbers!(
        serialize_bool bool, serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64, serialize_u8 u8,
        serialize_u16 u16, serialize_u32 u32, serialize_u64 u64, serialize_f32 f32, serialize_f64 f64
    );

    refused!(
        serialize_bytes(&[u8]) -> (): "bytes",
        serialize_unit() -> (): "a unit",
        serialize_unit_struct(&'static str) -> (): "a unit",
        serialize_seq(Option<usize>) -> Refused: "a list",
        serialize_tuple(usize) -> Refused: "a tuple",
        serialize_tuple_struct(&'static str, usize) -> Refused: "a tuple",
        serialize_map(Option<usize>) -> Refused: "a map",
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Refused: "a variant with fields",
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> Refused: "a variant with fields",
    );

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        _: &T,
    ) -> Result<(), Mismatch> {
        Err(Mismatch::no_column("a variant with fields"))
    }

    fn serialize_char(self, value: char) -> Result<(), Mismatch> {
        self.cell()?.push(value.to_string())
    }

    fn serialize_str(self, value: &str) -> Result<(), Mismatch> {
        self.cell()?.push(value.to_owned())
    }

    fn serialize_none(self) -> Result<(), Mismatch> {
        self.cell()?.push_missing()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Mismatch> {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Result<(), Mismatch> {
        value.serialize(self)
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result<(), Mismatch> {
        let field = self.cell()?;
        let code = field.variants.and_then(|variants| variants.iter().position(|&name| name == variant));
        field.push(code.ok_or_else(differs)? as i32)
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Rest<'a>, Mismatch> {
        match self {
            Self::Record(fields) => Ok(Rest(fields.iter_mut())),
            Self::Cell(_) => Err(Mismatch::no_column("a struct")),
        }
    }
}

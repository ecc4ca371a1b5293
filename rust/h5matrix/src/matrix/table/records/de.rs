//! Gives serde the values of one row.

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, Visitor};

use super::Mismatch;
use crate::error::error;
use crate::matrix::{Column, ColumnValues};

pub(super) fn record<T: DeserializeOwned>(columns: &[(&str, &Column)], row: usize) -> Result<T, Mismatch> {
    T::deserialize(MapAccessDeserializer::new(Row { columns, row }))
}

struct Row<'a> {
    /// Those that have not been given yet.
    columns: &'a [(&'a str, &'a Column)],
    row: usize,
}

impl<'de> MapAccess<'de> for Row<'_> {
    type Error = Mismatch;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Mismatch> {
        self.columns.first().map(|(name, _)| seed.deserialize(StrDeserializer::new(name))).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Mismatch> {
        let (name, column) =
            self.columns.split_off_first().ok_or_else(|| Mismatch::no_column("a value without a name"))?;
        seed.deserialize(Cell { column, row: self.row }).map_err(|mismatch| mismatch.in_column(name))
    }
}

#[derive(Clone, Copy)]
struct Cell<'a> {
    column: &'a Column,
    row: usize,
}

impl Cell<'_> {
    fn is_missing(self) -> bool {
        match self.column.values() {
            ColumnValues::Float32(values) => values[self.row].is_nan(),
            ColumnValues::Float64(values) => values[self.row].is_nan(),
            _ => self.column.is_missing(self.row),
        }
    }

    /// The label in place of a code.
    fn decoded(self) -> Self {
        match self.column.values() {
            ColumnValues::Categories { codes, labels, .. } if codes[self.row] >= 0 => {
                Self { column: labels, row: codes[self.row] as usize }
            }
            _ => self,
        }
    }
}

impl<'de> Deserializer<'de> for Cell<'_> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let Self { column, row } = self.decoded();
        let missing = || Mismatch(error!(Conversion, "the value is missing, so its field must be an Option"));
        match column.values() {
            ColumnValues::Float32(values) => visitor.visit_f32(values[row]),
            ColumnValues::Float64(values) => visitor.visit_f64(values[row]),
            ColumnValues::Categories { .. } => Err(missing()),
            _ if column.is_missing(row) => Err(missing()),
            ColumnValues::Bool(values) => visitor.visit_bool(values[row]),
            ColumnValues::Int8(values) => visitor.visit_i8(values[row]),
            ColumnValues::Int16(values) => visitor.visit_i16(values[row]),
            ColumnValues::Int32(values) => visitor.visit_i32(values[row]),
            ColumnValues::Int64(values) => visitor.visit_i64(values[row]),
            ColumnValues::UInt8(values) => visitor.visit_u8(values[row]),
            ColumnValues::UInt16(values) => visitor.visit_u16(values[row]),
            ColumnValues::UInt32(values) => visitor.visit_u32(values[row]),
            ColumnValues::UInt64(values) => visitor.visit_u64(values[row]),
            ColumnValues::Strings(values) => visitor.visit_str(&values[row]),
            ColumnValues::Dates { ticks, .. } | ColumnValues::Durations { ticks, .. } => visitor.visit_i64(ticks[row]),
        }
    }

    /// serde would turn a value that is too large into infinity.
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let Self { column, row } = self.decoded();
        match column.as_slice::<f64>().map(|values| values[row]) {
            Some(value) if value.is_finite() && (value as f32).is_infinite() => {
                Err(Mismatch(error!(Conversion, "the value {value:e} does not fit float32")))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        if self.is_missing() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        let Self { column, row } = self.decoded();
        match column.values() {
            ColumnValues::Strings(names) if !column.is_missing(row) => {
                visitor.visit_enum(names[row].as_str().into_deserializer())
            }
            _ => self.deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f64 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map struct identifier ignored_any
    }
}

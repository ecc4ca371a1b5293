//! Learns the fields of a struct from what its `Deserialize` asks for.

use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, SeqAccess, Visitor};

use super::Mismatch;
use super::ser::Field;
use crate::element::ElementType;
use crate::error::error;
use crate::matrix::ColumnValues;

fn not_a_struct() -> Mismatch {
    Mismatch(error!(WrongType, "a record must be a struct with named fields, none of them flattened"))
}

/// The names of the columns that `T` can take.
pub(super) fn names<T: DeserializeOwned>() -> Result<&'static [&'static str], Mismatch> {
    let mut names = None;
    // It fails in any case, since no fields are given.
    _ = T::deserialize(Record { names: &mut names, fields: None });
    names.ok_or_else(not_a_struct)
}

/// An empty column for each field of `T`.
pub(super) fn fields<T: DeserializeOwned>() -> Result<Vec<Field>, Mismatch> {
    let (mut names, mut fields) = (None, Vec::new());
    T::deserialize(Record { names: &mut names, fields: Some(&mut fields) })?;
    match names {
        Some(names) if names.len() == fields.len() => Ok(fields),
        _ => Err(Mismatch(error!(WrongType, "a record that is written cannot have fields with aliases"))),
    }
}

struct Record<'a> {
    names: &'a mut Option<&'static [&'static str]>,
    fields: Option<&'a mut Vec<Field>>,
}

impl<'de> Deserializer<'de> for Record<'_> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Mismatch> {
        Err(not_a_struct())
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        *self.names = Some(names);
        visitor.visit_seq(Fields { names, fields: self.fields.ok_or_else(not_a_struct)? })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

struct Fields<'a> {
    names: &'static [&'static str],
    fields: &'a mut Vec<Field>,
}

impl<'de> SeqAccess<'de> for Fields<'_> {
    type Error = Mismatch;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mismatch> {
        let Some(&name) = self.names.get(self.fields.len()) else { return Ok(None) };
        let mut field = Field { name, values: ColumnValues::Strings(Vec::new()), mask: None, variants: None };
        let sample = seed.deserialize(Probe(&mut field)).map_err(|mismatch| mismatch.in_column(name))?;
        self.fields.push(field);
        Ok(Some(sample))
    }
}

/// Notes the type that a field asks for, and answers with a 1, which even the types that exclude zero take.
struct Probe<'a>(&'a mut Field);

macro_rules! numbers {
    ($($method:ident $kind:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
            self.0.values = ColumnValues::empty(ElementType::$kind);
            visitor.visit_u8(1)
        }
    )*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        Err(Mismatch::no_column(&(&visitor as &dyn serde::de::Expected).to_string()))
    }

    numbers!(
        deserialize_i8 Int8, deserialize_i16 Int16, deserialize_i32 Int32, deserialize_i64 Int64, deserialize_u8 UInt8,
        deserialize_u16 UInt16, deserialize_u32 UInt32, deserialize_u64 UInt64, deserialize_f32 Float32,
        deserialize_f64 Float64
    );

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.0.values = ColumnValues::empty(ElementType::Bool);
        visitor.visit_bool(true)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_str("1")
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.deserialize_str(visitor)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        // A type could hold an `Option` of itself, which would never end.
        if self.0.mask.replace(Vec::new()).is_some() {
            return Err(Mismatch::no_column("an Option within an Option"));
        }
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        (self.0.values, self.0.variants) = (ColumnValues::empty(ElementType::Int32), Some(variants));
        visitor.visit_enum(0u32.into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        i128 u128 bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

//! Learns the fields of a struct from what its `Deserialize` asks for.

use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, Visitor};

use super::Mismatch;
use super::ser::Field;
use crate::error::error;
use crate::matrix::ColumnValues;

fn not_a_struct() -> Mismatch {
    Mismatch(error!(WrongType, "a record must be a struct with named fields, none of them flattened"))
}

/// The names of the columns that `T` can take.
pub(super) fn names<T: DeserializeOwned>() -> Result<&'static [&'static str], Mismatch> {
    let mut names = None;
    // It fails in any case, since no fields are given.
    _ = T::deserialize(Record { names: &mut names, only: None });
    names.ok_or_else(not_a_struct)
}

/// An empty column for each field of `T`. Each is asked for on its own and gets no value, since a type such as an
/// address or a date would refuse any that was made up.
pub(super) fn fields<T: DeserializeOwned>() -> Result<Vec<Field>, Mismatch> {
    let field = |&name: &_| probe::<T>(Key::Name(name), name).map_err(|mismatch| mismatch.in_column(name));
    let fields = names::<T>()?.iter().map(field).collect::<Result<Vec<_>, _>>()?;
    // Aliases are among the names, which then are more than the fields.
    let is_field = |place: usize| probe::<T>(Key::Place(place as u64), "").is_ok();
    if is_field(0) && !is_field(fields.len().saturating_sub(1)) {
        return Err(Mismatch(error!(WrongType, "a record that is written cannot have fields with aliases")));
    }
    Ok(fields)
}

fn probe<T: DeserializeOwned>(key: Key, name: &'static str) -> Result<Field, Mismatch> {
    let mut found = Found { field: Field { name, values: no_strings(), mask: None, variants: None }, has_type: false };
    let outcome =
        T::deserialize(Record { names: &mut None, only: Some(OneField { key: Some(key), found: &mut found }) });
    if found.has_type { Ok(found.field) } else { Err(outcome.err().unwrap_or_else(not_a_struct)) }
}

fn no_strings() -> ColumnValues {
    ColumnValues::Strings(Vec::new())
}

#[derive(Clone, Copy)]
enum Key {
    Name(&'static str),
    Place(u64),
}

struct Found {
    field: Field,
    has_type: bool,
}

struct Record<'a> {
    names: &'a mut Option<&'static [&'static str]>,
    only: Option<OneField<'a>>,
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
        visitor.visit_map(self.only.ok_or_else(not_a_struct)?)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

struct OneField<'a> {
    /// `None` once it has been given.
    key: Option<Key>,
    found: &'a mut Found,
}

impl<'de> MapAccess<'de> for OneField<'_> {
    type Error = Mismatch;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Mismatch> {
        match self.key.take() {
            Some(Key::Name(name)) => seed.deserialize(name.into_deserializer()).map(Some),
            Some(Key::Place(place)) => seed.deserialize(place.into_deserializer()).map(Some),
            None => Ok(None),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Mismatch> {
        seed.deserialize(Probe(self.found))
    }
}

/// Notes the type that a field asks for.
struct Probe<'a>(&'a mut Found);

impl Probe<'_> {
    /// The error only stops the deserialization.
    fn note<T>(self, values: ColumnValues) -> Result<T, Mismatch> {
        (self.0.field.values, self.0.has_type) = (values, true);
        Err(not_a_struct())
    }
}

macro_rules! plain {
    ($($method:ident $values:expr),*) => {$(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Mismatch> {
            self.note($values)
        }
    )*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        Err(Mismatch::no_column(&(&visitor as &dyn serde::de::Expected).to_string()))
    }

    plain!(
        deserialize_bool ColumnValues::Bool(Vec::new()),
        deserialize_i8 ColumnValues::Int8(Vec::new()),
        deserialize_i16 ColumnValues::Int16(Vec::new()),
        deserialize_i32 ColumnValues::Int32(Vec::new()),
        deserialize_i64 ColumnValues::Int64(Vec::new()),
        deserialize_u8 ColumnValues::UInt8(Vec::new()),
        deserialize_u16 ColumnValues::UInt16(Vec::new()),
        deserialize_u32 ColumnValues::UInt32(Vec::new()),
        deserialize_u64 ColumnValues::UInt64(Vec::new()),
        deserialize_f32 ColumnValues::Float32(Vec::new()),
        deserialize_f64 ColumnValues::Float64(Vec::new()),
        deserialize_str no_strings(),
        deserialize_string no_strings(),
        deserialize_char no_strings()
    );

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        // A type could hold an `Option` of itself, which would never end.
        if self.0.field.mask.replace(Vec::new()).is_some() {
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
        _: V,
    ) -> Result<V::Value, Mismatch> {
        self.0.field.variants = Some(variants);
        self.note(ColumnValues::Int32(Vec::new()))
    }

    serde::forward_to_deserialize_any! {
        i128 u128 bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

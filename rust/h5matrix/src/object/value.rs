//! One element of any type, and its decoding.

use bytes::Bytes;

use super::File;
use crate::element::{ElementType, Exact, NumberLayout};
use crate::error::{Result, error};
use crate::format::datatype::{Datatype, Member, Padding, StringFormat, TypeClass};
use crate::format::global_heap::{HeapId, HeapPrefetch};
use crate::format::reference::Reference;
use crate::format::{Meter, text, until_zero};
use crate::storage::memory::{copied, reserve};

/// One element of a dataset or attribute, of any type.
///
/// To be [written](crate::Writer::write_values), it is made [`From`] a number, a `bool`, a string, a [`Reference`] or a
/// `Vec` of values. An enum takes the number or the name of a member.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// An integer, a bit field or a time.
    Integer(i128),
    /// A float, rounded to the nearest `f64` if it is wider.
    Float(f64),
    /// A real and an imaginary part.
    Complex(f64, f64),
    /// Text without its padding. Bytes that are not UTF-8 become U+FFFD.
    String(String),
    /// A value of an enum.
    #[non_exhaustive]
    Enum {
        /// The number.
        value: i128,
        /// Its name, if the type has one for it.
        name: Option<String>,
    },
    /// Bytes that the file does not explain. [Exact values](crate::Dataset::exact_values) have them for text and floats
    /// too, and those types can be written from them.
    Opaque(Vec<u8>),
    /// The members of a compound, with their names, in order.
    Compound(Vec<(String, Value)>),
    /// The entries of an array, flat and in row order, or of a variable-length sequence.
    List(Vec<Value>),
    /// A reference, or `None` for one that points nowhere.
    Reference(Option<Reference>),
}

macro_rules! values_from {
    ($variant:ident: $($type:ty),*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
values_from!(Integer: bool, i8, i16, i32, i64, i128, u8, u16, u32, u64);
values_from!(Float: f32, f64);
values_from!(String: &str, String, &String);
values_from!(Reference: Reference);

impl From<&Self> for Value {
    fn from(value: &Self) -> Self {
        value.clone()
    }
}

impl<T: Into<Self>> From<Vec<T>> for Value {
    fn from(entries: Vec<T>) -> Self {
        Self::List(entries.into_iter().map(Into::into).collect())
    }
}

impl Value {
    /// A record with these members, in any order.
    pub fn compound<N: Into<String>>(members: impl IntoIterator<Item = (N, Self)>) -> Self {
        Self::Compound(members.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }

    /// The number, if this is an integer or an enum.
    pub fn as_integer(&self) -> Option<i128> {
        match self {
            Self::Integer(value) | Self::Enum { value, .. } => Some(*value),
            _ => None,
        }
    }

    /// The nearest `f64`, if this is a float, an integer or an enum.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(*value),
            _ => self.as_integer().map(|value| value as f64),
        }
    }

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }
}

pub(super) struct Decoder {
    file: File,
    pub meter: Meter,
    /// Whether text and floats that a value would change are given as their bytes.
    pub is_exact: bool,
}

impl Decoder {
    pub(super) fn new(file: &File, is_exact: bool) -> Self {
        Self { file: file.clone(), meter: file.container().meter("the values"), is_exact }
    }

    pub(super) fn element(&self, datatype: &Datatype, bytes: &[u8]) -> Result<Value> {
        self.meter.count_elements(1);
        self.meter.allocate(size_of::<Value>())?;
        self.value(datatype, bytes)
    }

    /// The values of all these elements.
    pub(super) fn elements(&self, datatype: &Datatype, bytes: &[u8]) -> Result<Vec<Value>> {
        self.each(datatype, bytes, Self::element)
    }

    fn each(
        &self,
        datatype: &Datatype,
        bytes: &[u8],
        decode: impl Fn(&Self, &Datatype, &[u8]) -> Result<Value>,
    ) -> Result<Vec<Value>> {
        let (file, size, mut values) = (self.file.container(), datatype.size(), Vec::new());
        reserve(&mut values, (bytes.len() / size) as u64)?;
        let mut heap_prefetch = HeapPrefetch::new(file, datatype);
        for (index, element) in bytes.chunks_exact(size).enumerate() {
            heap_prefetch.before(file, &bytes[index * size..]);
            values.push(decode(self, datatype, element)?);
        }
        Ok(values)
    }

    fn text(&self, bytes: &[u8]) -> Result<Value> {
        if self.is_exact && str::from_utf8(bytes).is_err() {
            return self.opaque(bytes);
        }
        self.meter.allocate(3 * bytes.len()).map(|()| Value::String(text(bytes)))
    }

    fn opaque(&self, bytes: &[u8]) -> Result<Value> {
        // Room for its text in hexadecimal too.
        self.meter.allocate(3 * bytes.len())?;
        copied(bytes).map(Value::Opaque)
    }

    fn name(&self, name: &str) -> Result<String> {
        self.meter.allocate(name.len()).map(|()| name.to_owned())
    }

    /// The recursion is as deep as the type, which is limited.
    fn value(&self, datatype: &Datatype, bytes: &[u8]) -> Result<Value> {
        Ok(match datatype.type_class() {
            TypeClass::Integer(number) | TypeClass::BitField(number) | TypeClass::Time(number) => {
                Value::Integer(integer(number, bytes)?)
            }
            TypeClass::Float(number) if self.is_exact && !fits_double(number, bytes)? => {
                self.opaque(&bytes[..datatype.size()])?
            }
            TypeClass::Float(number) => Value::Float(float(number, bytes)?),
            TypeClass::FixedString(format) => self.text(unpadded(&bytes[..datatype.size()], format))?,
            TypeClass::VariableString(format) => self.text(unpadded(&self.on_heap(bytes, 1)?, format))?,
            TypeClass::Opaque(_) => self.opaque(&bytes[..datatype.size()])?,
            TypeClass::Compound(members) => {
                self.meter.allocate(2 * members.len() * size_of::<(String, Value)>())?;
                let member = |m: &Member| Ok((self.name(&m.name)?, self.value(&m.datatype, &bytes[m.offset..])?));
                Value::Compound(members.iter().map(member).collect::<Result<_>>()?)
            }
            TypeClass::Reference(format) => Value::Reference(Reference::decode(
                self.file.container(),
                *format,
                &bytes[..datatype.size()],
                &self.meter,
            )?),
            TypeClass::Enum { base, members } => {
                let value = self.value(base, bytes)?.as_integer().unwrap_or_default();
                Value::Enum {
                    value,
                    name: members
                        .iter()
                        .find(|member| member.1 == value)
                        .map(|member| self.name(&member.0))
                        .transpose()?,
                }
            }
            TypeClass::Sequence(base) => self.list(base, &self.on_heap(bytes, base.size())?)?,
            TypeClass::Array { base, shape } => {
                self.list(base, &bytes[..shape.iter().product::<u64>() as usize * base.size()])?
            }
            TypeClass::Complex(base) => {
                let part = |offset: usize| self.value(base, &bytes[offset..]).map(|part| part.as_f64());
                match part(0)?.zip(part(datatype.size() / 2)?) {
                    Some((real, imaginary)) => Value::Complex(real, imaginary),
                    None => self.opaque(&bytes[..datatype.size()])?,
                }
            }
        })
    }

    fn list(&self, base: &Datatype, bytes: &[u8]) -> Result<Value> {
        self.meter.allocate((bytes.len() / base.size()).saturating_mul(size_of::<Value>()))?;
        self.each(base, bytes, Self::value).map(Value::List)
    }

    /// The entries that a variable-length element points to.
    fn on_heap(&self, element: &[u8], entry_size: usize) -> Result<Bytes> {
        let file = self.file.container();
        let Some((id, count)) = HeapId::of_element(file, element)? else { return Ok(Bytes::new()) };
        id.read_value(file, u64::from(count) * entry_size as u64, &self.meter)
    }
}

pub(crate) fn unpadded<'b>(bytes: &'b [u8], format: &StringFormat) -> &'b [u8] {
    let without = |bytes: &'b [u8], padding: u8| {
        &bytes[..bytes.iter().rposition(|&byte| byte != padding).map_or(0, |last| last + 1)]
    };
    match format.padding {
        Padding::Terminated => until_zero(bytes),
        Padding::Zeros => without(bytes, 0),
        Padding::Spaces => without(until_zero(bytes), b' '),
    }
}

fn exact(number: &NumberLayout, bytes: &[u8]) -> Result<Exact> {
    Exact::check_decodable(number).map(|()| Exact::decode(number, bytes))
}

fn integer(number: &NumberLayout, bytes: &[u8]) -> Result<i128> {
    let exact = exact(number, bytes)?;
    exact.to_integer().ok_or_else(|| error!(Conversion, "the value {exact} does not fit a signed 128-bit integer"))
}

fn float(number: &NumberLayout, bytes: &[u8]) -> Result<f64> {
    let exact = exact(number, bytes)?;
    exact.to_f64().ok_or_else(|| error!(Conversion, "the value {exact} does not fit float64"))
}

/// Whether the nearest double would be stored as the same float.
fn fits_double(number: &NumberLayout, bytes: &[u8]) -> Result<bool> {
    if number.element_type().is_some() || number.holding_type() == ElementType::Float32 {
        return Ok(true);
    }
    // Both are encoded, since the bits that a layout leaves unused may hold anything.
    let encoded = |value: Exact| {
        let mut element = vec![0; number.size];
        value.encode(number, &mut element).map(|()| element)
    };
    let exact = exact(number, bytes)?;
    Ok(exact.to_f64().is_some_and(|double| encoded(Exact::of_f64(double)) == encoded(exact)))
}

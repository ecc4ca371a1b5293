//! Turns values into stored elements. It is the inverse of the decoder in `object/value.rs`.

use std::collections::HashMap;

use super::copy::fitted;
use crate::element::{ElementType, Exact, NumberLayout};
use crate::error::{Error, Result, bail, ensure, error};
use crate::format::datatype::{Datatype, Member, Padding, ReferenceFormat, StringFormat, TypeClass};
use crate::format::global_heap::{HeapStream, NewGlobalHeap};
use crate::format::object_header::MAX_MESSAGE;
use crate::format::reference::{Maker, Reference};
use crate::format::{Sizes, row_strides};
use crate::object::{Value, unpadded};
use crate::pipeline::Output;
use crate::storage::memory::zeroed;

/// Each call fills the start of `out`, which holds zeros. What an element points to goes to the heap.
pub(crate) struct ValueEncoder<'a> {
    pub(super) heap: &'a mut NewGlobalHeap,
    /// Takes variable-length values in place of the heap, if they are for a joined file.
    pub(super) diverted: Option<&'a mut HeapStream>,
    pub(super) output: &'a Output,
    /// The writer whose references are true in this file.
    pub(super) maker: Maker,
}

/// The type as a file with these sizes stores it, unless no header can hold it.
pub(super) fn storable(datatype: &Datatype, sizes: Sizes) -> Result<Datatype> {
    let datatype = fitted(datatype, sizes)?;
    ensure!(datatype.encode(sizes).len() <= MAX_MESSAGE, TooLarge, "the description of the type exceeds 64 KiB");
    Ok(datatype)
}

/// Puts the coordinates of the element at `position`, in row order, in front of an error.
pub(super) fn at_element(shape: &[u64], position: u64, error: Error) -> Error {
    let mut rest = position;
    let coordinates = Vec::from_iter(row_strides(shape).into_iter().map(|stride| {
        let coordinate = rest / stride;
        rest %= stride;
        coordinate
    }));
    match coordinates[..] {
        [] => error,
        [index] => error.within(format_args!("element {index}")),
        _ => error.within(format_args!("element {coordinates:?}")),
    }
}

impl ValueEncoder<'_> {
    /// Encodes elements that follow each other, from the position `first` on in an array of `shape`.
    pub(super) fn values(
        &mut self,
        datatype: &Datatype,
        (shape, first): (&[u64], u64),
        values: &[Value],
        out: &mut [u8],
    ) -> Result<()> {
        for (position, (value, out)) in (first..).zip(values.iter().zip(out.chunks_exact_mut(datatype.size()))) {
            self.value(datatype, value, out).map_err(|error| at_element(shape, position, error))?;
        }
        Ok(())
    }

    /// The recursion is as deep as the type, which is limited.
    pub(crate) fn value(&mut self, datatype: &Datatype, value: &Value, out: &mut [u8]) -> Result<()> {
        match (datatype.type_class(), value) {
            (TypeClass::Opaque(_) | TypeClass::Float(_) | TypeClass::Complex(_), Value::Opaque(bytes)) => {
                let (given, size) = (bytes.len(), datatype.size());
                ensure!(given == size, Conversion, "{given} bytes were given for a type of {size}");
                out[..size].copy_from_slice(bytes);
                Ok(())
            }
            (TypeClass::FixedString(_) | TypeClass::VariableString(_), Value::Opaque(text)) => {
                self.text(datatype, text, out)
            }
            (
                TypeClass::Integer(layout)
                | TypeClass::Float(layout)
                | TypeClass::BitField(layout)
                | TypeClass::Time(layout),
                _,
            ) => number(datatype, layout, value, out),
            (TypeClass::Enum { base, members }, _) => {
                self.value(base, &member_of(datatype, members, value)?.into(), out)
            }
            (_, Value::String(text)) => self.string(datatype, text, out),
            (TypeClass::Compound(members), Value::Compound(given)) => self.members(members, given, out),
            (TypeClass::Compound(members), &Value::Complex(real, imaginary)) => match &members[..] {
                [r, i] if r.name == "r" && i.name == "i" => {
                    self.member(r, &real.into(), out).and_then(|()| self.member(i, &imaginary.into(), out))
                }
                _ => Err(mismatch(datatype, value)),
            },
            (TypeClass::Complex(part), &Value::Complex(real, imaginary)) => {
                self.value(part, &real.into(), out)?;
                self.value(part, &imaginary.into(), &mut out[datatype.size() / 2..])
            }
            (TypeClass::Array { base, shape }, Value::List(entries)) => {
                let (given, count) = (entries.len() as u64, shape.iter().product::<u64>());
                ensure!(given == count, Conversion, "{given} entries were given for an array of {count}");
                self.entries(base, entries, out)
            }
            (TypeClass::Sequence(_), Value::List(entries)) if entries.is_empty() => Ok(()),
            (TypeClass::Sequence(base), Value::List(entries)) => {
                let mut bytes = zeroed((entries.len() as u64).saturating_mul(base.size() as u64))?;
                self.entries(base, entries, &mut bytes).and_then(|()| self.on_heap(entries.len(), &bytes, out))
            }
            (TypeClass::Reference(_), Value::Reference(None)) => Ok(()),
            (TypeClass::Reference(format), Value::Reference(Some(reference))) => {
                self.reference(*format, reference, &mut out[..datatype.size()])
            }
            _ => Err(mismatch(datatype, value)),
        }
    }

    pub(crate) fn string(&mut self, datatype: &Datatype, text: &str, out: &mut [u8]) -> Result<()> {
        self.text(datatype, text.as_bytes(), out)
    }

    /// Refuses text that would not be read back as it is.
    fn text(&mut self, datatype: &Datatype, text: &[u8], out: &mut [u8]) -> Result<()> {
        match datatype.type_class() {
            TypeClass::FixedString(format) => {
                let (length, size) = (text.len(), datatype.size());
                ensure!(length <= size, Conversion, "the text has {length} bytes, and the type holds {size}");
                check_text(text, format)?;
                out[..length].copy_from_slice(text);
                out[length..size].fill(if format.padding == Padding::Spaces { b' ' } else { 0 });
                Ok(())
            }
            TypeClass::VariableString(format) => {
                ensure!(!text.contains(&0), InvalidArgument, "{ZERO_BYTE}");
                check_text(text, format).and_then(|()| self.on_heap(text.len(), text, out))
            }
            _ => bail!(Conversion, "a string was given for the type {datatype}"),
        }
    }

    fn members(&mut self, members: &[Member], given: &[(String, Value)], out: &mut [u8]) -> Result<()> {
        if members.iter().map(|member| &member.name).eq(given.iter().map(|(name, _)| name)) {
            return members.iter().zip(given).try_for_each(|(member, (_, value))| self.member(member, value, out));
        }
        let mut by_name = HashMap::new();
        for (name, value) in given {
            ensure!(by_name.insert(name, value).is_none(), Conversion, "the member {name:?} is given twice");
        }
        for member @ Member { name, .. } in members {
            let value = by_name.remove(name).ok_or_else(|| error!(Conversion, "the member {name:?} is missing"))?;
            self.member(member, value, out)?;
        }
        by_name.into_keys().min().map_or(Ok(()), |name| bail!(Conversion, "the type has no member {name:?}"))
    }

    fn member(&mut self, member: &Member, value: &Value, out: &mut [u8]) -> Result<()> {
        self.value(&member.datatype, value, &mut out[member.offset..])
            .map_err(|error| error.within(format_args!("member {:?}", member.name)))
    }

    fn entries(&mut self, base: &Datatype, entries: &[Value], out: &mut [u8]) -> Result<()> {
        for (index, (entry, out)) in entries.iter().zip(out.chunks_exact_mut(base.size())).enumerate() {
            self.value(base, entry, out).map_err(|error| error.within(format_args!("entry {index}")))?;
        }
        Ok(())
    }

    fn on_heap(&mut self, count: usize, entries: &[u8], out: &mut [u8]) -> Result<()> {
        let id = match &mut self.diverted {
            Some(stream) => stream.add(entries)?,
            None => self.heap.add(&mut self.output, entries)?,
        };
        // The heap refuses a value whose count would not fit.
        id.put_element(count as u32, self.output.sizes, out);
        Ok(())
    }

    fn reference(&mut self, format: ReferenceFormat, reference: &Reference, out: &mut [u8]) -> Result<()> {
        ensure!(
            reference.file.is_some() || reference.maker.0 == self.maker.0 && self.maker.0 != 0,
            InvalidArgument,
            "the reference was not made by this writer, so its address means nothing here; ask the writer for a \
             reference to the object's path"
        );
        let element = reference.stored(format, self.output.sizes)?.encode(format, self.heap, &mut self.output)?;
        ensure!(element.len() <= out.len(), Corrupt, "the type is too small for a reference");
        out[..element.len()].copy_from_slice(&element);
        Ok(())
    }
}

const ZERO_BYTE: &str = "the text holds a zero byte, at which HDF5 would end it";

fn check_text(text: &[u8], format: &StringFormat) -> Result<()> {
    if unpadded(text, format).len() < text.len() {
        ensure!(!text.contains(&0), InvalidArgument, "{ZERO_BYTE}");
        bail!(InvalidArgument, "the text ends in a space, which would be taken for padding");
    }
    Ok(())
}

fn number(datatype: &Datatype, layout: &NumberLayout, value: &Value, out: &mut [u8]) -> Result<()> {
    let exact = match *value {
        // This keeps the payload of a NaN, by which R tells a missing value.
        Value::Float(value) if *layout == ElementType::Float64.number() => {
            out[..8].copy_from_slice(&value.to_ne_bytes());
            return Ok(());
        }
        Value::Float(value) => Exact::of_f64(value),
        Value::Integer(value) | Value::Enum { value, .. } => Exact::of_integer(value),
        _ => return Err(mismatch(datatype, value)),
    };
    Exact::check_decodable(layout)?;
    exact.encode(layout, out).ok_or_else(|| error!(Conversion, "the value {exact} does not fit {datatype}"))
}

/// The number to store in an enum. One without a name is taken only from an enum that was read with such a value.
fn member_of(datatype: &Datatype, members: &[(String, i128)], value: &Value) -> Result<i128> {
    let (found, wanted): (_, &dyn std::fmt::Debug) = match value {
        Value::Enum { value, name: None } => return Ok(*value),
        Value::Enum { value, name: Some(name) } if members.iter().any(|(own, at)| at == value && own == name) => {
            return Ok(*value);
        }
        Value::String(name) | Value::Enum { name: Some(name), .. } => {
            (members.iter().find(|member| member.0 == *name), name)
        }
        Value::Integer(number) => (members.iter().find(|member| member.1 == *number), number),
        _ => return Err(mismatch(datatype, value)),
    };
    found.map(|member| member.1).ok_or_else(|| error!(Conversion, "the enum has no member {wanted:?}"))
}

fn mismatch(datatype: &Datatype, value: &Value) -> Error {
    let given = match value {
        Value::Integer(_) => "an integer",
        Value::Float(_) => "a float",
        Value::Complex(..) => "a complex number",
        Value::String(_) => "a string",
        Value::Enum { .. } => "an enum's value",
        Value::Opaque(_) => "an opaque value",
        Value::Compound(_) => "a compound",
        Value::List(_) => "a list",
        Value::Reference(_) => "a reference",
    };
    error!(Conversion, "{given} was given for the type {datatype}")
}

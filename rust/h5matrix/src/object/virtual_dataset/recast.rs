//! Converts the elements of a virtual dataset's source to the virtual dataset's own type.

use crate::element::{Conversion, Exact, FloatLayout, NumberEncoding, Transform, swap_bytes};
use crate::error::{Result, ensure, error};
use crate::format::datatype::{Datatype, Padding, TypeClass};
use crate::object::value::unpadded;

type Convert = Box<dyn Fn(&[u8], &mut [u8]) -> Result<()> + Sync>;

pub(super) struct Recast {
    input_size: usize,
    output_size: usize,
    /// `None` where the bytes stay as they are.
    convert: Option<Convert>,
}

impl Recast {
    /// As in libhdf5, the members of compounds and of enums are matched by name.
    pub(super) fn new(from: &Datatype, to: &Datatype) -> Result<Self> {
        let unsupported = || error!(Unsupported, "converting {from} to {to} is not supported");
        let (input_size, output_size) = (from.size(), to.size());
        let convert: Option<Convert> = match (from.type_class(), to.type_class()) {
            _ if from == to => None,
            (TypeClass::VariableString(_), TypeClass::VariableString(_)) if input_size == output_size => None,
            (&TypeClass::FixedString(stored_format), &TypeClass::FixedString(format)) => {
                Some(each(from, to, move |stored, out| {
                    let text = unpadded(stored, &stored_format);
                    ensure!(text.len() <= out.len(), Conversion, "a string does not fit {} bytes", out.len());
                    out.fill(if format.padding == Padding::Spaces { b' ' } else { 0 });
                    out[..text.len()].copy_from_slice(text);
                    Ok(())
                }))
            }
            (TypeClass::Compound(stored_members), TypeClass::Compound(members)) => {
                let mut parts = Vec::new();
                for member in members {
                    let source = stored_members.iter().find(|m| m.name == member.name).ok_or_else(unsupported)?;
                    parts.push((source.offset, member.offset, Self::new(&source.datatype, &member.datatype)?));
                }
                Some(each(from, to, move |stored, out| {
                    out.fill(0);
                    parts.iter().try_for_each(|(from, to, part)| {
                        part.apply(&stored[*from..][..part.input_size], &mut out[*to..][..part.output_size])
                    })
                }))
            }
            (TypeClass::Array { base: stored_base, shape: stored_shape }, TypeClass::Array { base, shape })
                if stored_shape == shape =>
            {
                let (entry, count) = (Self::new(stored_base, base)?, shape.iter().product::<u64>() as usize);
                Some(each(from, to, move |stored, out| {
                    entry.apply(&stored[..count * entry.input_size], &mut out[..count * entry.output_size])
                }))
            }
            (TypeClass::Enum { members: stored_members, .. }, TypeClass::Enum { members, .. })
                if !stored_members.iter().all(|member| members.contains(member)) =>
            {
                let (stored_members, members) = (stored_members.clone(), members.clone());
                let number = from.number().ok_or_else(unsupported)?;
                let own = to.number().ok_or_else(unsupported)?;
                let kind = own.element_type().ok_or_else(unsupported)?;
                Some(each(from, to, move |stored, out| {
                    let value = Exact::decode(&number, stored);
                    let name = stored_members.iter().find(|member| Some(member.1) == value.to_integer());
                    let own_value = name.and_then(|(name, _)| members.iter().find(|member| member.0 == *name));
                    own_value
                        .map(|(_, own)| Exact::Finite { negative: *own < 0, mantissa: own.unsigned_abs(), exponent: 0 })
                        .and_then(|own_value| own_value.store(kind, out))
                        .ok_or_else(|| error!(Conversion, "the enum has no name in common for the value {value}"))?;
                    if own.is_swapped() {
                        out.reverse();
                    }
                    Ok(())
                }))
            }
            _ => {
                let (number, own) = from.number().zip(to.number()).ok_or_else(unsupported)?;
                let convert: Convert = match (own.element_type(), own.encoding) {
                    (Some(kind), _) => {
                        let conversion = Conversion::new(number, kind)?;
                        Box::new(move |stored, out| conversion.apply(stored, out))
                    }
                    (_, NumberEncoding::Float(layout @ (FloatLayout::HALF | FloatLayout::BFLOAT16)))
                        if own.size == 2 =>
                    {
                        Exact::check_decodable(&number)?;
                        each(from, to, move |stored, out| {
                            let value = Exact::decode(&number, stored);
                            let bits = value.round(layout);
                            let bits = bits.ok_or_else(|| error!(Conversion, "the value {value} does not fit 16 bits"));
                            bits.map(|bits| out.copy_from_slice(&(bits as u16).to_ne_bytes()))
                        })
                    }
                    _ => return Err(unsupported()),
                };
                Some(Box::new(move |stored, out| {
                    convert(stored, out)?;
                    if own.is_swapped() {
                        swap_bytes(output_size, out);
                    }
                    Ok(())
                }))
            }
        };
        Ok(Self { input_size, output_size, convert })
    }
}

/// Applies `convert` to one element after another.
fn each(from: &Datatype, to: &Datatype, convert: impl Fn(&[u8], &mut [u8]) -> Result<()> + Sync + 'static) -> Convert {
    let (from, to) = (from.size(), to.size());
    Box::new(move |stored, out| {
        stored.chunks_exact(from).zip(out.chunks_exact_mut(to)).try_for_each(|(stored, out)| convert(stored, out))
    })
}

impl Transform for Recast {
    fn input_size(&self) -> usize {
        self.input_size
    }

    fn output_size(&self) -> usize {
        self.output_size
    }

    fn is_identity(&self) -> bool {
        self.convert.is_none()
    }

    fn apply(&self, stored: &[u8], out: &mut [u8]) -> Result<()> {
        match &self.convert {
            Some(convert) => return convert(stored, out),
            None => out.copy_from_slice(stored),
        }
        Ok(())
    }
}

//! Where a type's elements point into their file, and what size they have in a file with other addresses.

use crate::error::{Result, ensure};
use crate::format::Sizes;
use crate::format::datatype::{Datatype, Member, ReferenceFormat, TypeClass};

/// How an element of `from` bytes becomes one of `to` bytes.
pub(super) struct Translation {
    pub from: usize,
    pub to: usize,
    pub step: Step,
}

pub(super) enum Step {
    Plain,
    Reference(ReferenceFormat),
    /// A variable-length value, with the translation of its entries.
    Sequence(Box<Translation>),
    /// With the count of entries.
    Array(usize, Box<Translation>),
    /// Each member with its old and its new offset.
    Compound(Vec<(usize, usize, Translation)>),
}

/// The type as a file with these sizes has it, whichever file it was made for.
pub(in crate::writer) fn fitted(datatype: &Datatype, sizes: Sizes) -> Result<Datatype> {
    let unknown = Sizes { address: 0, length: 0 };
    Ok(Translation::new(datatype, unknown, sizes)?.1.committed(None))
}

impl Translation {
    fn plain(size: usize) -> Self {
        Self { from: size, to: size, step: Step::Plain }
    }

    pub(super) fn is_plain(&self) -> bool {
        matches!(self.step, Step::Plain)
    }

    pub(super) fn check_chunks(&self, shape: &[u64]) -> Result<()> {
        let bytes = shape.iter().fold(self.from.max(self.to) as u64, |bytes, &extent| bytes.saturating_mul(extent));
        ensure!(bytes <= u32::MAX.into(), Unsupported, "chunks of 4 GiB and more cannot be written");
        Ok(())
    }

    /// Also gives the type as the new file has it.
    pub(super) fn new(datatype: &Datatype, old: Sizes, new: Sizes) -> Result<(Self, Datatype)> {
        let from = datatype.size();
        let pointer = |besides: usize| match besides + new.address {
            needed if old.address == new.address => needed.max(from) as u64,
            needed => needed as u64,
        };
        let (to, step, class) = match datatype.type_class() {
            class @ TypeClass::Reference(format) => {
                (pointer(format.size_without_address()), Step::Reference(*format), class.clone())
            }
            class @ TypeClass::VariableString(_) => (pointer(8), Step::Sequence(Self::plain(1).into()), class.clone()),
            TypeClass::Sequence(base) => {
                let (translation, base) = Self::new(base, old, new)?;
                (pointer(8), Step::Sequence(translation.into()), TypeClass::Sequence(base))
            }
            TypeClass::Array { base, shape } if base.points_into_file() => {
                let ((translation, base), count) = (Self::new(base, old, new)?, shape.iter().product::<u64>());
                let to = from as u64 - count * translation.from as u64 + count * translation.to as u64;
                (to, Step::Array(count as usize, translation.into()), TypeClass::Array { base, shape: shape.clone() })
            }
            TypeClass::Compound(members) if datatype.points_into_file() => Self::compound(members, from, old, new)?,
            _ => return Ok((Self::plain(from), datatype.clone())),
        };
        ensure!(to <= u32::MAX.into(), TooLarge, "an element would exceed 4 GiB");
        Ok((Self { from, to: to as usize, step }, Datatype::new(to as usize, class)))
    }

    /// Members keep the gaps between them.
    fn compound(members: &[Member], size: usize, old: Sizes, new: Sizes) -> Result<(u64, Step, TypeClass)> {
        let (mut moved, mut translations) = (members.to_vec(), Vec::new());
        let mut by_offset = Vec::from_iter(&mut moved);
        by_offset.sort_by_key(|member| member.offset);
        let (mut old_end, mut new_end) = (0, 0u64);
        for member in by_offset {
            ensure!(member.offset >= old_end, Corrupt, "the members of a compound overlap");
            let (translation, datatype) = Self::new(&member.datatype, old, new)?;
            let (from, to) = (member.offset, new_end + (member.offset - old_end) as u64);
            (old_end, new_end) = (from + translation.from, to + translation.to as u64);
            (member.offset, member.datatype) = (to as usize, datatype);
            translations.push((from, to as usize, translation));
        }
        Ok((new_end + (size - old_end) as u64, Step::Compound(translations), TypeClass::Compound(moved)))
    }
}

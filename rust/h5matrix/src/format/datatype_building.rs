//! The constructors of datatypes. They refuse what libhdf5 or this library could not read back.

use std::collections::HashSet;

use super::datatype::{Datatype, Member, Padding, ReferenceFormat, StringFormat, TypeClass};
use super::{Limits, MAX_RANK, Sizes, element_count};
use crate::element::{ByteOrder, ElementType, Exact, FloatLayout, NumberEncoding, NumberLayout};
use crate::error::{Result, bail, ensure};

/// With its terminator, a longer tag would not fit the 248 bytes of the message.
const LONGEST_TAG: usize = 247;
const MOST_MEMBERS: usize = 0xFFFF;

impl Datatype {
    /// IEEE 754's 16-bit float, which is NumPy's `float16`.
    pub fn float16() -> Self {
        Self::narrow_float(FloatLayout::HALF)
    }

    /// The 16-bit float with the range of an `f32`.
    pub fn bfloat16() -> Self {
        Self::narrow_float(FloatLayout::BFLOAT16)
    }

    pub(crate) fn narrow_float(layout: FloatLayout) -> Self {
        let number = NumberLayout { encoding: NumberEncoding::Float(layout), ..ElementType::UInt16.number() };
        Self::new(number.size, TypeClass::Float(number))
    }

    /// A set of bits in 1, 2, 4 or 8 bytes, which is given as an unsigned integer.
    pub fn bit_field(bytes: usize) -> Result<Self> {
        ensure!(matches!(bytes, 1 | 2 | 4 | 8), InvalidArgument, "a bit field has 1, 2, 4 or 8 bytes, not {bytes}");
        let number = NumberLayout { size: bytes, precision: 8 * bytes as u16, ..ElementType::UInt8.number() };
        Ok(Self::new(bytes, TypeClass::BitField(number)))
    }

    /// UTF-8 text of any length, which h5py writes for `str`.
    pub fn string() -> Self {
        Self::of_strings(Sizes::USUAL)
    }

    /// UTF-8 text of at most this many bytes, padded with zeros.
    pub fn fixed_string(bytes: usize) -> Result<Self> {
        Self::checked(bytes as u64, TypeClass::FixedString(StringFormat { padding: Padding::Zeros, is_utf8: true }))
    }

    /// Bytes that HDF5 does not interpret. The tag, which may be empty, tells readers what they are.
    pub fn opaque(bytes: usize, tag: &str) -> Result<Self> {
        let is_valid = tag.len() <= LONGEST_TAG && !tag.contains('\0');
        ensure!(is_valid, InvalidArgument, "a tag has at most {LONGEST_TAG} bytes, and none that is zero");
        Self::checked(bytes as u64, TypeClass::Opaque(tag.into()))
    }

    /// References, whose values come from [`Writer::reference`](crate::Writer::reference).
    pub fn reference(format: ReferenceFormat) -> Self {
        Self::new(format.size_without_address() + Sizes::USUAL.address, TypeClass::Reference(format))
    }

    /// An integer type with named values. No name and no value may repeat.
    pub fn enumeration<N: Into<String>>(base: &Self, members: impl IntoIterator<Item = (N, i128)>) -> Result<Self> {
        let TypeClass::Integer(number) = base.type_class() else {
            bail!(InvalidArgument, "an enum is based on an integer, not on {base}")
        };
        Exact::check_decodable(number)?;
        let members = Vec::from_iter(members.into_iter().map(|(name, value)| (name.into(), value)));
        check_names(members.iter().map(|(name, _): &(String, _)| name))?;
        let (mut seen, mut element) = (HashSet::new(), vec![0; number.size]);
        for (name, value) in &members {
            let fits = Exact::of_integer(*value).encode(number, &mut element).is_some();
            ensure!(fits, InvalidArgument, "the value {value} of {name:?} does not fit {base}");
            ensure!(seen.insert(value), InvalidArgument, "two members have the value {value}");
        }
        Self::checked(base.size() as u64, TypeClass::Enum { base: base.clone(), members })
    }

    /// A record of these members, in this order and with no gaps between them.
    pub fn compound<N: Into<String>>(members: impl IntoIterator<Item = (N, Self)>) -> Result<Self> {
        let mut size = 0u64;
        let members = Vec::from_iter(members.into_iter().map(|(name, datatype)| {
            let offset = size as usize;
            size = size.saturating_add(datatype.size() as u64);
            Member { name: name.into(), offset, datatype }
        }));
        check_names(members.iter().map(|member| &member.name))?;
        Self::checked(size, TypeClass::Compound(members))
    }

    /// An array of a fixed shape in each element.
    pub fn array(base: &Self, shape: &[u64]) -> Result<Self> {
        let is_valid = (1..=MAX_RANK).contains(&shape.len()) && !shape.contains(&0);
        ensure!(is_valid, InvalidArgument, "an array has 1 to {MAX_RANK} extents above zero, not {shape:?}");
        let size = element_count(shape).unwrap_or(u64::MAX).saturating_mul(base.size() as u64);
        Self::checked(size, TypeClass::Array { base: base.clone(), shape: shape.to_vec() })
    }

    /// A list of any length in each element.
    pub fn sequence(base: &Self) -> Result<Self> {
        Self::checked(Self::string().size() as u64, TypeClass::Sequence(base.clone()))
    }

    /// Complex numbers as h5py writes them: a compound of two floats, `r` and `i`. It takes
    /// [`Value::Complex`](crate::Value::Complex).
    pub fn complex(part: &Self) -> Result<Self> {
        let is_float = matches!(part.type_class(), TypeClass::Float(_));
        ensure!(is_float, InvalidArgument, "the parts of a complex number are floats, not {part}");
        Self::compound([("r", part.clone()), ("i", part.clone())])
    }

    /// The same integer, float or bit field in little-endian or big-endian order.
    pub fn with_byte_order(&self, order: ByteOrder) -> Result<Self> {
        ensure!(order != ByteOrder::Vax, InvalidArgument, "the byte order must be little-endian or big-endian");
        let class = match *self.type_class() {
            TypeClass::Integer(number) => TypeClass::Integer(NumberLayout { order, ..number }),
            TypeClass::Float(number) => TypeClass::Float(NumberLayout { order, ..number }),
            TypeClass::BitField(number) => TypeClass::BitField(NumberLayout { order, ..number }),
            _ => bail!(InvalidArgument, "only an integer, a float or a bit field has a byte order, not {self}"),
        };
        Ok(Self::new(self.size(), class))
    }

    /// The same string with another padding.
    pub fn with_padding(&self, padding: Padding) -> Result<Self> {
        self.with_format(|format| StringFormat { padding, ..format })
    }

    /// The same string, declared to be ASCII. Text is still stored as UTF-8, as other programs do under this label.
    pub fn ascii(&self) -> Result<Self> {
        self.with_format(|format| StringFormat { is_utf8: false, ..format })
    }

    fn with_format(&self, change: impl FnOnce(StringFormat) -> StringFormat) -> Result<Self> {
        let class = match *self.type_class() {
            TypeClass::FixedString(format) => TypeClass::FixedString(change(format)),
            TypeClass::VariableString(format) => TypeClass::VariableString(change(format)),
            _ => bail!(InvalidArgument, "only a string has a padding and a character set, not {self}"),
        };
        Ok(Self::new(self.size(), class))
    }

    fn checked(size: u64, class: TypeClass) -> Result<Self> {
        ensure!(size > 0, InvalidArgument, "an element must have at least one byte");
        ensure!(size <= u32::MAX.into(), TooLarge, "an element would exceed 4 GiB");
        let datatype = Self::new(size as usize, class);
        Limits::DEFAULT.check_type_depth(datatype.depth()).map(|()| datatype)
    }

    /// How deep it nests, as the decoder counts.
    fn depth(&self) -> usize {
        match self.type_class() {
            TypeClass::Compound(members) => members.iter().map(|member| member.datatype.depth() + 1).max().unwrap_or(0),
            TypeClass::Sequence(base) | TypeClass::Array { base, .. } => base.depth() + 1,
            TypeClass::VariableString(_) | TypeClass::Enum { .. } | TypeClass::Complex(_) => 1,
            _ => 0,
        }
    }
}

fn check_names<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> Result<()> {
    let (count, mut seen) = (names.len(), HashSet::new());
    ensure!(
        (1..=MOST_MEMBERS).contains(&count),
        InvalidArgument,
        "a type has 1 to {MOST_MEMBERS} members, not {count}"
    );
    for name in names {
        ensure!(
            !name.is_empty() && !name.contains('\0'),
            InvalidArgument,
            "a name cannot be empty or hold a zero byte"
        );
        ensure!(seen.insert(name), InvalidArgument, "two members have the name {name:?}");
    }
    Ok(())
}

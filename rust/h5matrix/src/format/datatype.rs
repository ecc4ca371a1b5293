//! The datatype message, versions 1 to 5: what each element of a dataset or attribute is.

use std::sync::Arc;

use super::object_header::{MAX_MESSAGE, Message};
use super::{Container, Cursor, Encoder, Limits, Sizes, datatype_decoding, shared_message};
use crate::element::{ByteOrder, ElementType, NumberEncoding, NumberLayout};
use crate::error::Result;

/// The type of the elements of a dataset or attribute.
///
/// It prints as `h5ls` would spell it on any machine: `32-bit little-endian integer`. One that was read from a file can
/// be written to any other, and so can those that the constructors make:
///
/// ```
/// use h5matrix::{Datatype, ElementType};
/// let position = Datatype::array(&Datatype::of(ElementType::Float32), &[3])?;
/// let particle = Datatype::compound([("name", Datatype::fixed_string(8)?), ("position", position)])?;
/// assert_eq!(particle.size(), 20);
/// # Ok::<(), h5matrix::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Datatype {
    size: usize,
    class: Arc<TypeClass>,
    committed_at: Option<u64>,
}

/// What kind of value a [`Datatype`] holds, with the details of that kind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TypeClass {
    /// A signed or unsigned integer.
    Integer(NumberLayout),
    /// A floating-point number.
    Float(NumberLayout),
    /// A set of bits, read as an unsigned integer.
    BitField(NumberLayout),
    /// An obsolete type for times, read as a signed integer.
    Time(NumberLayout),
    /// Text of a fixed number of bytes.
    FixedString(StringFormat),
    /// Text of any length.
    VariableString(StringFormat),
    /// Opaque bytes, and the tag that describes them.
    Opaque(String),
    /// A record of named members.
    Compound(Vec<Member>),
    /// A pointer to an object, a region or an attribute.
    Reference(ReferenceFormat),
    /// An integer with named values.
    #[non_exhaustive]
    Enum {
        /// The integer type.
        base: Datatype,
        /// The names and their values.
        members: Vec<(String, i128)>,
    },
    /// A list of any length.
    Sequence(Datatype),
    /// An array of a fixed shape.
    #[non_exhaustive]
    Array {
        /// The type of the entries.
        base: Datatype,
        /// The shape of each array.
        shape: Vec<u64>,
    },
    /// A real and an imaginary part of this type.
    Complex(Datatype),
}

/// One member of a compound type.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// The member's name.
    pub name: String,
    /// Where it starts within the record, in bytes.
    pub offset: usize,
    /// The member's type.
    pub datatype: Datatype,
}

/// How a string is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StringFormat {
    /// What follows the text.
    pub padding: Padding,
    /// Whether the file declares UTF-8 rather than ASCII. Both are read as UTF-8.
    pub is_utf8: bool,
}

/// What follows a string that is shorter than its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Padding {
    /// A zero byte, and then anything.
    Terminated,
    /// Zero bytes.
    Zeros,
    /// Spaces.
    Spaces,
}

/// How a reference is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReferenceFormat {
    /// The original reference to an object.
    Object,
    /// The original reference to a region of a dataset.
    Region,
    /// The form of HDF5 1.12, in which each element says what it points to.
    Revised,
}

impl PartialEq for Datatype {
    fn eq(&self, other: &Self) -> bool {
        self.size == other.size && self.class == other.class
    }
}

impl Eq for Datatype {}

impl Datatype {
    pub(crate) fn new(size: usize, class: TypeClass) -> Self {
        Self { size, class: Arc::new(class), committed_at: None }
    }

    /// The type that `kind` is written as: in this machine's byte order, and `bool` as h5py's enum.
    pub fn of(kind: ElementType) -> Self {
        let class = match kind {
            ElementType::Bool => TypeClass::Enum {
                base: Self::of(ElementType::Int8),
                members: vec![("FALSE".into(), 0), ("TRUE".into(), 1)],
            },
            ElementType::Float32 | ElementType::Float64 => TypeClass::Float(kind.number()),
            _ => TypeClass::Integer(kind.number()),
        };
        Self::new(kind.size(), class)
    }

    /// UTF-8 strings of any length, as h5py writes them.
    pub(crate) fn of_strings(sizes: Sizes) -> Self {
        let format = StringFormat { padding: Padding::Terminated, is_utf8: true };
        Self::new(8 + sizes.address, TypeClass::VariableString(format))
    }

    /// The bytes that one element takes in the file, not counting the content of variable-length values.
    pub fn size(&self) -> usize {
        self.size
    }

    /// What kind of value this is.
    pub fn type_class(&self) -> &TypeClass {
        &self.class
    }

    /// The layout of the number, for the classes that read as one: integers, floats, bit fields, times and enums.
    pub fn number(&self) -> Option<NumberLayout> {
        match self.type_class() {
            TypeClass::Integer(number)
            | TypeClass::Float(number)
            | TypeClass::BitField(number)
            | TypeClass::Time(number) => Some(*number),
            TypeClass::Enum { base, .. } => base.number(),
            _ => None,
        }
    }

    /// The Rust type that holds its values, if it is a number. The enum that h5py writes for `bool` is `Bool`.
    pub(crate) fn element_type(&self) -> Option<ElementType> {
        let is_truth = |(name, value): &(String, i128)| matches!((&**name, value), ("FALSE", 0) | ("TRUE", 1));
        match self.type_class() {
            TypeClass::Enum { members, .. } if members.len() == 2 && members.iter().all(is_truth) => {
                Some(ElementType::Bool)
            }
            _ => self.number().map(|number| number.holding_type()),
        }
    }

    /// The [address](crate::Object::address) of the committed type that this one was read from, if any.
    pub fn committed_at(&self) -> Option<u64> {
        self.committed_at
    }

    pub(crate) fn committed(self, address: Option<u64>) -> Self {
        Self { committed_at: address, ..self }
    }

    /// The same type with padding after it.
    pub(super) fn padded_to(self, size: usize) -> Self {
        Self { size, ..self }
    }

    /// Whether this type, or one inside it, has a class for which `test` holds.
    pub(crate) fn contains(&self, test: &impl Fn(&TypeClass) -> bool) -> bool {
        test(self.type_class())
            || match self.type_class() {
                TypeClass::Compound(members) => members.iter().any(|member| member.datatype.contains(test)),
                TypeClass::Sequence(base) | TypeClass::Array { base, .. } => base.contains(test),
                _ => false,
            }
    }

    /// An estimate of the memory that its description takes.
    pub(crate) fn weight(&self) -> usize {
        let entry = |name: &String| 64 + name.len();
        128 + match self.type_class() {
            TypeClass::Compound(members) => members.iter().map(|m| entry(&m.name) + m.datatype.weight()).sum(),
            TypeClass::Enum { members, .. } => members.iter().map(|(name, _)| entry(name)).sum(),
            TypeClass::Sequence(base) | TypeClass::Array { base, .. } => base.weight(),
            _ => 0,
        }
    }

    /// Whether elements hold addresses, and so mean something only in their own file.
    pub(crate) fn points_into_file(&self) -> bool {
        self.contains(&|class| {
            matches!(class, TypeClass::VariableString(_) | TypeClass::Sequence(_) | TypeClass::Reference(_))
        })
    }

    /// Decodes a message, which may point to a committed or shared type.
    pub(crate) fn read(file: &Container, message: &Message) -> Result<Self> {
        let resolved = shared_message::resolve(file, message)?;
        let mut cursor = resolved.message.cursor(file.sizes(), "datatype message");
        Ok(datatype_decoding::decode(&mut cursor, &file.limits, 0)?.committed(resolved.owner))
    }

    /// Whether a datatype message has a number of which most bits are unused. Since 1.14.4, libhdf5 takes that for damage
    /// unless the header has a checksum.
    pub(super) fn needs_checksum(message: &Message) -> bool {
        let is_mostly_unused = |class: &TypeClass| {
            let number = match class {
                TypeClass::Integer(number) | TypeClass::Float(number) | TypeClass::BitField(number) => Some(*number),
                TypeClass::Enum { base, .. } | TypeClass::Complex(base) => base.number(),
                _ => None,
            };
            number.is_some_and(|it| it.size > 1 && 4 * it.size as u64 > u64::from(it.offset) + u64::from(it.precision))
        };
        !message.is_shared() && Self::decode(&message.data).is_ok_and(|datatype| datatype.contains(&is_mostly_unused))
    }

    /// Decodes what [`Datatype::encode`] gave for a file with any size of addresses.
    pub(crate) fn decode(bytes: &[u8]) -> Result<Self> {
        let limits = Limits { type_depth: Limits::DEEPEST_TYPE, rank: u8::MAX.into(), ..Limits::DEFAULT };
        let narrowest = Sizes { address: 2, length: 2 };
        datatype_decoding::decode(&mut Cursor::new(bytes, narrowest, "datatype message", 0), &limits, 0)
    }

    /// Encodes the type in the oldest version that holds it.
    pub(crate) fn encode(&self, sizes: Sizes) -> Vec<u8> {
        let (mut out, version) = (Encoder::new(sizes), self.oldest_version());
        self.encode_into(&mut out, version);
        // Version 3 has no padding, so more members fit into a message.
        if out.bytes.len() > MAX_MESSAGE && version < 3 {
            out.bytes.clear();
            self.encode_into(&mut out, 3);
        }
        out.finish()
    }

    fn oldest_version(&self) -> u8 {
        let is_vax = |class: &TypeClass| matches!(class, TypeClass::Float(number) if number.order == ByteOrder::Vax);
        match () {
            () if self.contains(&|class| matches!(class, TypeClass::Complex(_))) => 5,
            () if self.contains(&|class| *class == TypeClass::Reference(ReferenceFormat::Revised)) => 4,
            () if self.contains(&is_vax) => 3,
            () if self.contains(&|class| matches!(class, TypeClass::Array { .. })) => 2,
            () => 1,
        }
    }

    fn encode_into(&self, out: &mut Encoder, version: u8) {
        let start = |out: &mut Encoder, class: u8, bits: u32| {
            out.u8(version << 4 | class).uint(bits.into(), 3).u32(self.size as u32);
        };
        let name = |out: &mut Encoder, name: &str| {
            let terminated = [name.as_bytes(), &[0]].concat();
            if version < 3 {
                out.padded(&terminated)
            } else {
                out.put(&terminated)
            };
        };
        let order = |number: &NumberLayout| u32::from(number.order != ByteOrder::Little);
        let string = |format: &StringFormat| format.padding as u32 | u32::from(format.is_utf8) << 4;
        match self.type_class() {
            TypeClass::Integer(number) => {
                start(out, 0, order(number) | u32::from(number.encoding == NumberEncoding::Signed) << 3);
                out.u16(number.offset).u16(number.precision);
            }
            TypeClass::Float(number) => {
                let NumberEncoding::Float(float) = number.encoding else {
                    unreachable!("a float has a float's layout")
                };
                let vax = u32::from(number.order == ByteOrder::Vax) << 6;
                start(out, 1, order(number) | vax | u32::from(float.implied_one) << 5 | u32::from(float.sign_at) << 8);
                out.u16(number.offset).u16(number.precision);
                out.put(&[float.exponent_at, float.exponent_bits, float.mantissa_at, float.mantissa_bits]);
                out.u32(float.exponent_bias);
            }
            TypeClass::Time(number) => {
                start(out, 2, order(number));
                out.u16(number.precision);
            }
            TypeClass::FixedString(format) => start(out, 3, string(format)),
            TypeClass::BitField(number) => {
                start(out, 4, order(number));
                out.u16(number.offset).u16(number.precision);
            }
            TypeClass::Opaque(tag) => {
                let tag = &tag.as_bytes()[..tag.len().min(248)];
                start(out, 5, tag.len().next_multiple_of(8) as u32);
                out.padded(tag);
            }
            TypeClass::Compound(members) => {
                start(out, 6, members.len() as u32);
                for member in members {
                    name(out, &member.name);
                    out.uint(member.offset as u64, if version < 3 { 4 } else { super::width_for(self.size as u64) });
                    member.datatype.encode_into(out.zeros(if version == 1 { 28 } else { 0 }), version);
                }
            }
            TypeClass::Reference(format) => start(out, 7, [0, 1, 0x12][*format as usize]),
            TypeClass::Enum { base, members } => {
                start(out, 8, members.len() as u32);
                base.encode_into(out, version);
                members.iter().for_each(|(member, _)| name(out, member));
                for (_, value) in members {
                    out.put(&base.number().map_or_else(Vec::new, |number| encode_integer(&number, *value)));
                }
            }
            TypeClass::VariableString(format) => {
                start(out, 9, 1 | string(format) << 4);
                Self::of(ElementType::UInt8).encode_into(out, version);
            }
            TypeClass::Sequence(base) => {
                start(out, 9, 0);
                base.encode_into(out, version);
            }
            TypeClass::Array { base, shape } => {
                start(out, 10, 0);
                out.u8(shape.len() as u8).zeros(if version < 3 { 3 } else { 0 });
                let permutation = 0..if version < 3 { shape.len() as u64 } else { 0 };
                for number in shape.iter().copied().chain(permutation) {
                    out.uint(number, 4);
                }
                base.encode_into(out, version);
            }
            TypeClass::Complex(base) => {
                start(out, 11, 1);
                base.encode_into(out, version);
            }
        }
    }
}

fn encode_integer(number: &NumberLayout, value: i128) -> Vec<u8> {
    let mut bytes = vec![0; number.size];
    for bit in (0..usize::from(number.precision)).filter(|&bit| value >> bit.min(127) & 1 == 1) {
        let at = usize::from(number.offset) + bit;
        bytes[at / 8] |= 1 << (at % 8);
    }
    if number.order == ByteOrder::Big {
        bytes.reverse();
    }
    bytes
}

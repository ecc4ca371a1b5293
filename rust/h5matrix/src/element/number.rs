//! How a file lays out the bits of a number.

use super::ElementType;

/// The order of a number's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ByteOrder {
    /// Least significant byte first.
    Little,
    /// Most significant byte first.
    Big,
    /// Little-endian 16-bit words, most significant word first.
    Vax,
}

impl ByteOrder {
    pub(crate) const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

/// The layout of a stored integer or float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NumberLayout {
    /// The bytes that one number takes, padding included.
    pub size: usize,
    /// The order of those bytes.
    pub order: ByteOrder,
    /// The position of the lowest significant bit.
    pub offset: u16,
    /// The count of significant bits.
    pub precision: u16,
    /// What the significant bits mean.
    pub encoding: NumberEncoding,
}

/// What the significant bits of a [`NumberLayout`] mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NumberEncoding {
    /// A natural number.
    Unsigned,
    /// An integer in two's complement.
    Signed,
    /// A binary floating-point number.
    Float(FloatLayout),
}

/// Where a float keeps its parts. Positions count from the lowest bit of the whole element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FloatLayout {
    /// The position of the sign.
    pub sign_at: u8,
    /// The position of the exponent's lowest bit.
    pub exponent_at: u8,
    /// The width of the exponent.
    pub exponent_bits: u8,
    /// What is subtracted from the stored exponent.
    pub exponent_bias: u32,
    /// The position of the mantissa's lowest bit.
    pub mantissa_at: u8,
    /// The width of the stored mantissa.
    pub mantissa_bits: u8,
    /// Whether the leading one of the mantissa is left out, as in IEEE 754.
    pub implied_one: bool,
}

impl FloatLayout {
    pub(crate) const HALF: Self = Self::ieee(5, 10);
    pub(crate) const BFLOAT16: Self = Self::ieee(8, 7);
    pub(crate) const SINGLE: Self = Self::ieee(8, 23);
    pub(crate) const DOUBLE: Self = Self::ieee(11, 52);

    pub(crate) const fn ieee(exponent_bits: u8, mantissa_bits: u8) -> Self {
        Self {
            sign_at: exponent_bits + mantissa_bits,
            exponent_at: mantissa_bits,
            exponent_bits,
            exponent_bias: (1 << (exponent_bits - 1)) - 1,
            mantissa_at: 0,
            mantissa_bits,
            implied_one: true,
        }
    }
}

impl NumberLayout {
    /// The Rust type with the same bits, byte order aside.
    pub fn element_type(&self) -> Option<ElementType> {
        let native = Self { order: ByteOrder::NATIVE, ..*self };
        ElementType::NUMBERS.into_iter().find(|kind| self.order != ByteOrder::Vax && kind.number() == native)
    }

    /// The Rust type that is nearest in size and holds every value, or `Float64` if none does.
    pub(crate) fn holding_type(&self) -> ElementType {
        let NumberEncoding::Float(float) = self.encoding else {
            let size = self.size.next_power_of_two().min(8);
            let is_alike = |kind: &ElementType| kind.size() == size && kind.number().encoding == self.encoding;
            let integer = ElementType::NUMBERS.into_iter().find(is_alike);
            return integer.filter(|_| self.precision <= 64).unwrap_or(ElementType::Float64);
        };
        let (digits, bias) = (i64::from(float.mantissa_bits), i64::from(float.exponent_bias));
        let fits_single = float.exponent_bits <= 8
            && digits < i64::from(f32::MANTISSA_DIGITS)
            && (1 << float.exponent_bits) - 1 - bias <= i64::from(f32::MAX_EXP)
            && 1 - bias >= i64::from(f32::MIN_EXP) - 1;
        if fits_single { ElementType::Float32 } else { ElementType::Float64 }
    }

    /// The layout of a float16 or a bfloat16.
    pub(crate) fn narrow_float(&self) -> Option<FloatLayout> {
        let NumberEncoding::Float(float @ (FloatLayout::HALF | FloatLayout::BFLOAT16)) = self.encoding else {
            return None;
        };
        (self.size == 2 && self.order != ByteOrder::Vax).then_some(float)
    }

    pub(crate) fn is_float(&self) -> bool {
        matches!(self.encoding, NumberEncoding::Float(_))
    }

    /// Whether the bytes must be reversed for this machine.
    pub(crate) fn is_swapped(&self) -> bool {
        self.size > 1 && self.order != ByteOrder::NATIVE
    }

    /// Whether every part lies inside the element.
    pub(crate) fn is_consistent(&self) -> bool {
        let inside = |at: u16, bits: u16| bits > 0 && u64::from(at) + u64::from(bits) <= 8 * self.size as u64;
        inside(self.offset, self.precision)
            && (self.order != ByteOrder::Vax || self.size.is_multiple_of(2))
            && match self.encoding {
                NumberEncoding::Float(float) => {
                    inside(float.sign_at.into(), 1)
                        && inside(float.exponent_at.into(), float.exponent_bits.into())
                        && inside(float.mantissa_at.into(), float.mantissa_bits.into())
                }
                _ => true,
            }
    }

    /// Where the byte lies that is `index` places above the least significant one.
    fn place_of(&self, index: usize) -> usize {
        match self.order {
            ByteOrder::Little => index,
            ByteOrder::Big => self.size - 1 - index,
            ByteOrder::Vax => (self.size - 1 - index) ^ 1,
        }
    }

    /// Puts the lowest `count` bits of `bits` where [`NumberLayout::bits`] finds them. The element has zeros there.
    pub(super) fn set_bits(&self, element: &mut [u8], at: usize, count: usize, bits: u128) {
        let (first, bits) = (at / 8, bits & (u128::MAX >> (128 - count)));
        element[self.place_of(first)] |= (bits << (at % 8)) as u8;
        for index in first + 1..(at + count).div_ceil(8) {
            element[self.place_of(index)] |= (bits >> (8 * index - at)) as u8;
        }
    }

    /// Reads `count` bits, at most 128, from position `at` of a consistent element.
    pub(super) fn bits(&self, element: &[u8], at: usize, count: usize) -> u128 {
        let byte = |index: usize| element[self.place_of(index)];
        let first = at / 8;
        let mut bits = u128::from(byte(first) >> (at % 8));
        for index in first + 1..(at + count).div_ceil(8) {
            bits |= u128::from(byte(index)) << (8 * index - at);
        }
        bits & (u128::MAX >> (128 - count))
    }
}

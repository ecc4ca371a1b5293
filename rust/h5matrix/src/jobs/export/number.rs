//! How each element type is spelled in text and laid out in binary formats.

use crate::element::Element;

pub(super) trait Number: Element {
    /// NumPy's letter for its kind.
    const KIND: char;

    /// Appends the fewest digits that read back as the same value, or the words that Java, Python and R all parse.
    fn push_text(self, line: &mut Vec<u8>);

    fn push_little_endian(self, out: &mut Vec<u8>);
}

macro_rules! numbers {
    ($kind:literal: $($type:ty),* => |$value:ident, $line:ident| $push:expr) => {$(
        impl Number for $type {
            const KIND: char = $kind;

            fn push_text(self, $line: &mut Vec<u8>) {
                let $value = self;
                $push
            }

            fn push_little_endian(self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }
        }
    )*};
}
numbers!('i': i8, i16, i32, i64 => |value, line| line.extend(itoa::Buffer::new().format(value).as_bytes()));
numbers!('u': u8, u16, u32, u64 => |value, line| line.extend(itoa::Buffer::new().format(value).as_bytes()));
numbers!('f': f32, f64 => |value, line| {
    let mut digits = zmij::Buffer::new();
    let text = match value {
        Self::INFINITY => "Infinity",
        Self::NEG_INFINITY => "-Infinity",
        _ => digits.format(value),
    };
    line.extend(text.strip_suffix(".0").unwrap_or(text).as_bytes());
});

impl Number for bool {
    const KIND: char = 'b';

    fn push_text(self, line: &mut Vec<u8>) {
        u8::from(self).push_text(line);
    }

    fn push_little_endian(self, out: &mut Vec<u8>) {
        out.push(self.into());
    }
}

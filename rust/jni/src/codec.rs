//! The encoding of everything with structure that crosses to or from Java. `Encoder` and `Decoder` in `io.h5matrix`
//! are the other side.
//!
//! Numbers are little-endian. A list or a string (in UTF-8) starts with its length as an `int`. An optional value
//! starts with a boolean, and an enum or a choice with a tag of one byte. A record is its fields in order.

use std::marker::PhantomData;
use std::path::PathBuf;

use h5matrix::{Error, ErrorKind, Object, internal};
use jni::Env;
use jni::objects::JByteArray;

use crate::failure::{Failure, Result, invalid};
use crate::handles;
use crate::java::java;

pub(crate) trait Encode {
    fn encode(&self, encoder: &mut Encoder);
}

pub(crate) trait Decode: Sized {
    fn decode(decoder: &mut Decoder) -> Result<Self>;
}

#[derive(Default)]
pub(crate) struct Encoder {
    bytes: Vec<u8>,
    /// Set once something did not fit. [`Reply`] reports that, so no single write has to be checked.
    has_overflowed: bool,
}

impl Encoder {
    fn put(&mut self, bytes: &[u8]) {
        let room = java().longest_reply - self.bytes.len();
        self.has_overflowed |= bytes.len() > room || self.bytes.try_reserve(bytes.len()).is_err();
        if !self.has_overflowed {
            self.bytes.extend_from_slice(bytes);
        }
    }

    pub(crate) fn tag(&mut self, tag: u8) {
        self.put(&[tag]);
    }

    /// A length that exceeds an `int` needs no check, since its items overflow the encoder.
    fn length(&mut self, length: usize) {
        (length as i32).encode(self);
    }

    pub(crate) fn byte_array(&mut self, bytes: &[u8]) {
        self.length(bytes.len());
        self.put(bytes);
    }
}

pub(crate) struct Decoder {
    bytes: Vec<u8>,
    position: usize,
}

impl Decoder {
    pub(crate) fn receive(env: &Env, bytes: &JByteArray) -> Result<Self> {
        Ok(Self { bytes: env.convert_byte_array(bytes)?, position: 0 })
    }

    pub(crate) fn next<T: Decode>(&mut self) -> Result<T> {
        T::decode(self)
    }

    pub(crate) fn tag(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub(crate) fn byte_array(&mut self) -> Result<Vec<u8>> {
        let length = self.next::<u32>()?;
        Ok(self.take(length as usize)?.to_vec())
    }

    fn take(&mut self, count: usize) -> Result<&[u8]> {
        let taken = self.bytes[self.position..].get(..count);
        let taken = taken.ok_or_else(|| Failure::Bug("the arguments from Java end early".to_owned()))?;
        self.position += count;
        Ok(taken)
    }
}

pub(crate) fn unknown_tag(name: &str, tag: u8) -> Failure {
    Failure::Bug(format!("Java sent the tag {tag}, which {name} does not have"))
}

/// The last arm of a match on one of the library's non-exhaustive enums. Clippy makes sure that no variant gets here.
pub(crate) fn unlisted() -> ! {
    unreachable!("the library has a variant that the JNI layer does not list")
}

/// Java has no unsigned numbers, so it could send a negative one.
pub(crate) fn unsigned<S: Copy + std::fmt::Display, U: TryFrom<S>>(number: S) -> Result<U> {
    U::try_from(number).map_err(|_| invalid(format!("the number {number} must not be negative")))
}

macro_rules! numbers {
    (signed: $($signed:ty),*; unsigned: $($unsigned:ty as $in_java:ty),*) => {
        $(impl Encode for $signed {
            fn encode(&self, encoder: &mut Encoder) {
                encoder.put(&self.to_le_bytes());
            }
        }

        impl Decode for $signed {
            fn decode(decoder: &mut Decoder) -> Result<Self> {
                let mut bytes = [0; size_of::<Self>()];
                bytes.copy_from_slice(decoder.take(size_of::<Self>())?);
                Ok(Self::from_le_bytes(bytes))
            }
        })*

        $(impl Encode for $unsigned {
            fn encode(&self, encoder: &mut Encoder) {
                self.cast_signed().encode(encoder);
            }
        }

        impl Decode for $unsigned {
            fn decode(decoder: &mut Decoder) -> Result<Self> {
                unsigned(decoder.next::<$in_java>()?)
            }
        })*
    };
}

numbers!(signed: i32, i64, i128, f64; unsigned: u32 as i32, u64 as i64);

impl Encode for bool {
    fn encode(&self, encoder: &mut Encoder) {
        encoder.tag(u8::from(*self));
    }
}

impl Decode for bool {
    fn decode(decoder: &mut Decoder) -> Result<Self> {
        Ok(decoder.tag()? != 0)
    }
}

impl Encode for String {
    fn encode(&self, encoder: &mut Encoder) {
        encoder.byte_array(self.as_bytes());
    }
}

impl Decode for String {
    fn decode(decoder: &mut Decoder) -> Result<Self> {
        Self::from_utf8(decoder.byte_array()?).map_err(|error| invalid(error.to_string()))
    }
}

/// A path is not text: it has the bytes that `io.h5matrix.NativePaths` gives.
impl Decode for PathBuf {
    fn decode(decoder: &mut Decoder) -> Result<Self> {
        Ok(h5matrix::internal::path_from_bytes(&decoder.byte_array()?))
    }
}

/// A `byte[]`, which is copied as a whole.
pub(crate) struct ByteArray(pub Vec<u8>);

impl Encode for ByteArray {
    fn encode(&self, encoder: &mut Encoder) {
        encoder.byte_array(&self.0);
    }
}

impl Decode for ByteArray {
    fn decode(decoder: &mut Decoder) -> Result<Self> {
        decoder.byte_array().map(Self)
    }
}

/// The bytes of a `java.util.BitSet`.
pub(crate) struct Bits(Vec<u8>);

impl Bits {
    /// Has a bit set for each `None`.
    pub(crate) fn of_missing<T>(values: &[Option<T>]) -> Self {
        let byte = |eight: &[Option<T>]| eight.iter().rfold(0, |byte, value| byte << 1 | u8::from(value.is_none()));
        Self(values.chunks(8).map(byte).collect())
    }

    pub(crate) fn of_mask(mask: &[bool]) -> Self {
        Self(mask.chunks(8).map(|eight| eight.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit))).collect())
    }

    /// The first `length` bits.
    pub(crate) fn to_mask(&self, length: usize) -> Vec<bool> {
        (0..length).map(|bit| self.0.get(bit / 8).is_some_and(|byte| byte >> (bit % 8) & 1 == 1)).collect()
    }
}

impl Encode for Bits {
    fn encode(&self, encoder: &mut Encoder) {
        encoder.byte_array(&self.0);
    }
}

impl Decode for Bits {
    fn decode(decoder: &mut Decoder) -> Result<Self> {
        decoder.byte_array().map(Self)
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self, encoder: &mut Encoder) {
        encoder.length(self.len());
        self.iter().for_each(|item| item.encode(encoder));
    }
}

impl<T: Decode> Decode for Vec<T> {
    fn decode(decoder: &mut Decoder) -> Result<Self> {
        (0..decoder.next::<u32>()?).map(|_| decoder.next()).collect()
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(&self, encoder: &mut Encoder) {
        self.is_some().encode(encoder);
        self.iter().for_each(|item| item.encode(encoder));
    }
}

impl<T: Decode> Decode for Option<T> {
    fn decode(decoder: &mut Decoder) -> Result<Self> {
        decoder.next::<bool>()?.then(|| decoder.next()).transpose()
    }
}

impl<T: Encode> Encode for Box<T> {
    fn encode(&self, encoder: &mut Encoder) {
        T::encode(self, encoder);
    }
}

impl<T: Decode> Decode for Box<T> {
    fn decode(decoder: &mut Decoder) -> Result<Self> {
        decoder.next().map(Self::new)
    }
}

/// An encoded `T` on its way to Java. A call returns either this or the `T` itself. Where the file decides the size,
/// it returns this through [`Reply::about`], so that a refusal names the object.
pub(crate) struct Reply<T> {
    encoder: Encoder,
    items: usize,
    owned_id: Option<i64>,
    value: PhantomData<T>,
}

impl<T: Encode> From<T> for Reply<T> {
    fn from(value: T) -> Self {
        let mut encoder = Encoder::default();
        value.encode(&mut encoder);
        Self { encoder, items: 0, owned_id: None, value: PhantomData }
    }
}

impl<T> Reply<T> {
    /// Fails in the name of `subject` if the reply is too large.
    pub(crate) fn about(self, subject: &Object) -> Result<Self> {
        self.check_size().map_err(|error| internal::blame(subject, error))?;
        Ok(self)
    }

    /// Releases this native object if the reply does not reach Java, where nothing would own it then.
    pub(crate) fn owning(self, id: i64) -> Self {
        Self { owned_id: Some(id), ..self }
    }

    pub(crate) fn is_longer_than(&self, bytes: usize) -> bool {
        self.encoder.has_overflowed || self.encoder.bytes.len() > bytes
    }

    pub(crate) fn send<'l>(reply: impl Into<Self>, env: &mut Env<'l>) -> Result<JByteArray<'l>> {
        let reply = reply.into();
        reply.check_size()?;
        let sent = env.byte_array_from_slice(&reply.encoder.bytes);
        if let (Err(_), Some(id)) = (&sent, reply.owned_id) {
            handles::release(env, id)?;
        }
        Ok(sent?)
    }

    fn check_size(&self) -> h5matrix::Result<()> {
        if !self.encoder.has_overflowed {
            return Ok(());
        }
        let cause = format!(
            "the result takes more than a quarter of the Java heap's {} MiB, or than one array holds; raise -Xmx, or read \
             it in smaller parts",
            java().heap_bytes >> 20
        );
        Err(Error::new(ErrorKind::TooLarge, cause))
    }
}

/// A list can be encoded item by item, so that it never exists as a whole in another form.
impl<T: Encode> Reply<Vec<T>> {
    pub(crate) fn empty_list() -> Self {
        Vec::new().into()
    }

    pub(crate) fn push(&mut self, item: &T) {
        item.encode(&mut self.encoder);
        self.items += 1;
        if let Some(length) = self.encoder.bytes.first_chunk_mut() {
            *length = (self.items as i32).to_le_bytes();
        }
    }
}

impl<T: Encode> FromIterator<T> for Reply<Vec<T>> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut list = Self::empty_list();
        items.into_iter().for_each(|item| list.push(&item));
        list
    }
}

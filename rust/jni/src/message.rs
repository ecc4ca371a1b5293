//! Structured answers cross as one array of bytes, which `io.h5matrix.Message` takes apart in the same order.
//!
//! Numbers are little-endian, a list starts with its length, and a choice with its number.

use h5matrix::{Error, ErrorKind, Object};
use jni::Env;
use jni::objects::JByteArray;

use crate::failure::Result;
use crate::java::java;

#[derive(Default)]
pub(crate) struct Message {
    bytes: Vec<u8>,
    /// Set once something did not fit, which [`Message::send`] reports.
    is_cut: bool,
}

impl Message {
    fn put(&mut self, bytes: &[u8]) -> &mut Self {
        let room = java().longest_message - self.bytes.len();
        self.is_cut |= bytes.len() > room || self.bytes.try_reserve(bytes.len()).is_err();
        if !self.is_cut {
            self.bytes.extend_from_slice(bytes);
        }
        self
    }

    pub(crate) fn is_longer_than(&self, bytes: usize) -> bool {
        self.is_cut || self.bytes.len() > bytes
    }

    pub(crate) fn choice(&mut self, number: u8) -> &mut Self {
        self.put(&[number])
    }

    pub(crate) fn flag(&mut self, flag: bool) -> &mut Self {
        self.choice(flag.into())
    }

    pub(crate) fn int(&mut self, value: impl Into<i32>) -> &mut Self {
        self.put(&value.into().to_le_bytes())
    }

    /// Java sees the same bits, so `u64::MAX` is -1.
    pub(crate) fn long(&mut self, value: u64) -> &mut Self {
        self.put(&value.to_le_bytes())
    }

    pub(crate) fn wide(&mut self, value: i128) -> &mut Self {
        self.put(&value.to_le_bytes())
    }

    pub(crate) fn double(&mut self, value: f64) -> &mut Self {
        self.put(&value.to_le_bytes())
    }

    /// A length beyond an `int` comes with more bytes than a message holds.
    pub(crate) fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.int(bytes.len() as i32).put(bytes)
    }

    pub(crate) fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }

    pub(crate) fn list<T>(
        &mut self,
        items: &[T],
        mut put: impl for<'m> FnMut(&'m mut Self, &T) -> &'m mut Self,
    ) -> &mut Self {
        items.iter().fold(self.int(items.len() as i32), |message, item| put(message, item))
    }

    pub(crate) fn optional<T>(
        &mut self,
        item: Option<T>,
        put: impl for<'m> FnOnce(&'m mut Self, T) -> &'m mut Self,
    ) -> &mut Self {
        match item {
            Some(item) => put(self.flag(true), item),
            None => self.flag(false),
        }
    }

    pub(crate) fn longs(&mut self, values: &[u64]) -> &mut Self {
        self.list(values, |message, &value| message.long(value))
    }

    pub(crate) fn texts(&mut self, texts: &[String]) -> &mut Self {
        self.list(texts, |message, text| message.text(text))
    }

    /// The Rust name of a variant without fields, by which Java finds its own.
    pub(crate) fn variant(&mut self, variant: impl std::fmt::Debug) -> &mut Self {
        self.text(&format!("{variant:?}"))
    }

    pub(crate) fn error(&mut self, error: &Error) -> &mut Self {
        self.variant(error.kind()).text(&error.to_string())
    }

    /// Stands where the library has a variant that this crate does not know. Java refuses it.
    pub(crate) fn unknown(&mut self) -> &mut Self {
        self.choice(u8::MAX)
    }

    pub(crate) fn send<'l>(&self, env: &mut Env<'l>, subject: &Object) -> Result<JByteArray<'l>> {
        if self.is_cut {
            let cause = "the result takes more than a quarter of the Java heap (-Xmx), or than one array holds";
            return Err(subject.blame(Error::new(ErrorKind::TooLarge, cause)).into());
        }
        Ok(env.byte_array_from_slice(&self.bytes)?)
    }
}

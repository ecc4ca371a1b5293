//! Adapts the caller's Java readers and streams to `Source`, `Read` and `Write`.

use std::io;

use jni::objects::JObject;
use jni::refs::Global;
use jni::{Env, jni_sig, jni_str};

use crate::failure::{Result, call_java};

/// The most that Java is asked to move at once, and so to hold on its heap.
const STEP: usize = 8 << 20;

/// An `io.h5matrix.ByteChannel`.
#[repr(transparent)]
pub(crate) struct Channel<'l>(JObject<'l>);

pub(crate) struct JavaChannel(Global<JObject<'static>>);

impl Channel<'_> {
    pub(crate) fn keep(&self, env: &Env) -> Result<JavaChannel> {
        Ok(JavaChannel(env.new_global_ref(&self.0)?))
    }
}

impl JavaChannel {
    /// Lets Java access the memory during one call, and gives the number of bytes that it copied.
    ///
    /// # Safety
    /// `length` bytes at `start` must be valid for reads, and for writes if the channel is a source.
    unsafe fn transfer(&self, position: u64, start: *mut u8, length: usize) -> io::Result<usize> {
        let position = i64::try_from(position).map_err(|_| io::ErrorKind::UnexpectedEof)?;
        call_java(|env| {
            // SAFETY: the memory is valid by this function's contract, and no ByteChannel keeps the buffer or
            // shows it to other code.
            let buffer = unsafe { env.new_direct_byte_buffer(start, length.min(STEP)) }?;
            let arguments = [position.into(), (&buffer).into()];
            let moved =
                env.call_method(&self.0, jni_str!("transfer"), jni_sig!("(JLjava/nio/ByteBuffer;)I"), &arguments);
            Ok(moved?.i()? as usize)
        })
    }
}

impl h5matrix::Source for JavaChannel {
    fn size(&self) -> io::Result<Option<u64>> {
        Ok(None)
    }

    fn read_exact_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        while !buffer.is_empty() {
            // SAFETY: the memory is a slice that is borrowed mutably.
            match unsafe { self.transfer(offset, buffer.as_mut_ptr(), buffer.len()) }? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                moved => (offset, buffer) = (offset + moved as u64, &mut buffer[moved..]),
            }
        }
        Ok(())
    }
}

impl io::Read for JavaChannel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the memory is a slice that is borrowed mutably.
        unsafe { self.transfer(0, buffer.as_mut_ptr(), buffer.len()) }
    }
}

impl io::Write for JavaChannel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the memory is a borrowed slice, and a channel that is a sink only reads it.
        unsafe { self.transfer(0, bytes.as_ptr().cast_mut(), bytes.len()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        call_java(|env| env.call_method(&self.0, jni_str!("flush"), jni_sig!("()V"), &[])?.v())
    }
}

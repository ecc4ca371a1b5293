//! Adapts a caller's `H5Source` to the library's `Source`.

use std::io;
use std::sync::Arc;

use h5matrix::{Cancellation, Source, SourceProfile};
use jni::objects::{JByteArray, JByteBuffer, JLongArray, JObject, JObjectArray};
use jni::refs::Global;
use jni::strings::JNIStr;
use jni::{Env, jni_sig, jni_str};

use crate::failure::{call_java, take_exception};
use crate::java::{attached, is_attached};

/// The longest request, so that a huge chunk is fetched in parallel too, and through small Java arrays.
const LONGEST_REQUEST: usize = 4 << 20;

/// An `io.h5matrix.SourceReader`.
#[repr(transparent)]
pub(crate) struct SourceReader<'l>(JObject<'l>);

pub(crate) struct JavaSource {
    reader: Global<JObject<'static>>,
    profile: SourceProfile,
    path: Option<String>,
}

impl SourceReader<'_> {
    pub(crate) fn keep(&self, env: &Env) -> io::Result<JavaSource> {
        JavaSource::new(env.new_global_ref(&self.0).map_err(io::Error::other)?)
    }
}

impl JavaSource {
    fn new(reader: Global<JObject<'static>>) -> io::Result<Self> {
        // It is built first, so that a failure below releases the reader.
        let mut source = Self { reader, profile: SourceProfile::default(), path: None };
        (source.profile, source.path) = call_java(|env| {
            let requests = env.call_method(&source.reader, jni_str!("requestsInFlight"), jni_sig!("()I"), &[])?.i()?;
            let is_pinned = env.call_method(&source.reader, jni_str!("isPinned"), jni_sig!("()Z"), &[])?.z()?;
            let profile = match requests {
                0 => SourceProfile::default(),
                _ => SourceProfile::remote().requests_in_flight(requests as usize),
            };
            let path = env.call_method(&source.reader, jni_str!("pathInStore"), jni_sig!("()[B"), &[])?.l()?;
            let path = env.cast_local::<JByteArray>(path)?;
            let path = if path.is_null() { None } else { String::from_utf8(env.convert_byte_array(&path)?).ok() };
            Ok((profile.pinned(is_pinned), path))
        })?;
        Ok(source)
    }
}

/// The end of a range as a Java `long`. No file reaches further.
fn end_of(offset: u64, buffer: &[u8]) -> io::Result<i64> {
    let end = offset.checked_add(buffer.len() as u64).and_then(|end| i64::try_from(end).ok());
    Ok(end.ok_or(io::ErrorKind::UnexpectedEof)?)
}

impl Source for JavaSource {
    fn size(&self) -> io::Result<Option<u64>> {
        let size = call_java(|env| env.call_method(&self.reader, jni_str!("size"), jni_sig!("()J"), &[])?.j())?;
        Ok(size.try_into().ok())
    }

    fn profile(&self) -> SourceProfile {
        self.profile.clone()
    }

    fn path_in_store(&self) -> Option<String> {
        self.path.clone()
    }

    fn open_in_store(&self, path: &str) -> io::Result<Box<dyn Source>> {
        let reader = call_java(|env| {
            let (path, signature) =
                (env.byte_array_from_slice(path.as_bytes())?, jni_sig!("([B)Lio/h5matrix/SourceReader;"));
            let reader = env.call_method(&self.reader, jni_str!("openInStore"), signature, &[(&path).into()])?.l()?;
            (!reader.is_null()).then(|| env.new_global_ref(reader)).transpose()
        })?;
        Ok(Box::new(Self::new(reader.ok_or(io::ErrorKind::NotFound)?)?))
    }

    fn read_cancellable(&self, offset: u64, buffer: &mut [u8], cancellation: &Cancellation) -> io::Result<()> {
        end_of(offset, buffer)?;
        let is_complete = call_java(|env| {
            let signature = jni_sig!("()Lio/h5matrix/PendingRead;");
            let pending = env.call_method(&self.reader, jni_str!("newRead"), signature, &[])?.l()?;
            // The action outlasts this thread's attachment, so it must not own the reference.
            let kept = Arc::new(env.new_global_ref(&pending)?);
            let shared = Arc::downgrade(&kept);
            cancellation.on_cancel(move || {
                if let Some(pending) = shared.upgrade() {
                    call_in_passing(&pending, jni_str!("cancel"));
                }
            });
            // SAFETY: the slice is borrowed mutably until `read` returns. A SourceReader shows the buffer only to our
            // own sources, which let no thread write to it after that.
            let target = unsafe { env.new_direct_byte_buffer(buffer.as_mut_ptr(), buffer.len()) }?;
            let arguments = [(offset as i64).into(), (&target).into(), (&pending).into()];
            let signature = jni_sig!("(JLjava/nio/ByteBuffer;Lio/h5matrix/PendingRead;)Z");
            env.call_method(&self.reader, jni_str!("read"), signature, &arguments)?.z()
        })?;
        if is_complete { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    fn keep_waiting(&self) -> io::Result<()> {
        // Only a thread of Java's can be interrupted.
        if !is_attached() {
            return Ok(());
        }
        call_java(|env| env.call_method(&self.reader, jni_str!("keepWaiting"), jni_sig!("()V"), &[])?.v())
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.read_ranges(&mut [(offset, buffer)])
    }

    fn read_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        let (mut positions, mut targets) = (Vec::new(), Vec::new());
        for (offset, buffer) in ranges {
            positions.extend((*offset as i64..end_of(*offset, buffer)?).step_by(LONGEST_REQUEST));
            targets.extend(buffer.chunks_mut(LONGEST_REQUEST));
        }
        let is_complete = call_java(|env| {
            let starts = JLongArray::new(env, positions.len())?;
            starts.set_region(env, 0, &positions)?;
            let buffers = JObjectArray::<JByteBuffer>::new(env, targets.len(), JByteBuffer::null())?;
            for (index, target) in targets.iter_mut().enumerate() {
                // SAFETY: the slice is borrowed mutably until `fill` returns. A SourceReader shows the buffer to no
                // other code, and lets no thread write to it after that.
                let buffer = unsafe { env.new_direct_byte_buffer(target.as_mut_ptr(), target.len()) }?;
                buffers.set_element(env, index, &buffer)?;
                env.delete_local_ref(buffer);
            }
            let arguments = [(&starts).into(), (&buffers).into()];
            env.call_method(&self.reader, jni_str!("fill"), jni_sig!("([J[Ljava/nio/ByteBuffer;)Z"), &arguments)?.z()
        })?;
        if is_complete { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}

impl Drop for JavaSource {
    fn drop(&mut self) {
        call_in_passing(&self.reader, jni_str!("release"));
    }
}

/// Calls a method that takes and gives nothing, and ignores a failure.
fn call_in_passing(object: &JObject, method: &JNIStr) {
    attached(|env| {
        // A read that is cancelled, or the last read of a closed file, may be ending with an exception.
        let pending = take_exception(env);
        let _ = env.call_method(object, method, jni_sig!("()V"), &[]);
        env.exception_clear();
        let _ = pending.map(|exception| env.throw(&exception));
    });
}

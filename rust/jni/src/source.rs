//! Adapts a caller's `H5Source` to the library's `Source`.

use std::io;

use jni::objects::{JByteBuffer, JLongArray, JObject, JObjectArray};
use jni::refs::Global;
use jni::{Env, jni_sig, jni_str};

use crate::failure::{Result, call_java, take_exception};
use crate::java::attached;

/// The longest request, so that a huge chunk is fetched in parallel too, and through small Java arrays.
const LONGEST_REQUEST: usize = 4 << 20;

/// An `io.h5matrix.SourceReader`.
#[repr(transparent)]
pub(crate) struct SourceReader<'l>(JObject<'l>);

pub(crate) struct JavaSource(Global<JObject<'static>>);

impl SourceReader<'_> {
    pub(crate) fn keep(&self, env: &Env) -> Result<JavaSource> {
        Ok(JavaSource(env.new_global_ref(&self.0)?))
    }
}

impl h5matrix::Source for JavaSource {
    fn size(&self) -> io::Result<Option<u64>> {
        let size = call_java(|env| env.call_method(&self.0, jni_str!("size"), jni_sig!("()J"), &[])?.j())?;
        Ok(size.try_into().ok())
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.read_ranges(&mut [(offset, buffer)])
    }

    fn read_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        let (mut positions, mut targets) = (Vec::new(), Vec::new());
        for (offset, buffer) in ranges {
            let end = offset.checked_add(buffer.len() as u64).and_then(|end| i64::try_from(end).ok());
            positions.extend((*offset as i64..end.ok_or(io::ErrorKind::UnexpectedEof)?).step_by(LONGEST_REQUEST));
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
            env.call_method(&self.0, jni_str!("fill"), jni_sig!("([J[Ljava/nio/ByteBuffer;)Z"), &arguments)?.z()
        })?;
        if is_complete { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}

impl Drop for JavaSource {
    fn drop(&mut self) {
        attached(|env| {
            // The last read of a closed file may be ending with an exception.
            let pending = take_exception(env);
            let _ = env.call_method(&self.0, jni_str!("release"), jni_sig!("()V"), &[]);
            env.exception_clear();
            let _ = pending.map(|exception| env.throw(&exception));
        });
    }
}

//! What the native side knows of the Java side, and the values that cross between them.

use std::path::PathBuf;
use std::sync::OnceLock;

use jni::ids::{JFieldID, JStaticMethodID};
use jni::objects::{JByteArray, JClass, JLongArray, JObjectArray};
use jni::refs::Global;
use jni::{AttachConfig, AttachmentExceptionPolicy, Env, JavaVM, jni_sig, jni_str};

use crate::failure::{Result, invalid};

/// The longest array that every JVM allows.
const LONGEST_ARRAY: i64 = i32::MAX as i64 - 8;

/// The class `io.h5matrix.Native`, and the members that every small read needs.
pub(crate) struct Java {
    pub(crate) vm: JavaVM,
    /// Never released. That keeps the class loader, and so this library, loaded while the pool's threads live.
    pub(crate) native: Global<JClass<'static>>,
    pub(crate) proceed: JStaticMethodID,
    pub(crate) handle_id: JFieldID,
    /// The most bytes in one answer, which lies on the heap beside what is built from it.
    pub(crate) longest_message: usize,
}

static JAVA: OnceLock<Java> = OnceLock::new();

pub(crate) fn initialize(env: &mut Env, native: &JClass) -> jni::errors::Result<()> {
    let proceed = jni_sig!("(Lio/h5matrix/ProgressListener;JJ)Z");
    let handle = env.find_class(jni_str!("io/h5matrix/Handle"))?;
    let heap = env.get_static_field(jni_str!("io/h5matrix/Heap"), jni_str!("BYTES"), jni_sig!("J"))?.j()?;
    let found = Java {
        vm: env.get_java_vm()?,
        proceed: env.get_static_method_id(native, jni_str!("proceed"), proceed)?,
        handle_id: env.get_field_id(&handle, jni_str!("id"), jni_sig!("J"))?,
        longest_message: LONGEST_ARRAY.min(heap / 4) as usize,
        native: env.new_global_ref(native)?,
    };
    // A second class loader that reaches this same image, by a hard link say, must load a copy instead.
    JAVA.set(found).map_err(|_| jni::errors::Error::FieldAlreadySet("the class loader".to_owned()))
}

pub(crate) fn java() -> &'static Java {
    JAVA.get().expect("JNI_OnLoad has run")
}

/// Runs `work` with this thread attached to the JVM, or gives `None` if the JVM refuses. A pool thread is detached
/// again at once, since it would keep the JVM from exiting. `work` must delete its local references.
pub(crate) fn attached<T>(work: impl FnOnce(&mut Env) -> T) -> Option<T> {
    let name = jni_str!("h5matrix-worker");
    let config =
        || AttachConfig::new().scoped(true).thread_name(name).exceptions_policy(AttachmentExceptionPolicy::Ignore);
    let mut outcome = None;
    let _: jni::errors::Result<()> = java().vm.attach_current_thread_with_config(config, None, |env| {
        outcome = Some(work(env));
        Ok(())
    });
    outcome
}

/// Text crosses as UTF-8 bytes, because JNI's own strings are in modified UTF-8.
pub(crate) fn text(env: &Env, bytes: &JByteArray) -> Result<String> {
    String::from_utf8(env.convert_byte_array(bytes)?).map_err(|error| invalid(error.to_string()))
}

/// A path of the file system, as `io.h5matrix.NativePaths` gives it.
pub(crate) fn file_path(env: &Env, bytes: &JByteArray) -> Result<PathBuf> {
    Ok(h5matrix::internal::path_from_bytes(&env.convert_byte_array(bytes)?))
}

/// A `byte[][]` of UTF-8, or of paths.
#[repr(transparent)]
pub(crate) struct Texts<'l>(JObjectArray<'l, JByteArray<'l>>);

impl Texts<'_> {
    pub(crate) fn get(&self, env: &mut Env) -> Result<Vec<String>> {
        self.decode(env, text)
    }

    pub(crate) fn file_paths(&self, env: &mut Env) -> Result<Vec<PathBuf>> {
        self.decode(env, file_path)
    }

    fn decode<T>(&self, env: &mut Env, decode: fn(&Env, &JByteArray) -> Result<T>) -> Result<Vec<T>> {
        let count = self.0.len(env)?;
        let one = |index| {
            let bytes = self.0.get_element(env, index)?;
            let decoded = decode(env, &bytes);
            env.delete_local_ref(bytes);
            decoded
        };
        (0..count).map(one).collect()
    }
}

/// For a failed copy inside a callback of the library.
pub(crate) fn unreachable_array(error: jni::errors::Error) -> h5matrix::Error {
    h5matrix::Error::new(h5matrix::ErrorKind::Io, format!("cannot reach the Java array: {error}"))
}

pub(crate) fn longs(env: &Env, array: &JLongArray) -> Result<Vec<i64>> {
    let mut values = vec![0; array.len(env)?];
    array.get_region(env, 0, &mut values)?;
    Ok(values)
}

/// An extent as a Java `long`.
pub(crate) fn signed(extent: u64) -> h5matrix::Result<i64> {
    let refusal =
        |_| h5matrix::Error::new(h5matrix::ErrorKind::TooLarge, format!("the extent {extent} exceeds a long"));
    i64::try_from(extent).map_err(refusal)
}

pub(crate) fn long_array<'l>(env: &mut Env<'l>, values: &[i64]) -> Result<JLongArray<'l>> {
    let array = JLongArray::new(env, values.len())?;
    array.set_region(env, 0, values)?;
    Ok(array)
}

//! The JVM, and the classes and members that are looked up once, when the library is loaded.

use std::ptr;
use std::sync::OnceLock;

use h5matrix::{Error, ErrorKind, Object, internal};
use jni::ids::{JFieldID, JStaticMethodID};
use jni::objects::{JByteArray, JClass, JObjectArray};
use jni::refs::Global;
use jni::{AttachConfig, AttachmentExceptionPolicy, Env, JavaVM, jni_sig, jni_str, sys};

use crate::failure::{Result, invalid};
use crate::view::ViewClasses;

/// The longest array that every JVM allows.
const LONGEST_ARRAY: i64 = i32::MAX as i64 - 8;

pub(crate) struct Java {
    pub(crate) vm: JavaVM,
    /// The class `io.h5matrix.Callbacks`. This reference is never released, which keeps the class loader, and so
    /// this library, loaded while the threads of the pool live.
    pub(crate) callbacks: Global<JClass<'static>>,
    pub(crate) proceed: JStaticMethodID,
    pub(crate) scatter: JStaticMethodID,
    pub(crate) handle_id: JFieldID,
    pub(crate) handle_bounds: JFieldID,
    pub(crate) views: ViewClasses,
    /// The most bytes in an encoded result. It is on the Java heap together with the objects that are made from it.
    pub(crate) longest_reply: usize,
    pub(crate) heap_bytes: u64,
}

static JAVA: OnceLock<Java> = OnceLock::new();

pub(crate) fn initialize(env: &mut Env) -> jni::errors::Result<()> {
    let callbacks = env.find_class(jni_str!("io/h5matrix/Callbacks"))?;
    let proceed = jni_sig!("(Lio/h5matrix/ProgressListener;JJ)Z");
    let scatter = jni_sig!("(Ljava/lang/Object;[IILjava/lang/Object;)V");
    let handle = env.find_class(jni_str!("io/h5matrix/Handle"))?;
    let heap = env.get_static_field(jni_str!("io/h5matrix/Heap"), jni_str!("BYTES"), jni_sig!("J"))?.j()?;
    let found = Java {
        vm: env.get_java_vm()?,
        proceed: env.get_static_method_id(&callbacks, jni_str!("proceed"), proceed)?,
        scatter: env.get_static_method_id(&callbacks, jni_str!("scatter"), scatter)?,
        handle_id: env.get_field_id(&handle, jni_str!("id"), jni_sig!("J"))?,
        handle_bounds: env.get_field_id(&handle, jni_str!("bounds"), jni_sig!("[J"))?,
        views: ViewClasses::find(env)?,
        longest_reply: LONGEST_ARRAY.min(heap / 4) as usize,
        heap_bytes: heap as u64,
        callbacks: env.new_global_ref(callbacks)?,
    };
    // A second class loader that reaches this same image, by a hard link say, must load a copy instead.
    JAVA.set(found).map_err(|_| jni::errors::Error::FieldAlreadySet("the class loader".to_owned()))
}

pub(crate) fn java() -> &'static Java {
    JAVA.get().expect("JNI_OnLoad has run")
}

/// Runs `work` with this thread attached to the JVM, or gives `None` if the JVM refuses. A pool thread is detached
/// again at once. `work` must delete its local references.
pub(crate) fn attached<T>(work: impl FnOnce(&mut Env) -> T) -> Option<T> {
    // The `jni` crate panics if the JVM ends just before it detaches a thread that it has attached itself.
    let daemon = Daemon::attach();
    let name = jni_str!("h5matrix-worker");
    let config =
        || AttachConfig::new().scoped(true).thread_name(name).exceptions_policy(AttachmentExceptionPolicy::Ignore);
    let mut outcome = None;
    let _: jni::errors::Result<()> = java().vm.attach_current_thread_with_config(config, None, |env| {
        outcome = Some(work(env));
        // The JVM would print an exception that is still pending when the thread is detached.
        if daemon.is_some() {
            env.exception_clear();
        }
        Ok(())
    });
    outcome
}

pub(crate) fn is_attached() -> bool {
    java().vm.is_thread_attached().unwrap_or(false)
}

/// Keeps a thread of the library's attached as a daemon, so that a call which waits for a server does not keep the JVM
/// from ending. The `jni` crate attaches no daemons, but uses an attachment that it finds.
pub(crate) struct Daemon(*mut sys::JavaVM);

impl Daemon {
    /// Gives `None` if the thread is attached already, or the JVM refuses.
    pub(crate) fn attach() -> Option<Self> {
        if is_attached() {
            return None;
        }
        let (vm, mut env) = (java().vm.get_raw(), ptr::null_mut());
        let name = c"h5matrix-worker".as_ptr().cast_mut();
        let mut arguments = sys::JavaVMAttachArgs { version: sys::JNI_VERSION_1_8, name, group: ptr::null_mut() };
        // SAFETY: the pointer is that of the JVM which loaded this library, and the arguments outlive the call.
        let status =
            unsafe { ((**vm).v1_4.AttachCurrentThreadAsDaemon)(vm, &raw mut env, (&raw mut arguments).cast()) };
        (status == sys::JNI_OK).then(|| Self(vm))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // SAFETY: the pointer keeps this on the thread that was attached. That was in no call from Java, and whatever
        // used the attachment was made after this guard and has been dropped before it.
        unsafe { ((**self.0).v1_4.DetachCurrentThread)(self.0) };
    }
}

/// A `byte[][]` of strings in UTF-8. JNI's own strings would be in modified UTF-8.
#[repr(transparent)]
pub(crate) struct Texts<'l>(JObjectArray<'l, JByteArray<'l>>);

impl Texts<'_> {
    pub(crate) fn get(&self, env: &mut Env) -> Result<Vec<String>> {
        let count = self.0.len(env)?;
        let one = |index| {
            let bytes = self.0.get_element(env, index)?;
            let text = env.convert_byte_array(&bytes);
            env.delete_local_ref(bytes);
            String::from_utf8(text?).map_err(|error| invalid(error.to_string()))
        };
        (0..count).map(one).collect()
    }
}

/// The library's error for a failed copy to or from a Java array.
pub(crate) fn unreachable_array(error: jni::errors::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot reach the Java array: {error}"))
}

/// An extent of `owner` as a Java `long`.
pub(crate) fn signed(extent: u64, owner: &Object) -> h5matrix::Result<i64> {
    let refusal =
        |_| internal::blame(owner, Error::new(ErrorKind::TooLarge, format!("the extent {extent} exceeds a long")));
    i64::try_from(extent).map_err(refusal)
}

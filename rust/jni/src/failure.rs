//! Turns errors and panics into Java exceptions, on the thread that called.

use std::error::Error as _;
use std::{fmt, io};

use h5matrix::{Error, ErrorKind, internal};
use jni::objects::{JObject, JString, JThrowable};
use jni::refs::Global;
use jni::{Env, EnvUnowned, Outcome, jni_sig, jni_str};

use crate::codec::Reply;
use crate::java::{Daemon, java};
use crate::wire::Thrown;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

pub(crate) enum Failure {
    Library(Error),
    /// Includes the case that a Java exception is pending, which then reaches the caller as it is.
    Jni(jni::errors::Error),
    /// An exception from the caller's own code, which is thrown again unchanged.
    Thrown(Global<JThrowable<'static>>),
    /// A panic, or something else that cannot happen unless this library is wrong.
    Bug(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<jni::errors::Error> for Failure {
    fn from(error: jni::errors::Error) -> Self {
        Self::Jni(error)
    }
}

pub(crate) fn invalid(cause: impl Into<String>) -> Failure {
    Error::new(ErrorKind::InvalidArgument, cause).into()
}

/// An exception from the caller's reader or stream, on its way through the library inside an [`io::Error`].
#[derive(Debug)]
struct CallersException {
    exception: Global<JThrowable<'static>>,
    description: String,
}

impl fmt::Display for CallersException {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

impl std::error::Error for CallersException {}

/// Runs calls into Java on behalf of the library, attaching the thread if need be.
pub(crate) fn call_java<T>(calls: impl FnOnce(&mut Env) -> jni::errors::Result<T>) -> io::Result<T> {
    let _daemon = Daemon::attach();
    // An exception is caught here, because the `jni` crate would hold a local reference for each frame of its stack.
    let outcome = java().vm.attach_current_thread_for_scope(|env| {
        let error = match calls(env) {
            Ok(value) => return Ok(Ok(value)),
            Err(error) => error,
        };
        let Some(exception) = take_exception(env) else { return Err(error) };
        let description = describe(env, &exception).unwrap_or_else(|_| "an exception".to_owned());
        env.exception_clear();
        Ok(Err(io::Error::other(CallersException { exception, description })))
    });
    outcome.map_err(io::Error::other)?
}

fn describe(env: &mut Env, exception: &JObject) -> jni::errors::Result<String> {
    let text = env.call_method(exception, jni_str!("toString"), jni_sig!("()Ljava/lang/String;"), &[])?.l()?;
    env.cast_local::<JString>(text)?.try_to_string(env)
}

/// Takes and clears the pending exception, since most JNI calls are forbidden while there is one.
pub(crate) fn take_exception(env: &mut Env) -> Option<Global<JThrowable<'static>>> {
    let exception = env.exception_occurred()?;
    env.exception_clear();
    env.new_global_ref(exception).ok()
}

/// The one wrapper around every native method.
pub(crate) fn guard<'l, T: Default>(mut env: EnvUnowned<'l>, body: impl FnOnce(&mut Env<'l>) -> Result<T>) -> T {
    let failure = match env.with_env(body).into_outcome() {
        Outcome::Ok(value) => return value,
        Outcome::Err(failure) => failure,
        Outcome::Panic(payload) => {
            let owned = payload.downcast_ref::<String>().map(String::as_str);
            Failure::Bug(owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic").to_owned())
        }
    };
    let _ = env.with_env(|env| {
        // `throw` returns an error even when it succeeds. What counts is that an exception is pending
        // afterwards, so that Java ignores the default value that is returned.
        let _ = throw(env, &failure);
        if env.exception_check() {
            return Ok(());
        }
        env.throw_new_void(jni_str!("java/lang/OutOfMemoryError"))
    });
    T::default()
}

fn throw(env: &mut Env, failure: &Failure) -> Result<()> {
    if env.exception_check() {
        return Ok(());
    }
    let bug = |what: &str| (None, format!("a bug in h5matrix: {what}"), None);
    let (kind, message, cause) = match failure {
        Failure::Thrown(exception) => return Ok(env.throw(exception)?),
        Failure::Library(error) => (Some(error.kind()), message_of(error), callers_exception(error)),
        Failure::Jni(jni::errors::Error::JniCall(jni::errors::JniError::NoMemory)) => return Ok(()),
        Failure::Jni(error) => bug(&format!("{error:?}")),
        Failure::Bug(message) => bug(message),
    };
    let (thrown, no_cause) = (Reply::<Thrown>::send(Thrown { kind, message }, env)?, JObject::null());
    let arguments = [(&thrown).into(), cause.unwrap_or(&no_cause).into()];
    env.call_static_method(&java().callbacks, jni_str!("fail"), jni_sig!("([BLjava/lang/Throwable;)V"), &arguments)?;
    Ok(())
}

/// Adds the remedy where a `byte` or a `short` was taken with the wrong sign, since Java has only one type for both.
fn message_of(error: &Error) -> String {
    match internal::is_misfit_of_sign(error) {
        true => format!("{error}; for unsigned bytes and shorts, read into or write a DenseView.of(...).unsigned()"),
        false => error.to_string(),
    }
}

fn callers_exception(error: &Error) -> Option<&JObject<'static>> {
    let carried = error.source()?.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref::<CallersException>()?;
    Some(carried.exception.as_obj())
}

//! Reports a read's progress to Java, where a listener or an interrupt can cancel the read.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

use h5matrix::ReadOptions;
use jni::objects::JObject;
use jni::refs::Global;
use jni::signature::{Primitive, ReturnType};
use jni::{Env, JValue};

use crate::failure::{Failure, Result, take_exception};
use crate::java::{attached, java};

/// An `io.h5matrix.ProgressListener`, or null.
#[repr(transparent)]
pub(crate) struct Listener<'l>(JObject<'l>);

pub(crate) type Report = Box<dyn Fn(u64, u64) -> ControlFlow<()> + Send + Sync>;

struct Watch {
    listener: Global<JObject<'static>>,
    thrown: OnceLock<Failure>,
}

impl Listener<'_> {
    /// Runs a read with options that report to this listener. If the listener throws, so does the call.
    pub(crate) fn watch<T>(
        &self,
        env: &Env,
        threads: u32,
        read: impl FnOnce(ReadOptions) -> h5matrix::Result<T>,
    ) -> Result<T> {
        self.follow(env, |report| read(ReadOptions::default().threads(threads as usize).progress(report)))
    }

    /// As [`Listener::watch`], for a job whose options take the callback itself.
    pub(crate) fn follow<T>(&self, env: &Env, job: impl FnOnce(Report) -> h5matrix::Result<T>) -> Result<T> {
        let listener = if self.0.is_null() { Global::null() } else { env.new_global_ref(&self.0)? };
        let watch = Arc::new(Watch { listener, thrown: OnceLock::new() });
        let reporting = Arc::clone(&watch);
        let outcome = job(Box::new(move |done, total| reporting.report(done, total)));
        outcome
            .map_err(|error| Arc::into_inner(watch).and_then(|watch| watch.thrown.into_inner()).unwrap_or(error.into()))
    }
}

impl Watch {
    fn report(&self, done: u64, total: u64) -> ControlFlow<()> {
        // Java looks for an interrupt before it starts a read, so a small one needs no call.
        if self.listener.is_null() && (done == 0 || done == total) {
            return ControlFlow::Continue(());
        }
        let proceeds = attached(|env| {
            let arguments = [JValue::Object(&self.listener), (done as i64).into(), (total as i64).into()];
            let (arguments, boolean) =
                (arguments.map(|value| value.as_jni()), ReturnType::Primitive(Primitive::Boolean));
            // SAFETY: the method was looked up in this class with the signature (ProgressListener, long, long)boolean.
            let answer =
                unsafe { env.call_static_method_unchecked(&java().callbacks, java().proceed, boolean, &arguments) };
            answer.and_then(|answer| answer.z()).unwrap_or_else(|error| {
                let _ = self.thrown.set(take_exception(env).map_or(error.into(), Failure::Thrown));
                false
            })
        });
        if proceeds == Some(false) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

//! Passes the library's warnings to Java's `System.Logger`.

use jni::{jni_sig, jni_str};
use log::{Level, Log, Metadata, Record};

use crate::failure::call_java;
use crate::java::java;

struct JavaLogger;

pub(crate) fn install() {
    if log::set_logger(&JavaLogger).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
}

impl Log for JavaLogger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.level() <= Level::Warn && metadata.target().starts_with("h5matrix")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            // A logger that fails has nowhere to say so.
            let _ = call_java(|env| {
                let message = env.byte_array_from_slice(record.args().to_string().as_bytes())?;
                env.call_static_method(&java().callbacks, jni_str!("warn"), jni_sig!("([B)V"), &[(&message).into()])?
                    .v()
            });
        }
    }

    fn flush(&self) {}
}

//! The native half of `h5matrix.jar`.
//!
//! `rust/boundary/table.txt` lists every call from Java and every type that crosses. To add a call, list it there and
//! write a function of that name in the module that the table names. Java then has it as a method of `Native`.

// The library's enums are non-exhaustive, so a match needs a last arm. These lints keep a real variant out of it.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

mod anndata;
mod attributes;
mod batches;
mod codec;
mod conventions;
mod datasets;
mod datatype;
mod diff;
mod distributed;
mod export;
mod failure;
mod h5;
mod handles;
mod import;
mod java;
mod labels;
mod lines;
mod logger;
mod matlab;
mod netcdf;
mod objects;
mod options;
mod packed;
mod progress;
mod read;
mod repack;
mod source;
mod sparse;
mod streams;
mod summaries;
mod table_size;
mod tables;
mod testing;
mod values;
mod view;
mod write;
mod write_bands;
mod write_values;

/// The types of the table, and their encoding.
#[allow(clippy::enum_variant_names, clippy::large_enum_variant, reason = "they mirror Java's records")]
mod wire {
    use crate::codec::{Decode, Decoder, Encode, Encoder, unknown_tag, unlisted};
    use crate::failure::Result;

    include!(concat!(env!("OUT_DIR"), "/wire.rs"));
}

/// The functions that the JVM calls. Each decodes its arguments, calls the module and encodes the result.
mod exports {
    use std::ffi::c_void;

    use jni::objects::{JByteArray, JClass};
    use jni::{Env, EnvUnowned, NativeMethod, jni_str};

    use crate::codec::{Decoder, Reply, unsigned};
    use crate::failure::guard;

    include!(concat!(env!("OUT_DIR"), "/exports.rs"));
}

use std::ffi::c_void;
use std::panic::catch_unwind;

use jni::{JavaVM, jni_sig, jni_str, sys};

/// Called by `System.load`, with the class loader of the jar. It fails if the jar was built from another table.
///
/// # Safety
/// `vm` must be the JVM that is loading the library.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn JNI_OnLoad(vm: *mut sys::JavaVM, _: *mut c_void) -> sys::jint {
    let load = || {
        // SAFETY: by this function's contract.
        unsafe { JavaVM::from_raw(vm) }.attach_current_thread_for_scope(|env| {
            let native = env.find_class(jni_str!("io/h5matrix/Native"))?;
            if env.get_static_field(&native, jni_str!("FINGERPRINT"), jni_sig!("J"))?.j()? != wire::FINGERPRINT {
                return Err(jni::errors::Error::JniCall(jni::errors::JniError::WrongVersion));
            }
            exports::register(env, &native)?;
            java::initialize(env)
        })
    };
    match catch_unwind(load) {
        Ok(Ok(())) => {
            logger::install();
            sys::JNI_VERSION_1_8
        }
        _ => sys::JNI_ERR,
    }
}

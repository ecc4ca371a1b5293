//! Calls that only the tests of the boundary make.

use std::sync::Barrier;
use std::thread;

use jni::Env;

use crate::failure::Result;
use crate::wire::Sample;

pub(crate) fn echo(_: &mut Env, sample: Sample) -> Result<Sample> {
    Ok(sample)
}

/// The calling thread and one of the pool meet, and then the one asked for panics.
pub(crate) fn panic(_: &mut Env, on_the_pool: bool) -> Result<()> {
    let (caller, both) = (thread::current().id(), Barrier::new(2));
    Ok(h5matrix::internal::share_out(2, 2, &|_| {
        both.wait();
        assert!((thread::current().id() == caller) == on_the_pool, "a test asked for this panic");
        Ok(())
    })?)
}

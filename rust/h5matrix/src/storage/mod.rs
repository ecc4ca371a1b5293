//! Positional reads, sinks, memory, and every call that depends on the operating system.

pub(crate) mod memory;

//! Compiles the examples of the manual.
#![doc = include_str!("../../../docs/rust.md")]

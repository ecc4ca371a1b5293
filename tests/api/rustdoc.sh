#!/bin/sh
# Lets rustdoc write JSON on stable Rust. If Cargo itself saw the variable, it would rebuild the dependencies.
RUSTC_BOOTSTRAP=h5matrix,h5matrix_remote exec rustdoc "$@"

//! Tests of the Rust API in which libhdf5 writes what we read and judges what we write.
//!
//! They run the scripts in `tests/` with the Python that `H5MATRIX_PYTHON` names, by default the one that
//! `./gradlew check` sets up.

mod any_type;
mod batches;
mod coming_back;
mod damaged;
mod engine;
mod errors;
mod failed_requests;
mod h5_calls;
mod in_flight;
mod libhdf5;
mod matlab;
mod netcdf;
mod objects;
mod other_writers;
mod promises;
mod python;
mod random;
mod reading;
mod refusals;
mod released;
mod round_trips;
mod short_cuts;
mod sources;
mod sparse;
mod tables;
mod writing;

//! What the series and the library are measured against.

pub mod cublas;
pub mod fingerprint;
mod table;
pub mod workload;

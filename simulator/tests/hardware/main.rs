//! The simulator against a real GPU: single instructions, and whole kernels as nvcc compiles them.
//!
//! The tests replay what an H100 or an H200 gave. To record that again, on such a card:
//!
//! ```text
//! SIMULATOR_RECORD=$PWD/simulator/tests/hardware cargo test -p simulator --test hardware --
//! --ignored
//! ```

mod card;
mod catalogue;
mod instructions;
mod kernels;
mod numbers;
mod operands;
mod recording;
mod run;

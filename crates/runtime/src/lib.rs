//! The CUDA runtime and driver calls, answered by the simulator.
//!
//! A program is linked with, or loads, a small C library: the [`stand_in`]. That sends each CUDA
//! call over a socket to [`serve`], which plays the GPU. So the program's own code runs natively,
//! its kernels run on the simulator, and the [`Log`] survives if the program crashes.
//!
//! Work runs at once, in the order in which it was asked for. That is one of the orders that a
//! real GPU may choose, and `order` finds where another would give another result.
//!
//! `program` is the connection, `calls` decodes each call, and `device` holds the state that
//! `allocations`, `copies`, `modules`, `launches` and `streams` work on.

#![forbid(unsafe_code)]

mod allocations;
mod calls;
mod card;
mod clock;
mod copies;
mod device;
mod diagnosis;
mod errors;
pub mod exec;
mod graphs;
mod launches;
mod log;
mod mapped;
mod modules;
mod order;
mod program;
mod repeats;
pub mod stand_in;
mod streams;
mod tools;

use std::io::{Read, Write};
use std::sync::Mutex;

pub use card::Card;
pub use log::{CallSite, KernelLog, Log, Mistake, MistakeKind, Shape};
pub use tools::{Resources, Tools};

/// Answers the calls of one process until it ends, and writes down what happened.
pub fn serve(connection: impl Read + Write, card: Card, tools: &dyn Tools, log: &Mutex<Log>) {
    device::Device::new(program::Program::new(connection), card, tools, log).serve();
}

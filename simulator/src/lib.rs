//! Runs PTX on the CPU, warp by warp. It counts memory traffic and finds faults, and gives the
//! same answer on every run. It has no caches and no timing, so it never gives a speed.
//!
//! ```
//! use simulator::{Launch, Memory, Module};
//!
//! let ptx = "
//!     .version 8.0
//!     .target sm_75
//!     .address_size 64
//!     .entry count(.param .u64 out) {
//!         .reg .b32 %lane;
//!         .reg .b64 %address;
//!         ld.param.u64 %address, [out];
//!         mov.u32 %lane, %tid.x;
//!         mad.wide.u32 %address, %lane, 4, %address;
//!         st.global.u32 [%address], %lane;
//!     }";
//! let kernel = Module::parse(ptx)?.kernel("count")?;
//!
//! let mut memory = Memory::new();
//! let out = memory.unwritten("out", vec![0; 128]);
//! let launch = Launch::new([1, 1, 1], [32, 1, 1]).pointer(out.address());
//! let outcome = kernel.run(&launch, &mut memory)?;
//!
//! assert!(outcome.faults.is_empty());
//! assert_eq!(outcome.counters().global_store_sectors, 4);
//! assert_eq!(memory.bytes(out)[4 * 31], 31);
//! # Ok::<(), simulator::Error>(())
//! ```
//!
//! `syntax` parses the text, `program` and `arithmetic` decode it, `machine` executes it over
//! `memory`, `race` judges the order of its accesses and [`cost`] prices them.

#![forbid(unsafe_code)]

pub mod action;
mod arithmetic;
pub mod cost;
mod erased;
mod error;
mod fault;
mod format;
pub mod history;
mod kernel;
mod lanes;
mod launch;
pub mod limits;
mod machine;
mod memory;
mod module;
mod order;
mod outcome;
mod program;
mod progress;
mod race;
mod syntax;
mod tensor_map;
pub mod trace;

pub use erased::{Cleared, Unoptimised};
pub use error::Error;
pub use fault::{Access, Actor, Cause, Divergence, Fault, Location, Place, Problem, Space, Use};
pub use kernel::Kernel;
pub use launch::Launch;
pub use memory::{Buffer, Memory};
pub use module::{Module, Variable};
pub use order::Order;
pub use outcome::{
    Activity, Counters, Footprint, Outcome, Sharing, Site, Span, Timeout, Uncounted,
};
pub use progress::Progress;
pub use syntax::{demangle, essence};
pub use tensor_map::TensorMap;

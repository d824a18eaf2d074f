//! Runs a launch on the simulator, and turns what happened into findings and pictures.
//!
//! A [`Request`] says how to launch a kernel and what to expect of it: a transpose, a copy, the
//! output of another kernel, or nothing. Matched with the kernel's parameters it becomes a
//! [`Plan`], and running that gives a [`Checked`]. A launch that ran elsewhere gets a
//! [`KernelReport`].

mod advice;
mod bind;
mod check;
mod expect;
mod findings;
mod geometry;
mod plan;
mod program;
mod report;
mod request;
mod tensor_map;
pub mod validate;
mod warnings;

pub use bind::Item;
pub use check::{Checked, Hardware, Subject};
pub use diagnostic::{Listing, Verdict};
pub use expect::{Reference, Simulation};
pub use findings::Finding;
pub use geometry::Geometry;
pub use launch::{ELEMENT_BYTES, Shape};
pub use plan::{Argument, Plan, Role, Value};
pub use program::Program;
pub use report::{KernelReport, Line};
pub use request::{Expect, Request};
pub use tensor_map::{MapLayout, TmaBox};
pub use warnings::Warning;

/// The line of a listing that an instruction came from.
pub fn line_of(listing: &Listing, location: simulator::Location) -> Option<u32> {
    if listing.is_ptx { Some(location.ptx_line) } else { location.source_line }
}

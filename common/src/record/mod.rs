//! What was measured on a card, and how it is stored. The folder `recordings` has one run of the
//! transpose and one of part two. Both are built into every program, so that a reader with no GPU
//! sees real speeds.
//!
//! A kernel can be edited where there is no card to record it again. So each figure is found
//! together with whether it is of older code, and whoever shows it must say so.

pub mod profile;
mod results;
pub mod store;

use checker::{Plan, Work, Workload};
use launch::{ELEMENT_BYTES, Shape};
use serde::{Deserialize, Serialize};

pub use results::{ExperimentResult, Record, Speed};

use crate::Variant;
use crate::fingerprint::Fingerprint;

/// The sides that the series is recorded at.
pub const SIDES: [u64; 5] = [1024, 2048, 4096, 8192, 16384];
/// The side of the speeds that stand beside the simulator's counts.
pub const HEADLINE_SIDE: u64 = 8192;
/// The side at which the simulator runs the series, unless it is asked for another.
pub const SIMULATED_SIDE: u64 = 1024;
/// The mark on a figure that was recorded before its kernel was edited.
pub const OLDER_CODE: &str = "older code";

/// Something that a recording holds.
pub struct Found<'a, T> {
    /// What was recorded.
    pub value: &'a T,
    /// Whether the kernel has been edited since.
    pub is_of_older_code: bool,
}

impl<'a, T> Found<'a, T> {
    /// What was recorded, unless that was older code.
    pub fn if_current(self) -> Option<&'a T> {
        (!self.is_of_older_code).then_some(self.value)
    }
}

/// What a speed is given in percent of.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Yardstick {
    /// The ceiling: a copy of this matrix of floats, which moves as many bytes.
    Copy(Shape),
    /// The library with this name, on the same matrix.
    Peer(String),
}

impl Yardstick {
    /// Bytes are set against a copy. Operations have no such ceiling, so they need a peer.
    pub fn of(plan: &Plan, workload: &dyn Workload) -> Option<Self> {
        match workload.work(plan) {
            Work::Bytes(bytes) => {
                // A copy reads each float and writes it.
                let (floats, rows) = (bytes.div_ceil(2 * ELEMENT_BYTES as u64), plan.shape.rows);
                Some(Self::Copy(Shape::new(rows, floats.div_ceil(rows))))
            }
            Work::Operations(_) => workload.peers().first().map(|&name| Self::Peer(name.into())),
        }
    }

    /// What tables and charts call it.
    pub fn name(&self) -> &str {
        match self {
            Self::Copy(_) => "the ceiling",
            Self::Peer(name) => name,
        }
    }

    /// The matrix of floats, if it is a copy.
    pub fn copied(&self) -> Option<Shape> {
        match self {
            Self::Copy(shape) => Some(*shape),
            Self::Peer(_) => None,
        }
    }
}

/// Of some recorded items, the one of this very code, or else the one with the variant's name.
/// `label` gives an item's name and fingerprint.
fn find<'a, T>(
    variant: &Variant,
    items: impl Iterator<Item = &'a T> + Clone,
    label: impl Fn(&'a T) -> (&'a str, &'a str),
) -> anyhow::Result<Option<Found<'a, T>>> {
    let fingerprint = Fingerprint::of(variant)?;
    let current = items.clone().find(|item| fingerprint.matches(label(item).1));
    let value = current.or_else(|| items.clone().find(|item| label(item).0 == variant.name()));
    Ok(value.map(|value| Found { value, is_of_older_code: current.is_none() }))
}

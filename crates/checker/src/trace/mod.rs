//! A close look at the launch that a report is about: one warp's accesses, the way that one cell's
//! value took, and both sides of a race.
//!
//! A check keeps only totals. So the launch is run again, one block at a time, on plain data.

mod cell;
mod places;
mod race;
mod story;
mod warp;

use anyhow::{Context, Result};
use launch::Shape;
use serde::Serialize;
use simulator::history::History;
use simulator::{Actor, Memory};

pub use cell::{Cell, CellTrace};
pub use places::Place;
pub use race::{Race, RaceAccess};
pub use story::{CellStep, Kind};
pub use warp::{WarpStep, WarpTrace};

use crate::plan::volume;
use crate::{Checked, Data, Loaded, Plan, line_of};

const WARP: u32 = 32;
/// The instructions of one block that are kept. Each takes a few hundred bytes.
const MOST_KEPT: usize = 500_000;
/// Larger buffers get their data only where they are touched.
const MOST_FILLED_BYTES: u64 = 16 << 20;

/// The launch that a report is about, ready to be looked into.
pub struct Tracer<'a> {
    checked: &'a Checked,
    /// It has the buffers of all the launches.
    whole: &'a Plan,
    /// The one with the fault, or else the last.
    plan: &'a Plan,
}

/// What there is to look at.
#[derive(Debug, Clone, Serialize)]
pub struct Launched {
    /// The blocks along x, y and z.
    pub grid: [u32; 3],
    /// The threads of a block along x, y and z.
    pub block: [u32; 3],
    /// The warps of a block.
    pub warps: u32,
    /// The array whose cells can be followed.
    pub output: Option<Output>,
}

/// The array that a kernel writes its result to.
#[derive(Debug, Clone, Serialize)]
pub struct Output {
    /// What reports call it.
    pub name: String,
    /// A vector is one row.
    #[serde(flatten)]
    pub shape: Shape,
}

/// A thread at a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Thread {
    /// `blockIdx`.
    pub block: [u32; 3],
    /// `threadIdx`.
    pub thread: [u32; 3],
    /// Its warp within the block.
    pub warp: u32,
    /// Its place within the warp.
    pub lane: u32,
    /// `None` for code from a header.
    pub line: Option<u32>,
}

/// The launch, and memory as it finds it.
struct Replay<'a> {
    plan: &'a Plan,
    launch: simulator::Launch,
    memory: Memory,
    buffers: Vec<simulator::Buffer>,
}

impl Checked {
    /// It fails if the kernel never ran.
    pub fn tracer(&self) -> Result<Tracer<'_>> {
        let plans = self.plan().zip(self.launches().last());
        let (whole, (plan, _)) =
            plans.context("the kernel did not run, so there is nothing to follow")?;
        Ok(Tracer { checked: self, whole, plan })
    }
}

impl<'a> Tracer<'a> {
    /// Its grid, its block and its output.
    pub fn launched(&self) -> Launched {
        let Plan { grid, block, .. } = *self.plan;
        let output = self.output().map(|index| Output {
            name: self.whole.buffers[index].name.clone(),
            shape: self.shape_of(index),
        });
        Launched { grid, block, warps: volume(block).div_ceil(WARP.into()) as u32, output }
    }

    fn thread(&self, Actor { location, block, thread, warp }: Actor) -> Thread {
        let lane = (index_in(self.plan.block, thread) % u64::from(WARP)) as u32;
        Thread { block, thread, warp, lane, line: line_of(self.checked.listing(), location) }
    }

    fn replay(&self) -> Result<Replay<'a>> {
        let Loaded { mut memory, buffers, .. } = match self.whole.bytes() <= MOST_FILLED_BYTES {
            true => self.whole.load(Data::PLAIN.fill(self.whole)),
            false => self.whole.load_lazily(),
        };
        for earlier in self.whole.earlier.iter().take(self.checked.launches().count() - 1) {
            earlier.program.kernel().run(&earlier.launch_on(&buffers), &mut memory)?;
        }
        let mut launch = self.plan.launch_on(&buffers);
        if let Some(order) = self.checked.order_that_fails() {
            launch = launch.order(order);
        }
        Ok(Replay { plan: self.plan, launch, memory, buffers })
    }
}

impl Replay<'_> {
    fn history(&self, block: u64) -> Result<History<'_>> {
        let kernel = self.plan.program.kernel();
        Ok(kernel.history(&self.launch, &self.memory, block.try_into()?, MOST_KEPT)?)
    }
}

/// The number of a thread in its block, or of a block in its grid. x varies fastest.
fn index_in(sides: [u32; 3], at: [u32; 3]) -> u64 {
    let ([width, height, _], [x, y, z]) = (sides.map(u64::from), at.map(u64::from));
    x + width * (y + height * z)
}

fn triple([x, y, z]: [u32; 3]) -> String {
    format!("({x}, {y}, {z})")
}

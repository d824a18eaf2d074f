//! How many blocks fit on an SM at once, and what stops more from fitting.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::report::rounded;
use crate::sample::{LANES, Subject};
use crate::{Card, Error, Hardware};

const WARP: u32 = LANES as u32;
/// An SM has four schedulers, each with a quarter of the registers.
const SCHEDULERS: u32 = 4;
/// A thread gets its registers, and a block its shared memory, in steps of this size.
const REGISTER_STEP: u32 = 8;
const SHARED_STEP: usize = 128;

/// How full the SMs can be.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Occupancy {
    /// The warps that fit on an SM, in percent of the most that it can hold.
    pub percent: f64,
    /// The blocks that fit on an SM.
    pub blocks_per_sm: u32,
    /// Their warps.
    pub warps_per_sm: u32,
    /// What an SM runs out of first.
    pub capped_by: Cap,
    /// The registers of a thread. This is predicted from the PTX; the assembler may differ.
    pub registers: u32,
    /// The shared memory of a block, static and dynamic.
    pub shared_bytes: usize,
}

/// What an SM can run out of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cap {
    /// Places for threads.
    Threads,
    /// Places for blocks.
    Blocks,
    /// Shared memory.
    SharedMemory,
    /// Registers.
    Registers,
}

/// How well a grid fills the card.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Parallelism {
    /// The blocks in the grid.
    pub blocks: u64,
    /// The threads in all of them.
    pub threads: u64,
    /// How many times over they fill the card. Under 1, part of the card stays empty.
    pub waves: f64,
}

impl Parallelism {
    pub(crate) fn of(subject: Subject, card: &Card, occupancy: &Occupancy) -> Self {
        let room = f64::from(card.hardware.multiprocessors) * f64::from(occupancy.blocks_per_sm);
        let blocks = subject.blocks();
        let threads = blocks * u64::from(subject.threads());
        Self { blocks, threads, waves: rounded(blocks as f64 / room) }
    }
}

impl Display for Cap {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Threads => "threads",
            Self::Blocks => "blocks",
            Self::SharedMemory => "shared memory",
            Self::Registers => "registers",
        })
    }
}

impl Occupancy {
    pub(crate) fn of(subject: Subject, card: &Card) -> Result<Self, Error> {
        let shared_bytes =
            subject.kernel.static_shared_bytes() + subject.launch.dynamic_shared_bytes();
        let fitted =
            Self::new(subject.threads(), subject.code.registers, shared_bytes, &card.hardware);
        if fitted.blocks_per_sm == 0 {
            let (card, cap) = (&card.name, fitted.capped_by);
            return Err(Error::DoesNotFit(format!(
                "a block needs more {cap} than an SM of the {card} has; make it smaller"
            )));
        }
        Ok(fitted)
    }

    fn new(threads: u32, registers: u32, shared_bytes: usize, hardware: &Hardware) -> Self {
        let warps = threads.div_ceil(WARP).max(1);
        let per_scheduler = hardware.registers_per_sm / SCHEDULERS / WARP;
        // A prediction must not stop a launch, so it gives way if not even one block would fit.
        let most = per_scheduler / warps.div_ceil(SCHEDULERS) / REGISTER_STEP * REGISTER_STEP;
        let registers = registers.min(most).max(1);
        let shared =
            (shared_bytes + hardware.reserved_shared_bytes as usize).next_multiple_of(SHARED_STEP);
        let fits = [
            (hardware.threads_per_sm / WARP / warps, Cap::Threads),
            (hardware.blocks_per_sm, Cap::Blocks),
            (hardware.shared_bytes_per_sm / shared.max(1) as u32, Cap::SharedMemory),
            (
                per_scheduler / registers.next_multiple_of(REGISTER_STEP) * SCHEDULERS / warps,
                Cap::Registers,
            ),
        ];
        let (blocks_per_sm, capped_by) =
            fits.into_iter().min_by_key(|&(blocks, _)| blocks).unwrap_or(fits[0]);
        let warps_per_sm = blocks_per_sm * warps;
        let percent = 100.0 * f64::from(warps_per_sm * WARP) / f64::from(hardware.threads_per_sm);
        Self {
            percent: rounded(percent),
            blocks_per_sm,
            warps_per_sm,
            capped_by,
            registers,
            shared_bytes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_h100(threads: u32, registers: u32, shared_bytes: usize) -> (u32, Cap) {
        let fitted = Occupancy::new(threads, registers, shared_bytes, &Card::h100().hardware);
        (fitted.blocks_per_sm, fitted.capped_by)
    }

    #[test]
    fn each_resource_can_be_the_one_that_runs_out() {
        assert_eq!(on_h100(256, 32, 4224), (8, Cap::Threads));
        assert_eq!(on_h100(32, 16, 0), (32, Cap::Blocks));
        assert_eq!(on_h100(256, 33, 0), (6, Cap::Registers));
        assert_eq!(on_h100(256, 16, 36 << 10), (6, Cap::SharedMemory));
        // The driver's kilobyte is what keeps a fourth block out.
        assert_eq!(on_h100(256, 16, 57 << 10), (3, Cap::SharedMemory));
    }

    #[test]
    fn predicted_registers_never_stop_a_launch() {
        assert_eq!(on_h100(1024, 200, 0), (1, Cap::Registers));
    }
}

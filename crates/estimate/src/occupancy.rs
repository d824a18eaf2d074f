//! How full a launch makes the card.

use card::{Block, Card, Occupancy, rounded};
use serde::Serialize;

use crate::Error;
use crate::sample::Subject;

/// How well a grid fills the card.
#[derive(Debug, Clone, PartialEq, Serialize)]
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

pub(crate) fn of(subject: Subject, card: &Card) -> Result<Occupancy, Error> {
    let registers =
        subject.code.registers.given(subject.kernel, subject.threads(), &card.hardware.sm);
    with(subject, card, registers)
}

/// The same, if a thread has this many registers.
pub(crate) fn with(subject: Subject, card: &Card, registers: u32) -> Result<Occupancy, Error> {
    let (sm, threads) = (card.hardware.sm, subject.threads());
    let shared_bytes = subject.kernel.static_shared_bytes() + subject.launch.dynamic_shared_bytes();
    let occupancy = sm.occupancy(Block { threads, registers, shared_bytes });
    if occupancy.blocks_per_sm == 0 {
        let (card, cap) = (&card.name, occupancy.capped_by);
        return Err(Error::DoesNotFit(format!(
            "a block needs more {cap} than an SM of the {card} has; make it smaller"
        )));
    }
    Ok(occupancy)
}

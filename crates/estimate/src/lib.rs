//! Estimates how long a launch would take on a card, and what limits it. It needs no GPU, and
//! gives the same answer on every machine.
//!
//! ```
//! use card::Card;
//! use estimate::Limit;
//! use simulator::{Launch, Memory, Module};
//!
//! let ptx = ".version 8.0 .target sm_75 .address_size 64 .entry idle() { ret; }";
//! let kernel = Module::parse(ptx)?.kernel("idle")?;
//! let launch = Launch::new([1_000_000, 1, 1], [32, 1, 1]);
//! let estimate = estimate::estimate(&kernel, &launch, &Memory::new(), Card::h100())?;
//!
//! // An H100 starts a block every 0.6 ns, however little it does.
//! assert_eq!(estimate.limit, Limit::BlockStarts);
//! assert!((590.0..620.0).contains(&estimate.microseconds));
//! # Ok::<(), estimate::Error>(())
//! ```
//!
//! `code` predicts what the assembler makes of the PTX. `sample` runs a few blocks on the
//! simulator. `demand` turns those into what the launch asks of each part of the card, `time`
//! turns that into a time, and `advice` into a sentence. `report` shows it all.

#![forbid(unsafe_code)]
// The order of a hash table differs between machines, and the last digit of a sum follows it.
#![warn(clippy::iter_over_hash_type)]

pub mod accuracy;
mod advice;
mod arithmetic;
mod caveat;
mod code;
mod demand;
mod error;
mod inputs;
mod limit;
mod occupancy;
mod report;
mod result;
mod sample;
mod time;

use card::{Card, Measured, rounded};
use checker::{Loaded, Plan};
use simulator::{Kernel, Launch, Memory};

pub use accuracy::{KNOWN_ERROR, KnownError};
pub use advice::Advice;
pub use arithmetic::{Arithmetic, Precision};
pub use caveat::{Cause, Caveat};
use code::Code;
pub use error::Error;
pub use limit::{Limit, Limits};
pub use occupancy::Parallelism;
pub use report::{AtSize, Comparison, Report, WithEstimate};
pub use result::{Estimate, Microseconds};
use sample::{Sample, Subject};

/// Estimates a planned launch, without the earlier ones of its plan. Its inputs hold zeros, or
/// random values if the work depends on them.
pub fn of(plan: &Plan, card: &Card) -> Result<Estimate, Error> {
    let kernel = plan.program.kernel();
    let code = Code::of(kernel);
    let Loaded { memory, launch, .. } = inputs::load(plan, code.looks_at_data())?;
    of_subject(Subject { kernel, code: &code, launch: &launch, memory: &memory }, card)
}

/// Estimates one launch, as if the same launch had just run and left the caches warm.
///
/// Only a few blocks are simulated, and `memory` is left as it was. So a buffer can be a huge
/// `vec![0; n]`, which takes no room until it is written.
pub fn estimate(
    kernel: &Kernel,
    launch: &Launch,
    memory: &Memory,
    card: &Card,
) -> Result<Estimate, Error> {
    of_subject(Subject { kernel, code: &Code::of(kernel), launch, memory }, card)
}

fn of_subject(subject: Subject, card: &Card) -> Result<Estimate, Error> {
    card.validate()?;
    let sample = Sample::of(subject)?;
    ensure_tensor_constants(subject.code, &sample, card)?;
    let occupancy = occupancy::of(subject, card)?;
    let demand = demand::Demand::of(subject, &sample, card, &occupancy);
    let time = time::Time::of(subject, card, &occupancy, &demand);
    let caveats = caveat::all(subject, card, &sample, &demand, &time);
    Ok(Estimate {
        card: card.name.clone(),
        microseconds: rounded(time.microseconds),
        percent_of_ceiling: rounded(100.0 * time.ceiling_microseconds / time.microseconds),
        bytes: rounded(demand.dram.needed),
        arithmetic: Arithmetic::of(subject, card, &demand, &time),
        limit: time.limits.largest(),
        advice: Advice::on(&time, subject, card, &occupancy, &demand),
        limits: time.limits,
        parallelism: Parallelism::of(subject, card, &occupancy),
        occupancy,
        known_error: caveats.is_empty().then_some(KNOWN_ERROR),
        caveats,
    })
}

/// Tensor cores differ so much between cards that no other card's speed could stand in.
fn ensure_tensor_constants(code: &Code, sample: &Sample, card: &Card) -> Result<(), Error> {
    let ran = code.ops.iter().zip(&sample.has_run).filter(|(_, has_run)| **has_run);
    for (op, _) in ran {
        let instruction = match &card.measured {
            Measured { mma_cycles: None, .. } if op.price.mma > 0.0 => "mma",
            Measured { wgmma_cycles: None, .. } if op.price.wgmma > 0.0 => "wgmma",
            _ => continue,
        };
        let (card, location) = (card.name.clone(), op.instruction.location);
        return Err(Error::NoTensorSpeed { card, instruction, location });
    }
    Ok(())
}

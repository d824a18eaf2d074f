//! Estimates how long a launch would take on a card, and what limits it. It needs no GPU, and
//! gives the same answer on every machine.
//!
//! ```
//! use estimate::{Card, Limit};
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
//! turns that into a time, and `advice` into a sentence.

#![forbid(unsafe_code)]

mod advice;
mod caveat;
mod code;
mod demand;
mod error;
mod limit;
mod occupancy;
mod report;
mod sample;
mod time;

use simulator::{Kernel, Launch, Memory};

pub use advice::Advice;
pub use card::{Cap, Card, Hardware, Measured, Occupancy};
pub use caveat::{Cause, Caveat};
pub use error::Error;
pub use limit::{Limit, Limits};
pub use occupancy::Parallelism;
pub use report::{Estimate, KNOWN_ERROR, KnownError, Microseconds};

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
    card.validate()?;
    let code = code::Code::of(kernel);
    let subject = sample::Subject { kernel, code: &code, launch, memory };
    let sample = sample::Sample::of(subject)?;
    let occupancy = occupancy::of(subject, card)?;
    let demand = demand::Demand::of(subject, &sample, card, &occupancy);
    let time = time::Time::of(subject, card, &occupancy, &demand);

    let limit = time.limits.largest();
    Ok(Estimate {
        card: card.name.clone(),
        microseconds: report::rounded(time.microseconds),
        percent_of_ceiling: report::rounded(100.0 * time.ceiling_microseconds / time.microseconds),
        bytes: report::rounded(demand.dram.needed),
        limit,
        advice: Advice::on(&time, subject, card, &occupancy, &demand),
        caveats: caveat::all(&code, &sample, &demand, &time),
        limits: time.limits,
        parallelism: Parallelism::of(subject, card, &occupancy),
        occupancy,
        known_error: KNOWN_ERROR,
    })
}

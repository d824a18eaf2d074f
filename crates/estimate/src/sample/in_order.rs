//! Samples a launch whose blocks wait for each other, as those of a scan in one pass do.
//!
//! A block from the middle of such a grid would wait for ever if it ran alone. So the first few are
//! run in their order, and each finds in memory what those before it left.

use simulator::Order;

use super::{Neighbour, Sample, Subject, TRIPS, shortened};
use crate::Error;

/// The first block has nobody to wait for. The third stands for all, and the others lie beside it.
pub(super) const BLOCKS: u32 = 4;
/// The simulator's steps for a block that is run whole.
const MOST_STEPS: u64 = 10_000_000;

pub(super) fn sample(subject: Subject) -> Result<Sample, Error> {
    let [width, height, _] = subject.launch.grid();
    let launch = subject.launch.clone().order(Order::Forward).budget(MOST_STEPS, MOST_STEPS);
    let mut memory = subject.memory.clone();
    let mut run = |index: u32| {
        let place = [index % width, index / width % height, index / width / height];
        let trace = shortened(Subject { memory: &memory, ..subject }, place, &mut &TRIPS[..])?;
        subject.kernel.run(&launch.clone().only_blocks(vec![index]), &mut memory)?;
        Ok::<_, Error>(trace)
    };
    let (_, before, middle, after) = (run(0)?, run(1)?, run(2)?, run(3)?);
    let beside = [(true, before), (false, after)];
    let neighbours = beside.map(|(is_earlier, trace)| Neighbour { axis: 0, is_earlier, trace });
    Ok(Sample::new(subject, vec![middle], 0, neighbours.into()))
}

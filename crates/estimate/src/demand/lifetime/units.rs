//! The parts of an SM at which the warps of a block take turns.

use card::Measured;

use crate::code::{Price, Unit};

/// Each warp belongs to one quarter of the SM, which has its own scheduler and its own units.
const QUARTERS: usize = 4;

/// Something that does one job at a time.
#[derive(Clone, Copy, Default)]
pub(super) struct Queue {
    pub free_at: f64,
}

impl Queue {
    /// Adds a job, and returns the cycles that it waits for those before it.
    pub fn join(&mut self, now: f64, cycles: f64) -> f64 {
        let wait = (self.free_at - now).max(0.0);
        self.free_at = now + wait + cycles;
        wait
    }
}

#[derive(Default)]
pub(super) struct Units {
    quarters: [[Queue; Unit::ALL.len()]; QUARTERS],
    /// The banks of shared memory and L1.
    pub banks: Queue,
    /// The way from L2 into the SM.
    pub from_l2: Queue,
}

impl Units {
    /// Gives an instruction to the units that it needs, and returns when the last can start it.
    pub fn start(&mut self, warp: usize, price: Price, now: f64, measured: &Measured) -> f64 {
        let mut wait = 0.0f64;
        for (queue, unit) in self.quarters[warp % QUARTERS].iter_mut().zip(Unit::ALL) {
            let cycles = in_a_quarter(unit, price, measured);
            if cycles > 0.0 {
                wait = wait.max(queue.join(now, cycles));
            }
        }
        now + wait
    }
}

/// The cycles for which an instruction keeps a unit of its own quarter busy.
pub(super) fn in_a_quarter(unit: Unit, price: Price, measured: &Measured) -> f64 {
    unit.cycles(price, measured) * QUARTERS as f64
}

//! How long a warp waits for memory.

use std::ops::{AddAssign, Mul};

use card::Card;

use crate::demand::Tally;

/// Lines that are waited for together.
#[derive(Clone, Copy, Default)]
pub(super) struct Lines {
    pub all: f64,
    from_dram: f64,
}

/// The cycles until memory answers.
#[derive(Clone, Copy)]
pub(super) struct Latency<'a> {
    pub l2: f64,
    dram: f64,
    /// DRAM's latency varies, so the slowest of twice as many lines takes this much longer.
    per_doubling: f64,
    /// For each load, the share of the lines that it asks of L2 which L2 has to fetch.
    from_dram: &'a Tally,
    /// One try of an atomic that must be repeated.
    pub retry: f64,
}

impl<'a> Latency<'a> {
    pub fn new(card: &Card, from_dram: &'a Tally) -> Self {
        let cycles = |nanoseconds: f64| nanoseconds * card.measured.clock_ghz;
        Self {
            l2: cycles(card.measured.l2_latency_ns),
            dram: cycles(card.measured.dram_latency_ns),
            per_doubling: cycles(card.measured.dram_spread_ns),
            from_dram,
            retry: card.measured.retry_cycles,
        }
    }

    /// This many lines of a load.
    pub fn lines(self, pc: usize, count: u32) -> Lines {
        Lines { all: 1.0, from_dram: self.from_dram.get(pc) } * f64::from(count)
    }

    /// The wait for the last of some lines.
    pub fn of(self, Lines { all, from_dram }: Lines) -> f64 {
        let any_from_dram = 1.0 - libm::pow(1.0 - from_dram / all.max(1.0), all);
        let slowest = self.dram + self.per_doubling * libm::log2(from_dram.max(1.0));
        self.l2 + any_from_dram * (slowest - self.l2)
    }
}

impl AddAssign for Lines {
    fn add_assign(&mut self, other: Self) {
        self.all += other.all;
        self.from_dram += other.from_dram;
    }
}

impl Mul<f64> for Lines {
    type Output = Self;

    fn mul(self, times: f64) -> Self {
        Self { all: self.all * times, from_dram: self.from_dram * times }
    }
}

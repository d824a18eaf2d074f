//! How long a warp waits for memory.

use card::Card;

/// The cycles until memory answers.
#[derive(Clone, Copy)]
pub(super) struct Latency {
    pub l2: f64,
    dram: f64,
    /// DRAM's latency varies, so the slowest of twice as many lines takes this much longer.
    per_doubling: f64,
    /// The share of the lines asked of L2 that it has to fetch.
    from_dram: f64,
    /// One try of an atomic that must be repeated.
    pub retry: f64,
}

impl Latency {
    pub fn new(card: &Card, from_dram: f64) -> Self {
        let cycles = |nanoseconds: f64| nanoseconds * card.measured.clock_ghz;
        Self {
            l2: cycles(card.measured.l2_latency_ns),
            dram: cycles(card.measured.dram_latency_ns),
            per_doubling: cycles(card.measured.dram_spread_ns),
            from_dram,
            retry: card.measured.retry_cycles,
        }
    }

    /// The wait for the last of this many lines.
    pub fn of(self, lines: f64) -> f64 {
        let any_from_dram = 1.0 - libm::pow(1.0 - self.from_dram, lines);
        let doublings = libm::log2((lines * self.from_dram).max(1.0));
        let slowest = self.dram + self.per_doubling * doublings;
        self.l2 + any_from_dram * (slowest - self.l2)
    }
}

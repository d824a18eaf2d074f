//! The parts of an SM that run instructions, and how long each takes over one.

use card::Measured;

use super::Price;

// The cycles for which one warp's instruction occupies an SM, on every card since Turing.
/// Four schedulers issue one each in a cycle, and real code leaves a few of those slots empty.
const ISSUE_CYCLES: f64 = 0.29;
const INTEGER_CYCLES: f64 = 0.5;
pub(crate) const BARRIER_CYCLES: f64 = 2.1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    Barriers,
    Fp32,
    Fp64,
    Logic,
    Multiply,
    Special,
    Schedulers,
    TensorCores,
}

impl Unit {
    pub const ALL: [Self; 8] = {
        use Unit::*;
        [Barriers, Fp32, Fp64, Logic, Multiply, Special, Schedulers, TensorCores]
    };

    /// The cycles for which some instructions keep all of an SM's units of this kind busy.
    pub fn cycles(self, price: Price, measured: &Measured) -> f64 {
        match self {
            Self::Barriers => price.barriers * BARRIER_CYCLES,
            Self::Fp32 => price.fp32 * measured.fp32_cycles,
            Self::Fp64 => price.fp64 * measured.fp64_cycles,
            Self::Logic => price.logic * INTEGER_CYCLES,
            Self::Multiply => price.multiply * INTEGER_CYCLES,
            Self::Special => price.special * measured.special_cycles,
            Self::Schedulers => price.instructions * ISSUE_CYCLES,
            // A card that lacks a constant is refused before anything is priced.
            Self::TensorCores => {
                price.mma * measured.mma_cycles.unwrap_or(0.0)
                    + price.wgmma * measured.wgmma_cycles.unwrap_or(0.0)
            }
        }
    }
}

//! The speed of a kernel whose work is arithmetic, and not moving bytes.

use std::fmt::{self, Display, Formatter};

use card::{Card, rounded};
use serde::Serialize;

use crate::Limit;
use crate::code::operations_in_a_step;
use crate::demand::Demand;
use crate::result::percent_in_words;
use crate::sample::Subject;
use crate::time::Time;

/// If instructions are the limit, floats count as the work from this share of the card's peak on.
/// A division or a root is one operation, but many instructions.
const WORTH_COUNTING: f64 = 0.04;

/// Operations on floats, and how fast they go.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Arithmetic {
    /// The kind of number that takes the more time.
    pub precision: Precision,
    /// The operations on that kind in the whole launch. A multiply-add is two.
    pub operations: f64,
    /// Those in a second, in 10^12.
    pub tflops: f64,
    /// The most that the card can do on that kind.
    pub peak_tflops: f64,
    /// The first in percent of the second.
    pub percent_of_peak: f64,
}

/// A kind of number, which has a peak of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// 32 bits.
    Float,
    /// 64 bits.
    Double,
    /// Whatever the tensor cores multiply.
    Tensor,
}

impl Arithmetic {
    /// `None` unless the operations need longer than the bytes, or are what the SMs are busy with.
    pub(crate) fn of(subject: Subject, card: &Card, demand: &Demand, time: &Time) -> Option<Self> {
        let speed = |precision, in_a_block: f64, peak| {
            let operations = in_a_block * subject.blocks() as f64;
            let tflops = operations / time.microseconds / 1e6;
            Self {
                precision,
                operations: rounded(operations),
                tflops: rounded(tflops),
                peak_tflops: rounded(peak),
                percent_of_peak: rounded(100.0 * tflops / peak),
            }
        };
        let (block, measured) = (&demand.block, &card.measured);
        if let Some(cycles) = measured.wgmma_cycles.or(measured.mma_cycles)
            && block.tensor_operations > 0.0
        {
            let peak = card.tflops(operations_in_a_step(block.tensor_bits), cycles);
            let products = speed(Precision::Tensor, block.tensor_operations, peak);
            return products.outlasts_the_bytes(time).then_some(products);
        }
        let [floats, doubles] = block.operations;
        let floats = speed(Precision::Float, floats, card.peak_tflops(measured.fp32_cycles));
        let doubles = speed(Precision::Double, doubles, card.peak_tflops(measured.fp64_cycles));
        let most = if doubles.percent_of_peak > floats.percent_of_peak { doubles } else { floats };

        let share = most.percent_of_peak / 100.0;
        let fills_the_sms = time.limits.largest() == Limit::Issue && share > WORTH_COUNTING;
        (most.outlasts_the_bytes(time) || fills_the_sms).then_some(most)
    }

    fn outlasts_the_bytes(self, time: &Time) -> bool {
        self.percent_of_peak / 100.0 * time.microseconds > time.ceiling_microseconds
    }
}

/// As `35.3 TFLOP/s, 54% of the peak of 65.6 for floats`.
impl Display for Arithmetic {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { tflops, peak_tflops, .. } = *self;
        let decimals = |speed: f64| usize::from(speed < 99.95) + usize::from(speed < 0.995);
        let numbers = match self.precision {
            Precision::Float => "floats",
            Precision::Double => "doubles",
            Precision::Tensor => "the tensor cores",
        };
        write!(
            f,
            "{tflops:.*} TFLOP/s, {} of the peak of {peak_tflops:.*} for {numbers}",
            decimals(tflops),
            percent_in_words(self.percent_of_peak),
            decimals(peak_tflops),
        )
    }
}

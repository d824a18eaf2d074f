//! The two jobs on a list of floats: its sum, and its running sums.

use anyhow::{Result, ensure};
use checker::validate::Mismatch;
use checker::{Plan, Run, Work, Workload};
use common::Shape;
use launch::Launch;

use super::Sizes;
use super::input::{Fill, Inputs, Number, Place, Tolerance};
use super::judge::Judge;

/// `sum(total, in, n)` adds a list of any length to `total`, which starts at 0.
pub static SUM: Sum = Sum;
/// `scan(out, in, n)` sets `out[i]` to the sum of `in[0]` to `in[i]`. `n` is a multiple of 4.
pub static SCAN: Scan = Scan;

/// An index that is a whole tile past the end must still fit in an `int`.
const LONGEST: u64 = 1 << 30;
const SIZES: Sizes = Sizes {
    simulated: Shape::new(1, 1 << 16),
    modest: Shape::new(1, 1 << 25),
    full: Shape::new(1, 1 << 28),
};

/// The signs cancel, so a sum of any part stays far below 2^24, up to which a float is exact.
const WHOLE: Fill = Fill { name: "whole", value: Place::whole, tolerance: Tolerance::Exact };
/// A part that is left out of a sum could add up to 0 by chance. A part of these cannot.
const COUNTED: Fill = Fill {
    name: "counted",
    value: |place| f32::from(place.index < 1 << 20 || place.index % 128 == 0),
    tolerance: Tolerance::Exact,
};

pub struct Sum;
pub struct Scan;

impl Workload for Sum {
    fn options(&self) -> &str {
        "--args zeros[1],in,cols --expect part-two/sum/reference.cu"
    }

    fn size_at(&self, side: u64) -> Shape {
        SIZES.at(side)
    }

    fn ensure_it_takes(&self, _: &Launch, shape: Shape) -> Result<()> {
        ensure_it_is_a_list(shape, 1)
    }

    fn validate(&self, plan: &Plan, run: &mut Run) -> Result<Option<Mismatch>> {
        let expected = &|inputs: Inputs, total: &mut [f32]| {
            let terms = (0..plan.shape.cols as usize).map(|index| f64::from(inputs.at(0, index)));
            total[0] = terms.sum::<f64>() as f32;
        };
        Judge { number: Number::Float, fills: &[COUNTED, WHOLE], row: 1, expected }
            .validate(plan, run)
    }

    fn work(&self, plan: &Plan) -> Work {
        Work::Bytes(plan.shape.bytes())
    }

    fn peers(&self) -> &[&str] {
        &["CUB's sum"]
    }
}

impl Workload for Scan {
    fn options(&self) -> &str {
        "--expect part-two/scan/reference.cu"
    }

    fn size_at(&self, side: u64) -> Shape {
        SIZES.at(side)
    }

    fn ensure_it_takes(&self, _: &Launch, shape: Shape) -> Result<()> {
        ensure_it_is_a_list(shape, 4)
    }

    fn validate(&self, plan: &Plan, run: &mut Run) -> Result<Option<Mismatch>> {
        let expected = &|inputs: Inputs, out: &mut [f32]| {
            let mut so_far = 0.0;
            for (index, cell) in out.iter_mut().enumerate() {
                so_far += f64::from(inputs.at(0, index));
                *cell = so_far as f32;
            }
        };
        // An exact output needs no rows, so they only share the work out.
        Judge { number: Number::Float, fills: &[WHOLE], row: 1 << 12, expected }.validate(plan, run)
    }

    fn work(&self, plan: &Plan) -> Work {
        Work::Bytes(2 * plan.shape.bytes())
    }

    fn peers(&self) -> &[&str] {
        &["CUB's scan"]
    }
}

fn ensure_it_is_a_list(shape: Shape, step: u64) -> Result<()> {
    let length = if shape.rows == shape.cols { shape.cols } else { shape.cells() };
    let nearest = Shape::new(1, length.min(LONGEST).next_multiple_of(step));
    let in_steps = if step > 1 { format!(", in steps of {step}") } else { String::new() };
    ensure!(
        shape == nearest,
        "this episode takes one row of up to {LONGEST} floats{in_steps}, and not {shape}; \
         the nearest size that works is --size 1x{}",
        nearest.cols
    );
    Ok(())
}

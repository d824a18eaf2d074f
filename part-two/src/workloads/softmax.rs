//! The softmax of each row of a matrix.

use anyhow::{Result, ensure};
use checker::validate::Mismatch;
use checker::{Plan, Run, Workload};
use common::Shape;
use launch::Launch;
use rayon::prelude::*;

use super::Sizes;
use super::input::{Fill, Inputs, Number, Place, Tolerance};
use super::judge::Judge;

/// `softmax(out, in, cols)`, with a block for each row. A kernel that declares a tile takes rows of
/// at most that length.
pub static SOFTMAX: Softmax = Softmax;

const SIZES: Sizes = Sizes {
    simulated: Shape::new(8, 4096),
    modest: Shape::new(1 << 13, 4096),
    full: Shape::new(1 << 16, 4096),
};

const TOLERANCE: Tolerance = Tolerance::OfValue(1e-4);
const FILLS: [Fill; 3] = [
    // The exponential of a float overflows past 88.
    Fill { name: "large", value: |place| 100.0 * place.bell(), tolerance: TOLERANCE },
    // A maximum that starts from 0 makes every exponential 0.
    Fill { name: "negative", value: |place| place.bell() - 200.0, tolerance: TOLERANCE },
    Fill { name: "random", value: Place::bell, tolerance: TOLERANCE },
];

pub struct Softmax;

impl Workload for Softmax {
    fn options(&self) -> &str {
        "--args out,in,cols --expect part-two/softmax/reference.cu"
    }

    fn size_at(&self, side: u64) -> Shape {
        SIZES.at(side)
    }

    fn ensure_it_takes(&self, launch: &Launch, shape: Shape) -> Result<()> {
        let longest = launch.tile.map_or(u64::MAX, |tile| tile.cols);
        ensure!(
            shape.cols <= longest,
            "a kernel that keeps its row takes at most {longest} columns, and not {}; \
             the nearest size that works is --size {}x{longest}",
            shape.cols,
            shape.rows
        );
        Ok(())
    }

    fn validate(&self, plan: &Plan, run: &mut Run) -> Result<Option<Mismatch>> {
        let cols = plan.shape.cols as usize;
        let expected = &|inputs: Inputs, out: &mut [f32]| {
            out.par_chunks_mut(cols).enumerate().for_each(|(row, out)| {
                let mut values = inputs.doubles(0, row * cols, cols);
                softmax(&mut values);
                out.iter_mut().zip(values).for_each(|(cell, value)| *cell = value as f32);
            });
        };
        Judge { number: Number::Float, fills: &FILLS, row: cols, expected }.validate(plan, run)
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn peers(&self) -> &[&str] {
        &["torch.compile", "PyTorch's softmax"]
    }
}

/// Replaces a row by its softmax.
pub fn softmax(row: &mut [f64]) {
    let largest = row.iter().copied().fold(f64::MIN, f64::max);
    row.iter_mut().for_each(|value| *value = (*value - largest).exp());
    let sum: f64 = row.iter().sum();
    row.iter_mut().for_each(|value| *value /= sum);
}

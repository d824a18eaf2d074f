//! Attention with no mask: for each head, softmax(q kᵀ / √128) v.

use anyhow::{Result, ensure};
use checker::validate::Mismatch;
use checker::{Plan, Run, Work, Workload};
use common::Shape;
use launch::Launch;
use rayon::prelude::*;

use super::Sizes;
use super::input::{Fill, Inputs, Number, Place, Tolerance};
use super::judge::Judge;
use super::matrix::{Stored, multiply};
use super::softmax::softmax;

/// `attention(out, q, k, v, length)` on bfloat16. Its shape is the heads by their length, and each
/// buffer has a row of 128 elements for each cell of that. The length is a multiple of 128, and of
/// the tile.
pub static ATTENTION: Attention = Attention;

/// The elements of one query, key or value.
const WIDTH: usize = 128;
/// The queries that one CPU thread takes at a time.
const BAND: usize = 128;
const SIZES: Sizes = Sizes {
    simulated: Shape::new(2, 256),
    modest: Shape::new(16, 2048),
    full: Shape::new(64, 4096),
};

const QUERIES: usize = 0;
const KEYS: usize = 1;
const VALUES: usize = 2;

/// The weights are rounded to bfloat16 on their way, and so is the result.
const TOLERANCE: Tolerance = Tolerance::OfRow(1.0 / 50.0);
const FILLS: [Fill; 3] = [
    // Scores reach 200, and the exponential of a float overflows past 88.
    Fill { name: "large", value: |place| 8.0 * place.bell(), tolerance: TOLERANCE },
    // All scores are near -180. A maximum that starts from 0 makes every exponential 0.
    Fill {
        name: "negative",
        value: |place| match place.input {
            QUERIES => place.bell() + 4.0,
            KEYS => place.bell() - 4.0,
            _ => place.bell(),
        },
        tolerance: TOLERANCE,
    },
    Fill { name: "random", value: Place::bell, tolerance: TOLERANCE },
];

pub struct Attention;

impl Workload for Attention {
    fn options(&self) -> &str {
        "--args out[128*rows*cols],in[128*rows*cols],in[128*rows*cols],in[128*rows*cols],cols \
         --expect part-two/attention/reference.cu"
    }

    fn size_at(&self, side: u64) -> Shape {
        SIZES.at(side)
    }

    fn ensure_it_takes(&self, launch: &Launch, shape: Shape) -> Result<()> {
        let step = launch.tile().cols.max(BAND as u64);
        ensure!(
            shape.cols.is_multiple_of(step),
            "attention takes HEADSxLENGTH, with a length that is a multiple of {step}; \
             the nearest size that works is --size {}x{}",
            shape.rows,
            shape.cols.next_multiple_of(step)
        );
        Ok(())
    }

    fn validate(&self, plan: &Plan, run: &mut Run) -> Result<Option<Mismatch>> {
        let length = plan.shape.cols as usize;
        let expected = &|inputs: Inputs, out: &mut [f32]| {
            let heads = out.par_chunks_mut(length * WIDTH).enumerate();
            heads.for_each(|(head, out)| attend(inputs, head * length * WIDTH, out));
        };
        Judge { number: Number::Bfloat, fills: &FILLS, row: WIDTH, expected }.validate(plan, run)
    }

    /// Two products, as is usual. The softmax is not counted.
    fn work(&self, plan: &Plan) -> Work {
        let scores = plan.shape.cells().saturating_mul(plan.shape.cols);
        Work::Operations(scores.saturating_mul(4 * WIDTH as u64))
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn peers(&self) -> &[&str] {
        &["FlashAttention 2", "cuDNN"]
    }
}

/// Works out the head whose elements begin at `start`.
fn attend(inputs: Inputs, start: usize, out: &mut [f32]) {
    let length = out.len() / WIDTH;
    let [q, k, v] = [QUERIES, KEYS, VALUES].map(|input| inputs.doubles(input, start, out.len()));
    for (queries, out) in q.chunks(BAND * WIDTH).zip(out.chunks_mut(BAND * WIDTH)) {
        let scaled: Vec<_> = queries.iter().map(|it| it / (WIDTH as f64).sqrt()).collect();
        let mut scores = multiply(&scaled, &k, WIDTH, Stored::ByColumns);
        scores.chunks_mut(length).for_each(softmax);
        let mixed = multiply(&scores, &v, length, Stored::ByRows);
        out.iter_mut().zip(mixed).for_each(|(cell, value)| *cell = value as f32);
    }
}

//! The product of two square matrices, of floats or of bfloat16.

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

/// `product(c, a, b, n)` on floats. All are stored by rows, and `n` is a multiple of the tile.
pub static PRODUCT: Product = Product {
    number: Number::Float,
    rounding: 1e-4,
    simulated_side: 128,
    options: "--args out,in,in,rows --expect part-two/product/reference.cu",
    peer: ["cuBLAS, floats"],
};

/// The same on bfloat16. The sums are floats, and each is rounded once.
pub static BFLOAT_PRODUCT: Product = Product {
    number: Number::Bfloat,
    rounding: 1.0 / 128.0,
    simulated_side: 256,
    options: "--args out,in,in,rows --expect part-two/tensor/reference.cu",
    peer: ["cuBLAS, bfloat16"],
};

/// The rows of the result that one CPU thread takes at a time.
const BAND: usize = 256;

pub struct Product {
    number: Number,
    /// How far off a result may be, on inputs that are not whole.
    rounding: f32,
    simulated_side: u64,
    options: &'static str,
    peer: [&'static str; 1],
}

impl Workload for Product {
    fn options(&self) -> &str {
        self.options
    }

    fn size_at(&self, side: u64) -> Shape {
        let [simulated, modest, full] = [self.simulated_side, 2048, 4096].map(Shape::square);
        Sizes { simulated, modest, full }.at(side)
    }

    fn ensure_it_takes(&self, launch: &Launch, shape: Shape) -> Result<()> {
        let tile = launch.tile();
        let step = tile.rows.max(tile.cols).max(1);
        let nearest = Shape::square(shape.rows.next_multiple_of(step));
        ensure!(
            shape == nearest,
            "this kernel takes squares of whole tiles of {tile}, and not {shape}; \
             the nearest size that works is --size {}",
            nearest.as_option()
        );
        Ok(())
    }

    fn validate(&self, plan: &Plan, run: &mut Run) -> Result<Option<Mismatch>> {
        let n = plan.shape.rows as usize;
        let expected = &|inputs: Inputs, c: &mut [f32]| {
            let b: Vec<f64> =
                (0..n * n).into_par_iter().map(|it| inputs.at(1, it).into()).collect();
            c.par_chunks_mut(BAND * n).enumerate().for_each(|(band, c)| {
                let a = inputs.doubles(0, band * BAND * n, c.len());
                let exact = multiply(&a, &b, n, Stored::ByRows);
                c.iter_mut().zip(exact).for_each(|(cell, value)| *cell = value as f32);
            });
        };
        // Whole numbers have few bits set. They draw less power, and could flatter a kernel's time.
        let fills = &[
            Fill { name: "whole", value: Place::whole, tolerance: Tolerance::Exact },
            Fill { name: "random", value: Place::bell, tolerance: Tolerance::OfRow(self.rounding) },
        ];
        Judge { number: self.number, fills, row: n, expected }.validate(plan, run)
    }

    fn work(&self, plan: &Plan) -> Work {
        Work::Operations(2 * plan.shape.rows.pow(3))
    }

    fn peers(&self) -> &[&str] {
        &self.peer
    }
}

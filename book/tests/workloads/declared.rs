//! A sum and a matrix product, declared as an episode would declare them.

use anyhow::Result;
use checker::validate::{Fill, Mismatch};
use checker::{Plan, Program, Run, Work, Workload};
use common::{Episode, Kernel, Shape, Variant, kernel};
use launch::{Item, Role};

static SUM_KERNEL: Kernel = kernel!("tests/workloads/sum");
static PRODUCT_KERNEL: Kernel = kernel!("tests/workloads/product");

pub static SUM: Variant =
    Variant::new("sum", &SUM_KERNEL, "sum").does(&Sum).block(256, 1).tile(1, 1024);
pub static PRODUCT: Variant =
    Variant::new("product", &PRODUCT_KERNEL, "product").does(&Product).block(16, 16).tile(16, 16);

pub static SUMS: Episode = Episode::new("sum", "Shuffles", &[&SUM]);
pub static PRODUCTS: Episode = Episode::new("product", "A thread for each cell", &[&PRODUCT]);

pub const PEER: &str = "another product";

struct Sum;

impl Workload for Sum {
    fn size_at(&self, side: usize) -> Shape {
        Shape::new(1, side * 64)
    }

    fn arguments(&self, _: &Program, _: Shape) -> Result<Vec<Item>> {
        Ok(vec![Item::buffer(Role::Zeros, 1), Item::Buffer(Role::In, None), Item::COLS])
    }

    fn validate(&self, plan: &Plan, run: &mut Run) -> Result<Option<Mismatch>> {
        let input = small_numbers(0, plan.shape.cells());
        judge(plan, run, &[&input], &[input.iter().sum()])
    }
}

struct Product;

impl Workload for Product {
    fn size_at(&self, side: usize) -> Shape {
        Shape::square(side / 32)
    }

    fn arguments(&self, _: &Program, _: Shape) -> Result<Vec<Item>> {
        let matrices = [Role::Out, Role::In, Role::In].map(|role| Item::Buffer(role, None));
        Ok([&matrices[..], &[Item::ROWS]].concat())
    }

    fn validate(&self, plan: &Plan, run: &mut Run) -> Result<Option<Mismatch>> {
        let n = plan.shape.rows;
        let [a, b] = [0, n * n].map(|start| small_numbers(start, n * n));
        let cell = |index: usize| (0..n).map(|k| a[index / n * n + k] * b[k * n + index % n]).sum();
        judge(plan, run, &[&a, &b], &(0..n * n).map(cell).collect::<Vec<_>>())
    }

    fn work(&self, plan: &Plan) -> Work {
        Work::Operations(2 * (plan.shape.rows as u64).pow(3))
    }

    fn peer(&self) -> Option<&str> {
        Some(PEER)
    }
}

/// Their sums and products are exact in any order.
fn small_numbers(start: usize, count: usize) -> Vec<f32> {
    (start..start + count).map(|index| (Fill::Scrambled.value(index) % 4) as f32).collect()
}

/// Runs a kernel whose first buffer is its output.
fn judge(plan: &Plan, run: &mut Run, inputs: &[&[f32]], right: &[f32]) -> Result<Option<Mismatch>> {
    let bytes = |floats: &[f32]| floats.iter().flat_map(|float| float.to_le_bytes()).collect();
    let mut contents: Vec<Vec<u8>> = vec![plan.buffers[0].blank()];
    contents.extend(inputs.iter().map(|input| bytes(input)));
    run(&mut contents)?;
    Ok(Mismatch::within(0.0, plan, 0, "small", &contents[0], &bytes(right)))
}

//! A launch with its gaps closed, for a matrix of any size that it can take.

use anyhow::{Context, Result};
use launch::{Formula, Item, Launch, Operator, Shape};

use crate::bind::Binder;
use crate::plan::volume;
use crate::{Check, Plan, Program};

const MOST_THREADS: u64 = 1024;
/// A larger tile does not round the matrix up.
const LARGEST_STEP: u64 = 4096;

/// One way to understand a kernel and its file. Its formulas are in `rows` and `cols`.
#[derive(Clone)]
pub(crate) struct Reading {
    pub program: Program,
    pub launch: Launch,
    pub origin: Origin,
    /// The block and the shared bytes, where the file makes them follow the size.
    pub block: Option<[Formula; 3]>,
    pub shared_bytes: Option<Formula>,
    /// The host makes the launch only where none of these is 0.
    pub conditions: Vec<Formula>,
    /// The matrix that the kernel is really given. One that takes only `n` has `[rows, rows]`.
    pub sides: [Formula; 2],
    /// The size to try first.
    pub shape: Shape,
    pub size: Size,
}

/// Who chose the block and the grid.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The options, or the launch line.
    User,
    /// The file's own `<<<...>>>`, on this line.
    File(Option<u32>),
    /// Nobody chose the grid, so it is the default one.
    Default,
}

/// Where the first size comes from, and whether others count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Size {
    /// It is the only one that the launch fits, or the user asked for it.
    Only,
    /// The file has a size of its own. If that is open, the program can be run with another.
    Files { is_open: bool },
    /// Nothing sets it, so any size may be meant.
    Open,
    /// The kernel has one compiled in, and this may be it.
    Guessed,
}

impl Reading {
    pub fn plan(&self, check: &Check, shape: Shape) -> Result<Plan> {
        let number = |formula: &Formula| formula.at(shape).filter(|number| *number >= 0);
        let unknown = || format!("the file's launch has no value at {shape}");
        let mut launch = self.launch.clone();
        if let Some([x, y, z]) = &self.block {
            let side = |it| number(it).and_then(|it| it.try_into().ok()).with_context(unknown);
            launch.block = Some([side(x)?, side(y)?, side(z)?]);
        }
        if let Some(bytes) = &self.shared_bytes {
            launch.shared_bytes = Some(number(bytes).with_context(unknown)? as usize);
        }
        let Check { workload, arrays, budget, .. } = check;
        Binder { workload: *workload, arrays, shape, budget: *budget }
            .plan(&[(&self.program, &launch)])
    }

    pub fn is_vector(&self) -> bool {
        self.sides[0] == Formula::Number(1)
    }

    /// The matrix that the kernel gets when the host is asked for `wanted`.
    pub fn given(&self, wanted: Shape) -> Option<Shape> {
        let side = |axis: usize| self.sides[axis].at(wanted)?.try_into().ok();
        Some(Shape::new(side(0)?, side(1)?))
    }

    /// The same, but only if the host would make the launch and a GPU would take it.
    pub fn accepts(&self, check: &Check, wanted: Shape) -> Option<Shape> {
        let shape = self.given(wanted)?;
        let plan = self.plan(check, shape).ok()?;
        let is_made = self.conditions.iter().all(|it| it.at(shape).is_some_and(|it| it != 0));
        let is_valid = plan.blocks() > 0 && (1..=MOST_THREADS).contains(&volume(plan.block));
        (is_made && is_valid).then_some(shape)
    }

    /// Whether nothing tells the kernel its size, so that it must have one compiled in, or read it
    /// from the grid.
    pub fn takes_no_size(&self) -> bool {
        let follows_the_size = self.launch.grid.is_some() && self.grid_grows();
        self.launch.args.iter().all(|item| item.role().is_some()) && !follows_the_size
    }

    /// Whether some of it is given in plain numbers, which would not follow another size.
    pub fn is_for_one_size(&self) -> bool {
        let is_fixed = |item: &Item| match item.unnamed() {
            Item::Buffer(_, Some(Formula::Number(elements))) => *elements > 1,
            Item::File(_) => true,
            _ => false,
        };
        let is_told = self.launch.args.iter().any(|item| matches!(item, Item::Size(_)));
        !is_told || self.launch.args.iter().any(is_fixed) || !self.is_vector() && !self.grid_grows()
    }

    /// Whether the number of blocks follows the size.
    pub fn grid_grows(&self) -> bool {
        let follows = |sides: &[Formula; 3]| sides.iter().any(|it| !it.sizes().is_empty());
        self.launch.grid.as_ref().is_none_or(follows) || self.block.as_ref().is_some_and(follows)
    }

    /// A side that is a multiple of this is made of whole tiles.
    pub fn step(&self) -> u64 {
        let mut tiles = match &self.launch.grid {
            Some(grid) => grid.iter().flat_map(divisors).collect(),
            None => vec![self.launch.tile().rows, self.launch.tile().cols],
        };
        if tiles.iter().all(|&tile| tile <= 1) {
            // With a block for each row, its threads most often walk along that row.
            tiles.push(self.launch.block()[0].into());
        }
        let common = |step: u64, tile: u64| {
            let mut multiples = (step..=LARGEST_STEP).step_by(step as usize);
            multiples.find(|multiple| multiple.is_multiple_of(tile)).unwrap_or(step)
        };
        tiles.into_iter().fold(1, common)
    }
}

/// The constants by which a formula divides one side: 32 for `(cols + 31) / 32`.
fn divisors(formula: &Formula) -> Vec<u64> {
    let Formula::Binary(operator, sides) = formula else { return Vec::new() };
    let [left, right] = &**sides;
    let divisor = right.evaluate(&|_| None).filter(|_| *operator == Operator::Divide);
    let inner = [left, right].into_iter().flat_map(divisors);
    match divisor.and_then(|divisor| u64::try_from(divisor).ok()) {
        Some(divisor) if left.sizes().len() == 1 => {
            // `cols / 4 / 32` needs multiples of 128.
            vec![inner.max().unwrap_or(1).saturating_mul(divisor)]
        }
        _ => inner.collect(),
    }
}

//! Estimates as a person reads them, and as JSON.

mod brief;
mod comparison;
mod page;

use card::{Card, rounded};
use checker::Plan;
use diagnostic::Listing;
use serde::Serialize;

pub use brief::{AtSize, WithEstimate};
pub use comparison::Comparison;
use launch::Shape;

use crate::{Error, Estimate};

const FORMAT_VERSION: u32 = 1;

/// What `episodes estimate` says of one file.
#[derive(Serialize)]
pub struct Report {
    format_version: u32,
    /// Always true, so that no reader of the JSON takes its time for a measurement.
    estimated: bool,
    #[serde(flatten)]
    last: Estimated,
    /// The launches that run before that one, in their order.
    earlier: Vec<Estimated>,
    total_microseconds: f64,
    #[serde(skip)]
    listing: Listing,
}

/// One launch, with its estimate.
#[derive(Serialize)]
struct Estimated {
    kernel: String,
    #[serde(flatten)]
    shape: Shape,
    grid: [u32; 3],
    block: [u32; 3],
    #[serde(flatten)]
    estimate: Estimate,
    #[serde(skip)]
    arguments: String,
    /// The size of the largest input that it is given.
    #[serde(skip)]
    input_bytes: u64,
}

impl Report {
    /// Estimates each launch of a plan. `listing` is the file that its kernels are in.
    pub fn new(listing: Listing, plan: &Plan, card: &Card) -> Result<Self, Error> {
        let earlier = plan.earlier.iter().map(|plan| Estimated::new(plan, card));
        let (earlier, last) =
            (earlier.collect::<Result<Vec<_>, _>>()?, Estimated::new(plan, card)?);
        let total = earlier.iter().chain([&last]).map(|it| it.estimate.microseconds).sum();
        Ok(Self {
            format_version: FORMAT_VERSION,
            estimated: true,
            last,
            earlier,
            total_microseconds: rounded(total),
            listing,
        })
    }

    fn launches(&self) -> impl Iterator<Item = &Estimated> {
        self.earlier.iter().chain([&self.last])
    }

    /// The launch that takes the longest.
    fn main(&self) -> &Estimated {
        let time = |launch: &Estimated| launch.estimate.microseconds;
        self.earlier.iter().fold(&self.last, |a, b| if time(b) > time(a) { b } else { a })
    }

    fn has_caveats(&self) -> bool {
        self.launches().any(|launch| !launch.estimate.caveats.is_empty())
    }
}

impl Estimated {
    fn new(plan: &Plan, card: &Card) -> Result<Self, Error> {
        let buffers =
            plan.arguments.iter().filter_map(|it| Some(&plan.buffers[it.value.buffer()?]));
        let inputs = buffers.filter(|buffer| buffer.role.is_input());
        Ok(Self {
            kernel: plan.program.name().into(),
            shape: plan.shape,
            grid: plan.grid,
            block: plan.block,
            estimate: crate::of(plan, card)?,
            arguments: plan.describe_arguments(),
            input_bytes: inputs.map(|buffer| buffer.bytes()).max().unwrap_or(0),
        })
    }
}

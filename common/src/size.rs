//! Which matrix sizes can run, and the nearest that can when one cannot.

use anyhow::{Result, bail};
use launch::Launch;
use sysinfo::System;

use crate::record::SIMULATED_SIDE;
use crate::{Device, Shape, Variant};

/// The series' kernels index with `int`.
const INDEX_RANGE: u64 = i32::MAX as u64;
const GRID_ROWS: u64 = 65_535;
/// The largest matrix that the simulator takes.
const SIMULATED_CELLS: u64 = 8192 * 8193;
/// Both matrices, their copies, and who touched each cell.
const SIMULATED_BYTES_PER_CELL: u64 = 36;
/// An input and an output of floats.
const GPU_BYTES_PER_CELL: u64 = 8;
/// Both of those on the host, and what is made of them to judge the output.
const VALIDATED_BYTES_PER_CELL: u64 = 16;

const GPU_SIDE: u64 = 8192;

/// What some kernels ask of a matrix on one device.
pub struct Sizes {
    /// Sides must be equal and a multiple of this; `None` if any shape will do.
    step: Option<u64>,
    most_rows: u64,
    most_cells: u64,
    /// What sets `most_cells`.
    bound: &'static str,
}

impl Sizes {
    /// The sizes at which all these variants run.
    pub fn of<'a>(variants: impl IntoIterator<Item = &'a Variant>, device: Device) -> Result<Self> {
        let mut sizes = Self::on(device)?;
        for variant in variants {
            sizes = sizes.within_grid(&variant.full_launch()?);
            if let Some(step) = variant.step() {
                sizes.step = Some(common_multiple(sizes.step.unwrap_or(1), step));
            }
        }
        Ok(sizes)
    }

    /// Any shape that fits on the device.
    fn on(device: Device) -> Result<Self> {
        let (on_device, host_bytes_per_cell) = match device.gpu() {
            Some(gpu) => {
                let cells = gpu.free_bytes()? as u64 / GPU_BYTES_PER_CELL;
                ((cells, "does not fit in the card's free memory"), VALIDATED_BYTES_PER_CELL)
            }
            None => {
                let limit = (SIMULATED_CELLS, "is beyond the simulator's limit on matrix size");
                (limit, SIMULATED_BYTES_PER_CELL)
            }
        };
        let on_host = free_host_bytes() / host_bytes_per_cell;
        let (most_cells, bound) = on_device
            .min((on_host, "does not fit in this machine's free memory"))
            .min((INDEX_RANGE, "is beyond the kernels' 32-bit index range"));
        Ok(Self { step: None, most_rows: u64::MAX, most_cells, bound })
    }

    fn within_grid(self, launch: &Launch) -> Self {
        if launch.grid.is_some() {
            return self;
        }
        Self { most_rows: self.most_rows.min(launch.tile().rows.saturating_mul(GRID_ROWS)), ..self }
    }

    /// The side to use when none is asked for: smaller than usual if memory is short.
    pub fn default_side(&self, device: Device) -> u64 {
        let usual = if device.gpu().is_some() { GPU_SIDE } else { SIMULATED_SIDE };
        let halves = std::iter::successors(Some(usual), |side| (*side > 1).then_some(side / 2));
        let side = halves.into_iter().find(|side| side * side <= self.most_cells).unwrap_or(1);
        self.nearest(Shape::square(side)).rows
    }

    /// Refuses a shape that cannot run, and names the nearest that can.
    pub fn check(&self, shape: Shape) -> Result<()> {
        let step = self.step.unwrap_or(1);
        let reason = if shape.cells() == 0 {
            "is empty".into()
        } else if shape.cells() > self.most_cells {
            self.bound.into()
        } else if shape.rows > self.most_rows {
            format!("needs more than the {GRID_ROWS} rows of blocks that a grid can have")
        } else if self.step.is_some() && shape.rows != shape.cols {
            "is not square, which only ragged kernels allow".into()
        } else if !shape.rows.is_multiple_of(step) {
            format!("is not a multiple of the tile, {step}")
        } else {
            return Ok(());
        };
        if self.most_cells < step * step {
            bail!(
                "not even one tile fits in the free memory; close other programs, \
                 or use another device"
            );
        }
        bail!(
            "a matrix of {shape} {reason}; the nearest size that works is --size {}",
            self.nearest(shape).as_option()
        )
    }

    /// The shape itself, or else the next square of whole tiles. It refuses one that cannot run.
    pub(crate) fn round_up(&self, shape: Shape) -> Result<Shape> {
        let up = |side: u64| side.next_multiple_of(self.step.unwrap_or(1));
        let shape = Shape::new(up(shape.rows), up(shape.cols));
        self.check(shape).map(|()| shape)
    }

    fn nearest(&self, shape: Shape) -> Shape {
        let largest_side = self.most_cells.isqrt().min(self.most_rows);
        if self.step.is_some() || shape.rows == shape.cols {
            let (step, side) = (self.step.unwrap_or(1), shape.cells().isqrt().min(largest_side));
            return Shape::square(
                ((side + step / 2) / step).min(largest_side / step).max(1) * step,
            );
        }
        // Keep the short side if possible, and shorten the long one.
        let fit = |side: u64, most: u64| side.min(most).max(1);
        if shape.rows < shape.cols {
            let rows = fit(shape.rows, largest_side);
            Shape::new(rows, fit(shape.cols, self.most_cells / rows))
        } else {
            let cols = fit(shape.cols, largest_side);
            Shape::new(fit(shape.rows, self.most_rows.min(self.most_cells / cols)), cols)
        }
    }
}

/// Refuses a matrix that is too large for the simulator, or for the grid of this launch.
pub fn ensure_it_can_be_simulated(launch: &Launch, shape: Shape) -> Result<()> {
    Sizes::on(Device::Simulator)?.within_grid(launch).check(shape)
}

pub(crate) fn common_multiple(a: u64, b: u64) -> u64 {
    (1..=b).map(|times| times * a).find(|multiple| multiple.is_multiple_of(b)).unwrap_or(a)
}

fn free_host_bytes() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    let in_container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    match system.available_memory().min(in_container) {
        // The system would not say.
        0 => u64::MAX,
        bytes => bytes,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn sizes(step: Option<u64>, most_cells: u64) -> Sizes {
        Sizes { step, most_rows: 8 * GRID_ROWS, most_cells, bound: "is too large" }
    }

    #[test]
    fn refusals_name_the_cause_and_the_nearest_size() {
        let refusal =
            |side| sizes(Some(32), INDEX_RANGE).check(Shape::square(side)).unwrap_err().to_string();
        assert!(refusal(0).ends_with("is empty; the nearest size that works is --size 32"));
        assert!(refusal(1000).ends_with("tile, 32; the nearest size that works is --size 992"));
        assert!(refusal(1020).ends_with("--size 1024"));
        assert!(
            refusal(u64::MAX)
                .ends_with("is too large; the nearest size that works is --size 46336")
        );
    }

    #[test]
    fn the_default_shrinks_to_fit() {
        assert_eq!(sizes(Some(64), INDEX_RANGE).default_side(Device::Simulator), 1024);
        assert_eq!(sizes(Some(64), 300_000).default_side(Device::Simulator), 512);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_suggested_size_always_works(
            rows: u64,
            cols: u64,
            shifts in (0..64, 0..64),
            step in prop::option::of(1..100u64),
            most in 10_000..INDEX_RANGE,
        ) {
            let asked = Shape::new(rows >> shifts.0, cols >> shifts.1);
            let sizes = sizes(step, most);
            prop_assert!(sizes.check(sizes.nearest(asked)).is_ok());
        }
    }
}

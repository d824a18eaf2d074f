//! Takes each measure of a sound launch.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use checker::Plan;
use checker::validate::Operation;
use estimate::{Card, Estimate};
use launch::Role;
use simulator::cost::{BANKS, SECTOR_BYTES, WORD_BYTES};
use simulator::{Access, Outcome, Site, Space};

use super::{Quantity, blocks};

const WAVEFRONT_BYTES: u64 = BANKS as u64 * WORD_BYTES;
const LANES: f64 = 32.0;
/// What the buffers of an estimate may take of the grader's memory.
const MOST_ESTIMATED_BYTES: usize = 200 << 20;

/// A sound launch.
pub(super) struct Run<'a> {
    plan: &'a Plan,
    outcome: &'a Outcome,
    /// The same launch at the size for which its speed is estimated.
    large: &'a dyn Fn() -> Result<Plan>,
    input_bytes: u64,
    output_bytes: u64,
    /// These take a run of their own, so they are kept.
    through_shared: OnceCell<f64>,
    parallel_blocks: OnceCell<f64>,
}

impl<'a> Run<'a> {
    /// `is_moved` says that the output is the input in another order, less any padding.
    pub fn new(
        plan: &'a Plan,
        outcome: &'a Outcome,
        large: &'a dyn Fn() -> Result<Plan>,
        is_moved: bool,
    ) -> Self {
        let bytes = |are_inputs: bool| {
            let wanted = buffers(plan).filter(|(role, _)| (*role == Role::In) == are_inputs);
            wanted.map(|(_, bytes)| bytes as u64).sum()
        };
        let (input_bytes, output_bytes) = (bytes(!is_moved), bytes(false));
        let (through_shared, parallel_blocks) = Default::default();
        Self { plan, outcome, large, input_bytes, output_bytes, through_shared, parallel_blocks }
    }

    pub(super) fn measure(&self, measure: Quantity) -> Result<f64> {
        let Self { plan, outcome, .. } = *self;
        let load_sectors = self.traffic(Space::Global, Access::Read);
        let store_sectors = self.traffic(Space::Global, Access::Write);
        let volume = |sides: [u32; 3]| sides.map(f64::from).iter().product::<f64>();
        Ok(match measure {
            Quantity::LoadSectors => load_sectors,
            Quantity::StoreSectors => store_sectors,
            Quantity::BetterSideSectors => load_sectors.min(store_sectors),
            Quantity::LoadWidth => self.narrowest(Access::Read),
            Quantity::StoreWidth => self.narrowest(Access::Write),
            Quantity::RegisterLoads => {
                blocks::loaded_into_registers(plan) as f64 / self.input_bytes.max(1) as f64
            }
            Quantity::ThroughShared if self.shared_bytes() == 0 => 0.0,
            Quantity::ThroughShared => {
                *self.through_shared.get_or_init(|| blocks::through_shared(plan))
            }
            Quantity::Wavefronts => (self.traffic(Space::Shared, Access::Read))
                .max(self.traffic(Space::Shared, Access::Write)),
            Quantity::SharedBytes => self.shared_bytes() as f64,
            Quantity::StaticSharedBytes => plan.program.kernel().static_shared_bytes() as f64,
            Quantity::SharedBytesPerThread => self.shared_bytes() as f64 / volume(plan.block),
            Quantity::UnusedShared => self.unused_shared(),
            Quantity::LocalBytes => plan.program.kernel().local_bytes() as f64,
            Quantity::Barriers => outcome.barriers as f64 / volume(plan.grid),
            Quantity::BlocksAlongOutput => self.blocks_along_output(),
            Quantity::ParallelBlocks => {
                *self.parallel_blocks.get_or_init(|| blocks::sharing_the_work(plan))
            }
            Quantity::ActiveLanes => {
                let activity = outcome.activity;
                activity.thread_instructions as f64 / LANES / activity.warp_instructions as f64
            }
            Quantity::GlobalAtomics => {
                let atomics = outcome.sites_of(Space::Global, Access::Atomic);
                let requests: u64 = atomics.map(|site| site.requests).sum();
                requests as f64 * LANES / plan.shape.cells() as f64
            }
            Quantity::Occupancy => estimate(plan)?.occupancy.percent / 100.0,
            Quantity::EstimatedSpeed => estimate(&(self.large)()?)?.percent_of_ceiling / 100.0,
        })
    }

    /// An atomic both loads and stores, so it is no way round a limit on either.
    fn sites(&self, space: Space, access: Access) -> impl Iterator<Item = &Site> {
        self.outcome.sites_of(space, access).chain(self.outcome.sites_of(space, Access::Atomic))
    }

    /// A total of sectors or wavefronts, over what the data fills.
    fn traffic(&self, space: Space, access: Access) -> f64 {
        let needed = match (space, access) {
            (Space::Shared, _) => self.input_bytes.div_ceil(WAVEFRONT_BYTES),
            (_, Access::Read) => self.input_bytes.div_ceil(SECTOR_BYTES),
            _ => self.output_bytes.div_ceil(SECTOR_BYTES),
        };
        let total: u64 = self.sites(space, access).map(|site| site.cost.actual).sum();
        total as f64 / needed.max(1) as f64
    }

    fn narrowest(&self, access: Access) -> f64 {
        self.sites(Space::Global, access).map(|site| site.worst.bytes()).min().unwrap_or(0) as f64
    }

    fn shared_bytes(&self) -> usize {
        self.plan.program.kernel().static_shared_bytes() + self.plan.shared_bytes
    }

    fn unused_shared(&self) -> f64 {
        let footprints = self.outcome.footprints.iter();
        let written = footprints.map(|footprint| footprint.shared_bytes).max().unwrap_or(0);
        self.shared_bytes().saturating_sub(written) as f64 / self.shared_bytes().max(1) as f64
    }

    fn blocks_along_output(&self) -> f64 {
        let Plan { launch, shape, grid, .. } = self.plan;
        let operation = if launch.copy { Operation::Copy } else { Operation::Transpose };
        let output_rows = operation.result(*shape).rows as u64 * u64::from(grid[2]);
        let row_bytes = (self.output_bytes / output_rows).max(1) as i64;
        let rows: Vec<_> = (self.outcome.footprints.iter())
            .filter_map(|footprint| Some(footprint.lowest_store.as_ref()?.offset / row_bytes))
            .collect();
        let follows = rows.windows(2).filter(|pair| pair[0] == pair[1]).count();
        let returns = rows.len() - BTreeSet::from_iter(&rows).len();
        follows as f64 / returns.max(1) as f64
    }
}

fn estimate(plan: &Plan) -> Result<Estimate> {
    ensure!(
        buffers(plan).map(|(_, bytes)| bytes).sum::<usize>() <= MOST_ESTIMATED_BYTES,
        "the buffers at {} are too large for an estimate; the rubric needs a smaller `estimate_at`",
        plan.shape
    );
    common::estimate::of(plan, Card::h100())
}

/// The role and the bytes of each buffer.
pub(super) fn buffers(plan: &Plan) -> impl Iterator<Item = (Role, usize)> {
    plan.buffers.iter().map(|buffer| (buffer.role, buffer.bytes()))
}

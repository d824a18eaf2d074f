//! Takes each measure that the simulator's counts give.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use card::Card;
use checker::validate::Operation;
use checker::{Buffer, Checked, Plan, Workload};
use simulator::cost::{BANKS, SECTOR_BYTES, WORD_BYTES};
use simulator::{Access, Outcome, Site, Space};

use super::{Quantity, blocks};

const WAVEFRONT_BYTES: u64 = BANKS as u64 * WORD_BYTES;
const LANES: f64 = 32.0;

/// The launches of a sound kernel at one size.
pub(super) struct Run<'a>(Vec<Launched<'a>>);

struct Launched<'a> {
    plan: &'a Plan,
    outcome: &'a Outcome,
    operation: Operation,
    input_bytes: u64,
    output_bytes: u64,
    /// These take a run of their own, so they are kept.
    through_shared: OnceCell<f64>,
    parallel_blocks: OnceCell<f64>,
}

impl<'a> Run<'a> {
    /// `is_moved` says that the output is the input in another order, less any padding.
    pub fn new(checked: &'a Checked, workload: &dyn Workload, is_moved: bool) -> Self {
        let data = checked.plan().map(data_of).unwrap_or_default();
        let bytes = |are_inputs: bool| {
            let wanted = data.iter().filter(|buffer| buffer.role.is_input() == are_inputs);
            wanted.map(|buffer| buffer.bytes()).sum()
        };
        let launched = checked.launches().map(|(plan, outcome)| Launched {
            plan,
            outcome,
            operation: workload.moves().unwrap_or(Operation::Transpose),
            input_bytes: bytes(!is_moved),
            output_bytes: bytes(false),
            through_shared: OnceCell::new(),
            parallel_blocks: OnceCell::new(),
        });
        Self(launched.collect())
    }

    pub fn measure(&self, measure: Quantity) -> Result<f64> {
        let values = self.0.iter().map(|it| it.measure(measure)).collect::<Result<Vec<_>>>()?;
        let join = measure.over_launches().unwrap_or(f64::max);
        values.into_iter().reduce(join).context("the kernel did not run")
    }
}

impl Launched<'_> {
    fn measure(&self, measure: Quantity) -> Result<f64> {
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
            Quantity::LongestWarp => blocks::longest_warp(plan) as f64,
            Quantity::Occupancy => estimate::of(plan, Card::h100())?.occupancy.percent / 100.0,
            Quantity::EstimatedSpeed | Quantity::Time => bail!("a time is no count"),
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
        let Plan { shape, grid, .. } = self.plan;
        let output_rows = self.operation.result(*shape).rows * u64::from(grid[2]);
        let row_bytes = (self.output_bytes / output_rows).max(1) as i64;
        let rows: Vec<_> = (self.outcome.footprints.iter())
            .filter_map(|footprint| Some(footprint.lowest_store.as_ref()?.offset / row_bytes))
            .collect();
        let follows = rows.windows(2).filter(|pair| pair[0] == pair[1]).count();
        let returns = rows.len() - BTreeSet::from_iter(&rows).len();
        follows as f64 / returns.max(1) as f64
    }
}

/// The inputs and outputs of a plan and its earlier launches: no scratch, and no constant array.
pub(super) fn data_of(plan: &Plan) -> Vec<&Buffer> {
    let arguments = plan.earlier.iter().chain([plan]).flat_map(|launch| &launch.arguments);
    let passed: BTreeSet<_> = arguments.filter_map(|argument| argument.value.buffer()).collect();
    passed.into_iter().map(|it| &plan.buffers[it]).filter(|it| it.role.is_judged()).collect()
}

//! One block: its state, its start and end, and one step of one of its warps.

use std::collections::BTreeMap;
use std::mem::Discriminant;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Step;
use super::coverage::Coverage;
use super::mbarrier::Mbarriers;
use super::named_barrier::NamedBarrier;
use super::pattern::Pattern;
use super::quick_load::PutOffReads;
use super::record::{Record, ThreadAt};
use super::timeout::CycleDetector;
use super::transfer::Transfer;
use super::turns::{State, Waits};
use super::undefined::{Origin, Undefined};
use super::warp::{Path, Warp};
use super::warpgroup::{RegisterPool, Warpgroup};
use crate::cost::Request;
use crate::history::Reached;
use crate::lanes::{Mask, WARP, first, lanes_where};
use crate::memory::{Global, Overlay};
use crate::order::Choices;
use crate::program::{Op, Operand, Program, Source};
use crate::progress::Monitor;
use crate::race::{Clock, Timeline, Watched};
use crate::{Access, Footprint, Launch, Problem, Space, Use, limits};

/// The state of a block. One CPU thread reuses it for block after block.
pub(super) struct Block<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch,
    pub monitor: Option<&'a Monitor<'a>>,
    pub index: u32,
    pub warps: Vec<Warp>,
    pub shared: Watched,
    pub overlay: Overlay,
    pub clock: Clock,
    pub mbarriers: Mbarriers,
    pub named_barriers: BTreeMap<u64, NamedBarrier>,
    pub record: Record,
    /// While a block is traced, the requests of the instruction that is running.
    pub requests: Option<Vec<(Space, Request)>>,
    /// While its history is kept, the bytes that that instruction reaches.
    pub reached: Option<Vec<Reached>>,
    /// For each instruction, the pattern of its latest request.
    pub patterns: Vec<Option<Box<Pattern>>>,
    pub put_off: PutOffReads,
    /// For each barrier, the code that can follow it.
    pub after_barrier: FxHashMap<usize, FxHashSet<usize>>,
    /// Faults already met, so that a repeat costs no formatting.
    pub reported: FxHashSet<(usize, Option<usize>, Discriminant<Problem>)>,
    /// The same for the pairs of instructions that wrote one value to one place.
    pub same_values: FxHashSet<[usize; 2]>,
    /// The latest branch back to the top of a loop.
    pub latest_loop: ThreadAt,
    /// How many stores have changed a value.
    pub memory_changes: u64,
    pub waits: Waits,
    pub choices: Choices,
    /// Whether the order ends the warp's turn after this instruction.
    pub is_interrupted: bool,
    /// Where the undefined values that were stored in shared memory came from, by granule.
    pub shared_origins: FxHashMap<usize, Origin>,
    /// The `cp.async` instructions whose copies were in flight across a barrier.
    pub waited_late: FxHashSet<usize>,
    pub cycles: CycleDetector,
    pub warpgroups: [Warpgroup; 8],
    pub register_pool: RegisterPool,
}

impl<'a> Block<'a> {
    pub fn new(program: &'a Program, launch: &'a Launch, monitor: Option<&'a Monitor<'a>>) -> Self {
        let warps = (0..launch.threads().div_ceil(WARP)).map(|index| Warp::new(index, launch));
        Self {
            program,
            launch,
            monitor,
            index: 0,
            warps: warps.collect(),
            shared: Watched::new(program.granule(Space::Shared)),
            overlay: Overlay::new(program.granule(Space::Global), launch.scramble),
            clock: Clock::new(program.synchronization),
            mbarriers: Mbarriers::default(),
            named_barriers: BTreeMap::new(),
            record: Record::default(),
            requests: None,
            reached: None,
            patterns: program.code.iter().map(|_| None).collect(),
            put_off: PutOffReads::default(),
            after_barrier: FxHashMap::default(),
            reported: FxHashSet::default(),
            same_values: FxHashSet::default(),
            latest_loop: (0, 0),
            memory_changes: 0,
            waits: Waits::default(),
            choices: Choices::default(),
            is_interrupted: false,
            shared_origins: FxHashMap::default(),
            waited_late: FxHashSet::default(),
            cycles: CycleDetector::default(),
            warpgroups: Default::default(),
            register_pool: RegisterPool::default(),
        }
    }

    /// Runs a block that sees nothing of the others, and lists what it did to global memory.
    pub fn run_alone(&mut self, index: u32, global: &Global) -> Record {
        let record = self.run_with(index, global, |block, path| block.step(path, global));
        Record { padding: self.overlay.stored_holes(), accesses: self.overlay.drain(), ..record }
    }

    /// Runs the block with `step` in place of [`Self::step`], so that a caller can watch.
    pub fn run_with(
        &mut self,
        index: u32,
        global: &Global,
        mut step: impl FnMut(&mut Self, &mut Path) -> Step,
    ) -> Record {
        self.clock.timeline = Timeline::default();
        self.start(index);
        let halted = loop {
            match self.run_round(&mut step) {
                Ok(State::Running | State::Waiting) => {}
                Ok(State::Stuck) => {
                    let has_others = self.launch.blocks() > 1;
                    self.report_endless_wait(has_others.then_some(Problem::WaitsForLaterBlock));
                    break true;
                }
                end => break end.is_err(),
            }
        };
        self.finish(halted, global)
    }

    pub fn start(&mut self, index: u32) {
        let order = self.launch.order.filter(|_| self.program.threads_communicate);
        self.choices = Choices::new(order.unwrap_or_default(), index.into());
        self.record =
            Record { block: index, coverage: Coverage::new(self.program), ..Record::default() };
        (self.waits, self.is_interrupted, self.shared_origins, self.waited_late) =
            Default::default();
        let shared_bytes = self.program.shared[0].offset + self.launch.shared_bytes;
        (self.index, self.latest_loop, self.cycles) = (index, (0, 0), CycleDetector::default());
        (self.mbarriers, self.named_barriers, self.warpgroups, self.register_pool) =
            Default::default();
        self.clock.start_block(index);
        self.shared.reset(shared_bytes, self.launch.junk);
        self.put_off.forget();
        self.reported.clear();
        self.same_values.clear();
        for (index, warp) in self.warps.iter_mut().enumerate() {
            warp.start(index, self.program, self.launch.junk);
        }
        self.record.steps = self.steps_to_start(shared_bytes);
    }

    /// Clearing a block's memory takes time too, so that a huge grid of idle blocks ends.
    fn steps_to_start(&self, shared_bytes: usize) -> u64 {
        const STEPS_OF_A_WARP: usize = 8;
        const REGISTERS_IN_A_STEP: usize = 32;
        const LOCAL_BYTES_IN_A_STEP: usize = 8;
        const GRANULES_IN_A_STEP: usize = 16;
        let kernel = &self.program.functions[0];
        let for_registers = kernel.registers / REGISTERS_IN_A_STEP;
        let for_locals = kernel.frame_bytes / LOCAL_BYTES_IN_A_STEP;
        let for_shared = shared_bytes / self.shared.granule() / GRANULES_IN_A_STEP;
        (for_shared + self.warps.len() * (STEPS_OF_A_WARP + for_registers + for_locals)) as u64
    }

    pub fn finish(&mut self, halted: bool, global: &Global) -> Record {
        self.record.halted = halted;
        self.record.footprint = self.leaves_footprint().then(|| self.footprint(global));
        self.record.activity.threads = self.launch.threads() as u64;
        self.record.activity.working_threads =
            self.warps.iter().map(|warp| u64::from(warp.working.count_ones())).sum();
        if let Some(monitor) = self.monitor {
            monitor.finish_block(self.unreported_steps());
        }
        std::mem::take(&mut self.record)
    }

    pub fn leaves_footprint(&self) -> bool {
        (self.index as usize) < limits::FOOTPRINTS
    }

    fn footprint(&self, global: &Global) -> Footprint {
        let mut shared_bytes = 0;
        self.shared.for_each_access(|_, stamp| {
            if stamp.kind().access() != Access::Read {
                shared_bytes += self.shared.granule();
            }
        });
        Footprint {
            lowest_store: self.record.lowest_store.map(|at| global.place(at)),
            shared_bytes,
        }
    }

    /// Runs one instruction. Lanes that end, wait or go another way are taken out of `path`.
    #[inline(always)]
    pub fn step(&mut self, path: &mut Path, global: &Global) -> Step {
        step_with_vectors(self, path, global)
    }

    /// Nearly every instruction is one of the few that this does itself.
    #[inline(always)]
    fn step_quickly(&mut self, path: &mut Path, global: &Global) -> Step {
        let pc = path.frame.pc;
        let instruction = &self.program.code[pc];
        self.record.activity.warp_instructions += 1;
        self.record.activity.thread_instructions += u64::from(path.lanes.count_ones());
        let lanes = match &instruction.guard {
            Some(guard) => self.lanes_passing(guard, path, global),
            None => path.lanes,
        };
        if lanes != 0 {
            self.record.coverage.note(pc);
            if self.program.has_async_products {
                self.check_claims(path);
            }
        }
        let done = match &instruction.op {
            Op::Branch(target) => {
                self.branch(path, lanes, *target);
                return Ok(());
            }
            _ if lanes == 0 => Some(()),
            Op::Compute { operation, from, to } => {
                self.compute_quickly(operation, from, to, path, lanes)
            }
            Op::Load { at, ty, to } => {
                self.load_quickly(Transfer::new(at, Access::Read, path, lanes, global), *ty, to)
            }
            _ => None,
        };
        if done.is_none() {
            self.run_op(&instruction.op, path, lanes, global)?;
        }
        path.frame.pc += 1;
        Ok(())
    }

    #[inline(never)]
    fn run_op(&mut self, op: &Op, path: &mut Path, lanes: Mask, global: &Global) -> Step {
        let pc = path.frame.pc;
        let transfer = |at, access| Transfer::new(at, access, path, lanes, global);
        match op {
            Op::Nothing | Op::Branch(_) => {}
            Op::Compute { operation, from, to } => self.compute(operation, from, to, path, lanes),
            Op::Load { at, ty, to } => self.load(transfer(at, Access::Read), *ty, to),
            Op::Store { at, from } => self.store(transfer(at, Access::Write), from),
            Op::Atomic(atomic) => self.atomic(transfer(&atomic.at, Access::Atomic), atomic),
            Op::Fence(fence) => {
                self.record.steps += 8 * u64::from(lanes.count_ones());
                self.clock.fence(path.warp, lanes, *fence);
            }
            Op::AsyncCopy(copy) => self.start_copy(copy, path, lanes, global)?,
            Op::BulkCopy(copy) => self.start_bulk_copy(copy, path, lanes, global)?,
            Op::CommitCopies(queue) => self.warps[path.warp].queue(*queue).commit_group(lanes),
            Op::WaitForCopies(wait) => self.wait_for_copies(wait, path, lanes),
            Op::Mbarrier(op) => self.mbarrier(op, transfer(&op.at, Access::Atomic))?,
            Op::ProxyFence => {
                self.record.steps += u64::from(lanes.count_ones());
                self.clock.proxy_fence(path.warp, lanes);
            }
            Op::Matrix(op) => self.matrix(op, path, lanes, global)?,
            Op::Warpgroup(op) => self.arrive_in_warpgroup(op, path, lanes, global)?,
            Op::SetRegisters(count) => self.set_registers(*count, path, lanes)?,
            Op::ActiveMask(to) => {
                self.assign(*to, path, lanes, &[lanes.into(); WARP], &Undefined::NONE)
            }
            Op::Switch { index, targets } => self.switch(index, targets, path, lanes, global)?,
            Op::Call { callee, results, arguments } => {
                self.call(callee, results, arguments, path, lanes, global)?
            }
            Op::Return if !path.callers.is_empty() => self.return_to_caller(path.split(lanes, pc)),
            Op::Return | Op::Exit => {
                self.warps[path.warp].exit(lanes, pc);
                path.lanes &= !lanes;
            }
            Op::Barrier(_) => self.warps[path.warp].at_barrier.push(path.split(lanes, pc)),
            Op::PartialBarrier(barrier) => self.arrive_at_named(barrier, path, lanes, global)?,
            Op::Collective(collective) => self.arrive(collective, path, lanes, global)?,
            Op::Trap => {
                return self.halt(Problem::Trap("the kernel ran `trap`".into()), path, lanes);
            }
            Op::Unsupported(text) => {
                return self.halt(Problem::Unsupported(text.clone()), path, lanes);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn lanes_passing(&mut self, predicate: &Source, path: &Path, global: &Global) -> Mask {
        if let Operand::Register(register) = predicate.operand
            && let Some(values) = self.warps[path.warp]
                .registers
                .get(path.frame.first_register + register, path.lanes)
        {
            let set = lanes_where(|lane| values[lane] & 1 == 1);
            return path.lanes & if predicate.negated { !set } else { set };
        }
        let values = self.defined(predicate, Use::Condition, path, path.lanes, global).0;
        path.lanes & lanes_where(|lane| values[lane] != 0)
    }

    fn branch(&mut self, path: &mut Path, lanes: Mask, target: usize) {
        let (pc, leads_to_barrier) = (path.frame.pc, &self.program.leads_to_barrier);
        if leads_to_barrier[pc] {
            for (side, next) in [(lanes, target), (path.lanes & !lanes, pc + 1)] {
                if !leads_to_barrier[next] {
                    self.warps[path.warp].turn_away(side, pc);
                }
            }
        }
        if lanes == 0 {
            return path.frame.pc += 1;
        }
        if self.program.rank[target] <= self.program.rank[pc] {
            self.latest_loop = path.at(first(lanes));
        }
        if lanes == path.lanes {
            path.frame.pc = target;
        } else {
            self.warps[path.warp].ready.push(path.split(lanes, target));
            path.frame.pc += 1;
        }
    }

    fn switch(
        &mut self,
        index: &Source,
        targets: &[usize],
        path: &mut Path,
        mut lanes: Mask,
        global: &Global,
    ) -> Step {
        let indices = self.defined(index, Use::Condition, path, lanes, global).0;
        while lanes != 0 {
            let index = indices[first(lanes)];
            let Some(&target) = targets.get(index as usize) else {
                let message = format!("a jump table has no case {index}");
                return self.halt(Problem::Trap(message), path, lanes);
            };
            let together = lanes & lanes_where(|lane| indices[lane] == index);
            self.warps[path.warp].ready.push(path.split(together, target));
            lanes &= !together;
        }
        Ok(())
    }
}

/// This is compiled twice. Most processors run the copy that may use their wide vectors.
#[multiversion::multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
fn step_with_vectors(block: &mut Block, path: &mut Path, global: &Global) -> Step {
    block.step_quickly(path, global)
}

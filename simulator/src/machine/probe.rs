//! Runs blocks of a build with no optimiser, each alone, for [`Unoptimised`](crate::Unoptimised).

use std::hash::{DefaultHasher, Hash, Hasher};

use super::block::Block;
use super::grid::run_once;
use super::warp::Path;
use crate::erased::Sketch;
use crate::lanes::{WARP, lanes_where, members};
use crate::memory::{Global, address};
use crate::program::{Op, Program};
use crate::progress::Monitor;
use crate::{Fault, Launch, Memory, Space};

/// Each method gives `None` if the block does not come to its end.
pub(crate) struct Prober<'a> {
    block: Block<'a>,
    global: Global<'a>,
}

/// What a whole block has shown.
pub(crate) struct Seen {
    pub faults: Vec<Fault>,
    /// Whether one of the suspects took or gave a value that nothing has set.
    pub has_unset_values: bool,
}

impl<'a> Prober<'a> {
    pub fn new(
        program: &'a Program,
        launch: &'a Launch,
        memory: &'a Memory,
        monitor: &'a Monitor,
    ) -> Self {
        let mut global = Global::new(&program.variables, &launch.arguments, memory);
        // A store to an input that is not watched would end the block.
        global.watches_everything = true;
        Self { block: Block::new(program, launch, Some(monitor)), global }
    }

    /// A hash of the block's shape, and of what each warp finds at each of the sketch's deciders.
    pub fn decisions(&mut self, index: u32, sketch: &Sketch) -> Option<u64> {
        let Self { block, global } = self;
        let mut hash = DefaultHasher::new();
        (block.launch.block, block.launch.shared_bytes).hash(&mut hash);
        if sketch.deciders.is_empty() {
            return Some(hash.finish());
        }
        let record = block.run_with(index, global, |block, path| {
            let pc = path.frame.pc;
            if sketch.next[pc] != pc {
                path.frame.pc = sketch.next[pc];
                return Ok(());
            }
            for register in sketch.deciders.get(&pc).into_iter().flatten() {
                let (registers, mut values) = (&block.warps[path.warp].registers, [0; WARP]);
                registers.read(path.frame.first_register + register, path.lanes, &mut values);
                // A function may be given a local array at one time, and global memory at another.
                let is_global = |value| match &block.program.code[pc].op {
                    Op::Load { at, .. } | Op::Store { at, .. }
                        if at.base.register() == Some(*register) =>
                    {
                        address::resolve(at.space, value).0 == Space::Global
                    }
                    _ => false,
                };
                let ignored = !path.lanes | lanes_where(|lane| is_global(values[lane]));
                members(ignored).for_each(|lane| values[lane] = 0);
                (path.warp, pc, path.lanes, values).hash(&mut hash);
            }
            block.step(path, global)
        });
        block.overlay.drain();
        (!record.halted).then(|| hash.finish())
    }

    pub fn whole(&mut self, index: u32, is_suspect: &[bool]) -> Option<Seen> {
        let Self { block, global } = self;
        let mut has_unset_values = false;
        let record = block.run_with(index, global, |block, path| {
            let (frame, lanes) = (path.frame, path.lanes);
            if has_unset_values || !is_suspect[frame.pc] {
                return block.step(path, global);
            }
            let is_unset = |block: &Block, path: &Path, register| {
                block.warps[path.warp]
                    .registers
                    .get(frame.first_register + register, lanes)
                    .is_none()
            };
            let instruction = &block.program.code[frame.pc];
            has_unset_values |= instruction.inputs().any(|it| is_unset(block, path, it));
            block.step(path, global)?;
            has_unset_values |=
                instruction.op.outputs().iter().any(|&it| is_unset(block, path, it));
            Ok(())
        });
        block.overlay.drain();
        (!record.halted).then_some(Seen { faults: record.faults, has_unset_values })
    }
}

/// Runs a launch in one order, and leaves memory as it was.
pub(crate) fn faults_of(
    program: &Program,
    launch: &Launch,
    memory: &Memory,
    monitor: &Monitor,
) -> Vec<Fault> {
    let mut global = Global::new(&program.variables, &launch.arguments, memory);
    run_once(program, launch, &mut global, Some(monitor)).outcome.faults
}

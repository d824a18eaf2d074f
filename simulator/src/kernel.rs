//! One kernel, decoded and ready to run.

use std::ops::ControlFlow;

use crate::error::Result;
use crate::program::{Op, Operand, Program, Special};
use crate::progress::Monitor;
use crate::{Launch, Location, Memory, Outcome, Progress, machine};

/// One kernel and the functions it calls, ready to run any number of times.
pub struct Kernel(pub(crate) Program);

impl Kernel {
    /// The size of each parameter.
    pub fn parameter_bytes(&self) -> &[usize] {
        &self.0.parameter_bytes
    }

    /// Where each parameter starts, if all are packed into one buffer with their alignment.
    pub fn parameter_offsets(&self) -> &[usize] {
        &self.0.parameter_offsets
    }

    /// The most threads in a block that its `__launch_bounds__` allow, if it has any.
    pub fn max_threads(&self) -> Option<u64> {
        self.0.max_threads
    }

    /// The only block that it may be launched with, if it names one.
    pub fn required_block(&self) -> Option<[u32; 3]> {
        self.0.required_block
    }

    /// Whether it has what reaches a host that is running: an access or a fence of system scope,
    /// or a `volatile` access that may be to global memory.
    pub fn may_talk_to_host(&self) -> bool {
        let mut opcodes = self.0.code.iter().map(|instruction| &instruction.opcode);
        self.0.uses_system_scope()
            || opcodes.any(|it| it.contains(".volatile") && !it.contains(".shared"))
    }

    /// Whether it has an atomic or a `volatile` access to global memory that can wait for another.
    pub fn may_wait_for_others(&self) -> bool {
        self.0.blocks_communicate
    }

    /// Whether it reads this part of its place in the launch: `tid.x`, `ntid.y`, `ctaid.z` or
    /// `nctaid.x`, say.
    pub fn reads(&self, name: &str) -> bool {
        let mut sources = self.0.code.iter().flat_map(|instruction| instruction.op.sources());
        sources.any(|source| {
            let (register, axis) = match source.operand {
                Operand::Special(Special::Thread(axis)) => ("tid", axis),
                Operand::Special(Special::BlockSize(axis)) => ("ntid", axis),
                Operand::Special(Special::Block(axis)) => ("ctaid", axis),
                Operand::Special(Special::GridSize(axis)) => ("nctaid", axis),
                _ => return false,
            };
            name.split_once('.') == Some((register, ["x", "y", "z"][axis]))
        })
    }

    /// The file that it was written in, which [`Location::source_line`](crate::Location) refers to.
    pub fn source_file(&self) -> Option<&str> {
        self.0.source_file.as_deref()
    }

    /// The bytes of `__shared__` arrays whose size is fixed.
    pub fn static_shared_bytes(&self) -> usize {
        self.0.static_shared_bytes
    }

    /// Whether it has an `extern __shared__` array, which the launch must give a size.
    pub fn uses_dynamic_shared(&self) -> bool {
        self.0.uses_dynamic_shared
    }

    /// The bytes that the kernel and its functions keep in local memory instead of registers.
    pub fn local_bytes(&self) -> usize {
        self.0.local_bytes
    }

    /// The instructions that the simulator has no model of. Each is a fault only if it runs.
    pub fn unsupported(&self) -> Vec<(Location, &str)> {
        let described = self.0.code.iter().filter_map(|instruction| match &instruction.op {
            Op::Unsupported(text) => Some((instruction.location, text.as_str())),
            _ => None,
        });
        described.collect()
    }

    /// Runs the kernel over `memory`. `__device__` variables start afresh on each run, unless the
    /// module was [loaded](crate::Module::load).
    ///
    /// If threads communicate and the launch names no [`Order`](crate::Order), several are tried.
    /// `memory` is left as the first one leaves it.
    pub fn run(&self, launch: &Launch, memory: &mut Memory) -> Result<Outcome> {
        launch.check(&self.0)?;
        Ok(machine::run(&self.0, launch, memory, None))
    }

    /// Runs the kernel, and calls `listener` every few milliseconds from any of the workers.
    /// If it answers `Break`, the launch ends with a timeout.
    pub fn run_with_progress(
        &self,
        launch: &Launch,
        memory: &mut Memory,
        listener: &(dyn Fn(Progress) -> ControlFlow<()> + Sync),
    ) -> Result<Outcome> {
        launch.check(&self.0)?;
        Ok(machine::run(
            &self.0,
            launch,
            memory,
            Some(&Monitor::new(listener, launch.blocks_to_run())),
        ))
    }
}

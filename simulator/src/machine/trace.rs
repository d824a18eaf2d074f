//! Runs one block, and shows each instruction to an observer.

use std::ops::ControlFlow;

use super::Halt;
use super::block::Block;
use super::registers::Registers;
use super::undefined::Undefined;
use crate::cost::Request;
use crate::lanes::{Mask, WARP};
use crate::memory::Global;
use crate::program::Program;
use crate::trace::Phase;
use crate::{Fault, Launch, Memory, Space};

/// An instruction that a warp has just run.
pub struct Executed<'a> {
    /// The warp's number in its block.
    pub warp: usize,
    /// The instruction's index in the [listing](crate::Kernel::listing).
    pub pc: usize,
    /// The lanes that reached it, one bit each. Its guard may have kept some of them idle.
    pub lanes: Mask,
    /// What it asked of global and shared memory.
    pub requests: &'a [(Space, Request)],
    /// The phase of an mbarrier that now waits for its copies, or whose end it has just seen.
    pub phase: Option<Phase>,
    registers: &'a mut Registers,
    first_register: usize,
}

impl Executed<'_> {
    /// A register of the running function, unless it is undefined in one of the lanes.
    pub fn register(&self, register: usize) -> Option<[u64; WARP]> {
        let mut values = [0; WARP];
        let undefined =
            self.registers.read(self.first_register + register, self.lanes, &mut values);
        undefined.is_none().then_some(values)
    }

    /// Changes a register in the lanes that reached the instruction, as a debugger would.
    pub fn set_register(&mut self, register: usize, values: &[u64; WARP]) {
        self.registers.write(self.first_register + register, self.lanes, values, &Undefined::NONE);
    }
}

pub(crate) fn trace(
    program: &Program,
    launch: &Launch,
    memory: &Memory,
    index: u32,
    observer: &mut dyn FnMut(Executed) -> ControlFlow<()>,
) -> Vec<Fault> {
    let mut global = Global::new(&program.variables, &launch.arguments, memory);
    // A store to an input that is not watched would end the block.
    global.watches_everything = true;
    let mut block = Block::new(program, launch, None);
    block.requests = Some(Vec::new());
    let record = block.run_with(index, &global, |block, path| {
        let (frame, lanes) = (path.frame, path.lanes);
        block.requests.iter_mut().for_each(Vec::clear);
        block.step(path, &global)?;
        let flow = observer(Executed {
            warp: path.warp,
            pc: frame.pc,
            lanes,
            requests: block.requests.as_deref().unwrap_or_default(),
            phase: block.mbarriers.traced.take(),
            registers: &mut block.warps[path.warp].registers,
            first_register: frame.first_register,
        });
        if flow.is_break() { Err(Halt) } else { Ok(()) }
    });
    record.faults
}

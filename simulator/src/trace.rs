//! A close look at one block: the kernel's instructions, and each one as a warp runs it.

use std::ops::ControlFlow;

use crate::action::Action;
use crate::error::{Error, Result};
pub use crate::machine::Executed;
use crate::program::{self, Op, Operand, Source, Special};
use crate::{Fault, Kernel, Launch, Location, Memory, machine};

/// One instruction of a kernel, or of a function that it calls.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Instruction {
    /// As it was written, with its modifiers: `ld.global.f32`.
    pub opcode: String,
    /// What it does.
    pub action: Action,
    /// Where it came from.
    pub location: Location,
    /// The function that holds it; 0 is the kernel. Each function numbers its own registers.
    pub function: usize,
    /// The predicate register that decides which lanes run it.
    pub guard: Option<usize>,
    /// Its operands. A load, store or atomic has its address first; a copy has its source and then
    /// its destination. A wait for copies has the number of groups that it leaves running.
    pub inputs: Vec<Input>,
    /// The registers that it writes.
    pub outputs: Vec<usize>,
    /// The constant that it adds to its address.
    pub offset: i64,
    /// The instructions that it can jump to.
    pub jumps: Vec<usize>,
    /// Whether it opens a loop that the assembler is told not to unroll.
    pub no_unroll: bool,
}

/// Where an operand's value comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Input {
    /// A register, by its number.
    Register(usize),
    /// A number, or the address of a variable.
    Constant(u64),
    /// A value that the launch fixes for every thread, such as `blockDim.x`.
    OfLaunch,
    /// A part of `blockIdx`.
    OfBlock,
    /// A part of `threadIdx`, or the lane's number.
    OfThread,
    /// The time.
    Clock,
}

/// One phase of one mbarrier. It links an asynchronous copy to the waits for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Phase {
    /// The mbarrier's address in shared memory.
    pub mbarrier: u64,
    /// It counts from 1. A wait that is over before any phase has ended sees number 0.
    pub number: u64,
}

impl Kernel {
    /// Every instruction, the kernel's own first.
    pub fn listing(&self) -> Vec<Instruction> {
        let listed = |(pc, instruction)| list(instruction, self.0.function_at(pc));
        self.0.code.iter().enumerate().map(listed).collect()
    }

    /// The blocks that its `__launch_bounds__` ask to fit on an SM, if they name a number.
    pub fn min_blocks(&self) -> Option<u32> {
        self.0.min_blocks
    }

    /// The most registers that its `__maxnreg__` allows a thread, if it has one.
    pub fn max_registers(&self) -> Option<u32> {
        self.0.max_registers
    }

    /// Runs only the block with this index (x varies fastest), and calls `observer` after each
    /// instruction of each warp, until it says to stop. Returns the faults that the block met.
    ///
    /// `memory` is left as it was, and only the parts of it that the block uses are read.
    pub fn trace(
        &self,
        launch: &Launch,
        memory: &Memory,
        block: u32,
        observer: &mut dyn FnMut(Executed) -> ControlFlow<()>,
    ) -> Result<Vec<Fault>> {
        self.ensure_it_has(launch, block)?;
        Ok(machine::trace(&self.0, launch, memory, block, observer))
    }

    /// Refuses a launch that no GPU would make, or that has no such block.
    pub(crate) fn ensure_it_has(&self, launch: &Launch, block: u32) -> Result<()> {
        launch.check(&self.0)?;
        if u64::from(block) >= launch.blocks() {
            return Err(Error::BadLaunch(format!("the grid has no block {block}")));
        }
        Ok(())
    }
}

fn list(instruction: &program::Instruction, function: usize) -> Instruction {
    let jumps = match &instruction.op {
        Op::Branch(target) => vec![*target],
        Op::Switch { targets, .. } => targets.clone(),
        _ => Vec::new(),
    };
    let guard = match instruction.guard.as_ref().map(input) {
        Some(Input::Register(register)) => Some(register),
        _ => None,
    };
    let inputs = match &instruction.op {
        Op::WaitForCopies(wait) if !wait.commits_first => vec![Input::Constant(wait.left_running)],
        op => op.sources().iter().map(input).collect(),
    };
    Instruction {
        opcode: instruction.opcode.clone(),
        action: Action::of(instruction),
        location: instruction.location,
        function,
        guard,
        inputs,
        outputs: instruction.op.outputs(),
        offset: instruction.op.addresses().first().map_or(0, |at| at.offset as i64),
        jumps,
        no_unroll: instruction.no_unroll,
    }
}

fn input(source: &Source) -> Input {
    match source.operand {
        Operand::Register(register) => Input::Register(register),
        Operand::Constant(value) => Input::Constant(value),
        Operand::Special(Special::Block(_)) => Input::OfBlock,
        Operand::Special(Special::Thread(_) | Special::OfLane(_) | Special::Warp) => {
            Input::OfThread
        }
        Operand::Special(Special::Clock) => Input::Clock,
        Operand::Special(_) | Operand::Slot(..) => Input::OfLaunch,
    }
}

//! What can be told from a kernel's instructions, before it runs.
//!
//! A card does not run PTX. NVIDIA's assembler, ptxas, first turns it into machine code: it fuses
//! instructions, moves loads up, and chooses registers. These modules predict its main decisions,
//! so that an estimate is the same whether ptxas is installed or not.

mod data;
mod loops;
mod narrow;
mod op;
mod polls;
mod price;
mod rare;
mod registers;
mod savings;
mod short_loops;
mod tensor;
mod unit;
mod upkeep;

use std::ops::Range;

use simulator::Space;
use simulator::action::{Action, Operator};
use simulator::trace::Input;

pub(crate) use loops::{Comparison, Loop};
pub(crate) use op::{Op, register_of};
pub(crate) use polls::Poll;
pub(crate) use price::Price;
pub(crate) use rare::Doubts;
pub(crate) use registers::Registers;
pub(crate) use tensor::operations_in_a_step;
pub(crate) use unit::{BARRIER_CYCLES, Unit};

/// The assembler replaces a jump over this many machine instructions, or fewer, by a guard on each.
const LONGEST_GUARDED_RUN: f64 = 9.0;
/// An access that its guard keeps every lane from still takes most of a turn at the banks.
const PASSES_FOR_NO_LANE: f64 = 0.8;
/// It keeps arrays this small in registers, even if their index is not known.
const LOCAL_BYTES_IN_REGISTERS: usize = 64;

/// A kernel's instructions, with what is known about each.
pub(crate) struct Code {
    pub ops: Vec<Op>,
    pub loops: Vec<Loop>,
    /// For each PTX register of each function, the instructions that write it and that read it.
    pub writers: Vec<Vec<usize>>,
    pub readers: Vec<Vec<usize>>,
    pub registers: Registers,
}

impl Code {
    pub fn of(kernel: &simulator::Kernel) -> Self {
        let mut ops = Vec::new();
        let mut values = 0;
        for function in kernel.listing().chunk_by(|a, b| a.function == b.function) {
            let first = values;
            for instruction in function {
                let op = Op::new(instruction.clone(), first);
                values = op.reads.iter().chain(&op.writes).fold(values, |end, at| end.max(at + 1));
                ops.push(op);
            }
        }
        if kernel.local_bytes() <= LOCAL_BYTES_IN_REGISTERS {
            ops.iter_mut().filter(|op| op.is_in(Space::Local)).for_each(Op::keep_in_registers);
        }
        let (mut writers, mut readers) = (vec![Vec::new(); values], vec![Vec::new(); values]);
        for (pc, op) in ops.iter().enumerate() {
            op.writes.iter().for_each(|&value| writers[value].push(pc));
            op.reads.iter().for_each(|&value| readers[value].push(pc));
        }
        let registers = Registers::default();
        let mut code = Self { ops, loops: Vec::new(), writers, readers, registers };
        code.put_numbers_into_atomics();
        code.mark_short_jumps();
        loops::find(&mut code);
        narrow::apply(&mut code);
        data::mark(&mut code);
        let differs = data::differs_between_threads(&code);
        for op in &mut code.ops {
            op.has_one_address = op.address().is_none_or(|address| !differs[address]);
            op.is_result_used = op.writes.iter().any(|&value| !code.readers[value].is_empty());
        }
        polls::mark(&mut code);
        savings::apply(&mut code);
        upkeep::add(&mut code, &differs, kernel.local_bytes());
        code.registers = Registers::of(&code, &differs);
        code
    }

    /// Whether the values in memory can change what it does.
    pub fn looks_at_data(&self) -> bool {
        self.ops.iter().any(|op| op.follows_data || data::looks_for_rare_floats(op))
    }

    /// Whether a block's place in the grid can change where one of its loops ends.
    pub fn counts_trips_by_block(&self) -> bool {
        let is_place = |op: &Op| op.instruction.inputs.contains(&Input::OfBlock);
        let of_block = data::follow(self, is_place, |op| op.computation().is_some());
        let exits = self.loops.iter().flat_map(|it| &it.comparisons).filter(|it| it.is_exit);
        exits.flat_map(|it| &self.ops[it.pc].reads).any(|&value| of_block[value])
    }

    /// Whether its blocks may wait for each other.
    pub fn has_polls(&self) -> bool {
        self.ops.iter().any(|op| op.polls.is_some())
    }

    /// The number of PTX registers in all functions together.
    pub fn values(&self) -> usize {
        self.writers.len()
    }

    /// The instructions that a forward jump leaves out.
    pub fn jumped_over(&self, pc: usize) -> Range<usize> {
        pc + 1..self.ops[pc].instruction.jumps.first().map_or(pc + 1, |&to| to.max(pc + 1))
    }

    /// The machine instructions that a run of `pc` stands for, if the warp goes on at `next`. Where
    /// guards take the place of a jump, the guarded ones are issued even if no lane runs them.
    pub fn issued(&self, pc: usize, next: Option<usize>) -> Price {
        if !self.ops[pc].becomes_guards {
            return self.ops[pc].price;
        }
        let mut price = Price::default();
        for skipped in self.ops[self.jumped_over(pc)].iter().filter(|_| next != Some(pc + 1)) {
            price += skipped.price;
            price.passes += if skipped.action.uses_memory() { PASSES_FOR_NO_LANE } else { 0.0 };
        }
        price
    }

    /// The instructions that can come next, within the same function.
    pub fn successors(&self, pc: usize) -> impl Iterator<Item = usize> {
        let op = &self.ops[pc];
        let goes_on = op.action != Action::Jump || op.guard().is_some();
        let next = Some(pc + 1).filter(|&next| goes_on && next < self.ops.len());
        op.instruction.jumps.iter().copied().chain(next)
    }

    /// For each instruction, those that can come just before it.
    pub fn predecessors(&self) -> Vec<Vec<usize>> {
        let mut predecessors = vec![Vec::new(); self.ops.len()];
        for pc in 0..self.ops.len() {
            self.successors(pc).for_each(|next| predecessors[next].push(pc));
        }
        predecessors
    }

    /// Whether the line of source that an instruction came from turns a float into a double.
    pub fn widens_floats_beside(&self, pc: usize) -> bool {
        let line = |op: &Op| op.instruction.location.source_line;
        let on_the_line = self.ops.iter().filter(|op| line(op) == line(&self.ops[pc]));
        on_the_line.filter_map(Op::computation).any(|it| {
            let types = [it.operand, it.result].map(|number| (number.is_float(), number.bits));
            it.operator == Operator::Convert && types == [(true, 32), (true, 64)]
        })
    }

    /// Inline assembly gives an atomic its number in a register. The assembler sees through that.
    fn put_numbers_into_atomics(&mut self) {
        for pc in 0..self.ops.len() {
            let op = &self.ops[pc];
            if let (Action::Atomic(..), [_, Input::Register(_)]) =
                (op.action, &op.instruction.inputs[..])
                && let [writer] = self.writers[op.reads[usize::from(op.address().is_some())]][..]
                && self.ops[writer].is_integer(Operator::Move)
                && let [number @ Input::Constant(_)] = self.ops[writer].instruction.inputs[..]
            {
                self.ops[pc].instruction.inputs[1] = number;
            }
        }
    }

    /// Goes backwards, so that a short jump inside another is known first.
    fn mark_short_jumps(&mut self) {
        for pc in (0..self.ops.len()).rev() {
            let run = self.jumped_over(pc);
            let is_forward = matches!(self.ops[pc].instruction.jumps[..], [to] if to > pc);
            let is_plain = |op: &Op| op.becomes_guards || !op.orders_the_code();
            self.ops[pc].becomes_guards = is_forward
                && self.ops[run.clone()].iter().map(Op::length).sum::<f64>() <= LONGEST_GUARDED_RUN
                && self.ops[run].iter().all(is_plain);
        }
    }
}

//! One of the simulator's instructions, with what the estimate has found out about it.

use simulator::Space;
use simulator::action::{Action, Computation, NumberKind, Operator};
use simulator::trace::{Input, Instruction};

use super::{Poll, Price};

pub(crate) struct Op {
    pub instruction: Instruction,
    /// The instruction's own action, unless the assembler is expected to change it.
    pub action: Action,
    /// The PTX registers that it reads and writes, numbered across all functions.
    pub reads: Vec<usize>,
    pub writes: Vec<usize>,
    pub is_result_used: bool,
    pub price: Price,
    /// Cycles until its result can be used, unless it waits for memory.
    pub latency: f64,
    /// Whether it is a short jump, which the assembler replaces by guards.
    pub becomes_guards: bool,
    /// The loop that starts here, as an index into `loops`.
    pub opens: Option<usize>,
    /// How many trips of the loop around it the assembler puts together.
    pub unrolled: u32,
    /// Whether values from memory choose its address, or decide if it runs.
    pub follows_data: bool,
    /// Whether it divides a float that comes from no input, so that the sample shows its value.
    pub divides_own_number: bool,
    /// Whether the assembler writes out all trips of the loop around it.
    pub is_written_out: bool,
    /// If it is a load or an atomic that is repeated until another block has stored something.
    pub polls: Option<Poll>,
    /// Whether it is an atomic that tells its block how many others came before.
    pub takes_a_ticket: bool,
    /// Whether the assembler can tell that all lanes have the same address.
    pub has_one_address: bool,
}

impl Op {
    pub(super) fn new(instruction: Instruction, first_register: usize) -> Self {
        let inputs = instruction.inputs.iter().filter_map(register_of);
        Self {
            action: instruction.action,
            reads: inputs.chain(instruction.guard).map(|read| first_register + read).collect(),
            writes: instruction.outputs.iter().map(|written| first_register + written).collect(),
            instruction,
            is_result_used: false,
            price: Price::default(),
            latency: 0.0,
            becomes_guards: false,
            opens: None,
            unrolled: 1,
            follows_data: false,
            divides_own_number: false,
            is_written_out: false,
            polls: None,
            takes_a_ticket: false,
            has_one_address: false,
        }
    }

    /// Makes an access to a small array as cheap as passing a parameter.
    pub(super) fn keep_in_registers(&mut self) {
        if let Some(transfer) = self.action.transfer() {
            self.action = Action::Parameter(transfer.element);
        }
    }

    pub fn computation(&self) -> Option<Computation> {
        if let Action::Compute(computation) = self.action { Some(computation) } else { None }
    }

    /// Whether it is this operator, on anything but floats.
    pub fn is_integer(&self, operator: Operator) -> bool {
        self.computation().is_some_and(|it| it.operator == operator) && !self.uses_floats()
    }

    pub fn uses_floats(&self) -> bool {
        self.computation().is_some_and(|it| it.operand.is_float() || it.result.is_float())
    }

    pub fn uses_doubles(&self) -> bool {
        let numbers = self.computation().into_iter().flat_map(|it| [it.operand, it.result]);
        numbers.into_iter().any(|number| number.is_float() && number.bits == 64)
    }

    pub fn compares_integers(&self) -> bool {
        self.computation().is_some_and(|it| {
            matches!(it.operator, Operator::Compare(_))
                && !it.operand.is_float()
                && it.result.kind == NumberKind::Predicate
        })
    }

    /// Whether it is an access that names this space.
    pub fn is_in(&self, space: Space) -> bool {
        self.instruction.action.transfer().is_some_and(|it| it.space == Some(space))
    }

    /// Whether it is an access by which blocks can talk to each other.
    pub fn is_seen_by_other_blocks(&self) -> bool {
        let is_strong = match self.action {
            Action::Load(it) | Action::Store(it) => it.skips_l1 && !it.can_be_joined,
            action => matches!(action, Action::Atomic(..)),
        };
        is_strong && !self.is_in(Space::Shared)
    }

    /// The 32-bit registers that each of its results fills.
    pub fn result_words(&self) -> u32 {
        match self.action {
            Action::Compute(computation) => computation.result.words(),
            Action::Parameter(number) => number.words(),
            Action::Vote | Action::TestMbarrier | Action::Barrier => 0,
            action => action.transfer().map_or(1, |transfer| transfer.element.words()),
        }
    }

    /// The registers that it fills from memory.
    pub fn loaded_words(&self) -> u32 {
        let is_load = matches!(self.action, Action::Load(_));
        if is_load { self.result_words() * self.writes.len() as u32 } else { 0 }
    }

    /// Whether the assembler must keep other instructions on their own side of it.
    pub fn orders_the_code(&self) -> bool {
        use Action::{Barrier, Call, CallDriver, DeviceFence, Jump, TestMbarrier, WaitForCopies};
        let waits = matches!(self.action, Barrier | DeviceFence | WaitForCopies | TestMbarrier);
        let waits = waits || matches!(self.action, Action::WaitForProducts { .. });
        waits || matches!(self.action, Call | CallDriver | Jump)
    }

    /// The same, unless it is a jump that the assembler removes, on all trips or on most.
    pub fn ends_a_stretch(&self) -> bool {
        let is_removed = self.becomes_guards || self.is_written_out || self.unrolled > 1;
        self.orders_the_code() && !(self.action == Action::Jump && is_removed)
    }

    /// The register that holds its address, if it has one.
    pub fn address(&self) -> Option<usize> {
        let in_register = matches!(self.instruction.inputs.first(), Some(Input::Register(_)));
        (self.action.uses_memory() && in_register).then(|| self.reads[0])
    }

    /// Its second operand, if that is a number.
    pub fn constant(&self) -> Option<u64> {
        match self.instruction.inputs.get(1) {
            Some(&Input::Constant(number)) => Some(number),
            _ => None,
        }
    }

    pub fn guard(&self) -> Option<usize> {
        self.instruction.guard.and(self.reads.last().copied())
    }
}

pub(crate) fn register_of(input: &Input) -> Option<usize> {
    match *input {
        Input::Register(register) => Some(register),
        _ => None,
    }
}

//! The places that hold a thread's values, and which of them each instruction reads and writes.
//!
//! With no optimiser, every address is generic. So pointers are followed back to the variables that
//! they may point to. The order of the instructions plays no part.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::Space;
use crate::memory::address::{HOST_ADDRESSES, LOCAL_WINDOW, SHARED_WINDOW};
use crate::program::{Address, Callee, Op, Operand, Program, Source};

/// A pointer may be copied in pieces, so any other instruction may pass one on.
const GIVE_NO_POINTER: [&str; 6] = ["mul", "div", "rem", "setp", "cvt.s", "cvt.r"];

/// Registers and slots are numbered within their function, which comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Cell {
    Register(usize, usize),
    Local(usize, usize),
    Shared(usize),
    /// All of global memory.
    Global,
    /// The kernel's parameters.
    Parameters,
}

pub(super) struct Cells<'a> {
    program: &'a Program,
    /// What a pointer in each cell may point to.
    targets: FxHashMap<Cell, BTreeSet<Cell>>,
    /// Whether all are known. A pointer that has none then is taken to lead out of the thread.
    is_complete: bool,
}

/// Values go from some cells to others.
pub(super) struct Flow {
    pub from: Vec<Cell>,
    pub to: Vec<Cell>,
}

impl<'a> Cells<'a> {
    pub fn of(program: &'a Program) -> Self {
        let mut cells = Self { program, targets: FxHashMap::default(), is_complete: false };
        for outside in [Cell::Global, Cell::Parameters] {
            cells.targets.insert(outside, [Cell::Global].into());
        }
        while (0..program.code.len()).filter(|&pc| cells.pass_on_pointers(pc)).count() > 0 {}
        Self { is_complete: true, ..cells }
    }

    /// Says whether any cell has gained a target.
    fn pass_on_pointers(&mut self, pc: usize) -> bool {
        let (function, op) = (self.program.function_at(pc), &self.program.code[pc].op);
        let mut has_grown = false;
        let opcode = &self.program.code[pc].opcode;
        if GIVE_NO_POINTER.iter().any(|start| opcode.starts_with(start)) {
            return false;
        }
        for Flow { from, to } in self.flows(pc) {
            let values = op.sources().into_iter().skip(op.addresses().len());
            let mut found: Vec<_> = values.filter_map(|it| self.named_by(function, it)).collect();
            found.extend(from.iter().filter_map(|cell| self.targets.get(cell)).flatten());
            for cell in to.into_iter().filter(|it| !found.is_empty() && *it != Cell::Global) {
                let targets = self.targets.entry(cell).or_default();
                found.iter().for_each(|&target| has_grown |= targets.insert(target));
            }
        }
        has_grown
    }

    /// The variable whose address an operand is.
    fn named_by(&self, function: usize, source: Source) -> Option<Cell> {
        match source.operand {
            Operand::Slot(slot, _) => Some(Cell::Local(function, slot)),
            Operand::Constant(SHARED_WINDOW | LOCAL_WINDOW) => None,
            Operand::Constant(address) if (address as i64) >= HOST_ADDRESSES as i64 => {
                Some(Cell::Global)
            }
            Operand::Constant(address) => {
                let (slot, offset) = self.program.shared_slot(address)?;
                let is_inside = (0..=self.program.shared[slot].bytes as i64).contains(&offset);
                is_inside.then_some(Cell::Shared(slot))
            }
            _ => None,
        }
    }

    /// The memory that an instruction may reach.
    pub fn reached_by(&self, pc: usize) -> Vec<Cell> {
        let mut all = Vec::new();
        for at in self.program.code[pc].op.addresses() {
            let reached = self.reached_at(self.program.function_at(pc), at);
            all.extend((reached.is_empty() && self.is_complete).then_some(Cell::Global));
            all.extend(reached);
        }
        all
    }

    fn reached_at(&self, function: usize, at: &Address) -> Vec<Cell> {
        if at.space == Some(Space::Constant) {
            let is_parameter = self.program.is_parameter(at);
            return vec![if is_parameter { Cell::Parameters } else { Cell::Global }];
        }
        let register = at.base.register().map(|register| Cell::Register(function, register));
        let pointed_to = register.and_then(|register| self.targets.get(&register));
        let all = pointed_to.into_iter().flatten().copied().chain(self.named_by(function, at.base));
        all.map(|cell| self.part_of_depot(cell, at.offset as usize)).collect()
    }

    /// An access at a fixed offset into a depot reaches one of the arrays that it was split into.
    fn part_of_depot(&self, cell: Cell, offset: usize) -> Cell {
        let Cell::Local(function, slot) = cell else { return cell };
        let slots = &self.program.functions[function].slots;
        let start = slots[slot].offset.wrapping_add(offset);
        let inside = |&part: &usize| slots[part].offset < slots[slot].offset + slots[slot].bytes;
        let parts = (slot + 1..slots.len()).take_while(|it| slots[*it].is_in_depot() && inside(it));
        Cell::Local(function, parts.filter(|&it| slots[it].offset <= start).last().unwrap_or(slot))
    }

    /// The variables to whose address something may be added.
    pub fn indexed(&self) -> BTreeSet<Cell> {
        let mut indexed = BTreeSet::new();
        for (pc, instruction) in self.program.code.iter().enumerate() {
            let is_step = |sources: &[Source]| {
                sources.len() > 1 && !matches!(sources[1].operand, Operand::Constant(0))
            };
            if let Op::Compute { from, .. } = &instruction.op
                && is_step(from)
                && ["add", "sub", "mad", "or"].iter().any(|it| instruction.opcode.starts_with(it))
            {
                let registers = self.registers(pc, from.iter().copied());
                indexed.extend(registers.iter().filter_map(|it| self.targets.get(it)).flatten());
            }
        }
        indexed
    }

    /// The registers that choose where an instruction goes, or which memory it reaches.
    pub fn choosers(&self, pc: usize) -> Vec<Cell> {
        let instruction = &self.program.code[pc];
        let sources = match instruction.op {
            Op::Switch { .. } | Op::Call { .. } => instruction.op.sources(),
            _ => instruction.op.addresses().iter().map(|at| at.base).collect(),
        };
        self.registers(pc, sources.into_iter().chain(instruction.guard))
    }

    fn registers(&self, pc: usize, sources: impl Iterator<Item = Source>) -> Vec<Cell> {
        let function = self.program.function_at(pc);
        sources.filter_map(|it| Some(Cell::Register(function, it.register()?))).collect()
    }

    /// What an instruction does with values, apart from its [choosers](Self::choosers).
    pub fn flows(&self, pc: usize) -> Vec<Flow> {
        let (function, op) = (self.program.function_at(pc), &self.program.code[pc].op);
        if let Op::Call { callee, results, arguments } = op {
            let one = |from, to| Flow { from: vec![from], to: vec![to] };
            let mut flows = Vec::new();
            for callee in callee.functions() {
                for (slot, &own) in results.iter().chain(arguments).enumerate() {
                    let (inner, outer) = (Cell::Local(callee, slot), Cell::Local(function, own));
                    flows.push(if slot < results.len() {
                        one(inner, outer)
                    } else {
                        one(outer, inner)
                    });
                }
            }
            return flows;
        }
        let mut from = self.registers(pc, op.sources().into_iter().skip(op.addresses().len()));
        let mut to: Vec<_> = op.outputs().iter().map(|&it| Cell::Register(function, it)).collect();
        if !matches!(op, Op::Store { .. }) {
            from.extend(self.reached_by(pc));
        }
        if !matches!(op, Op::Load { .. }) {
            to.extend(self.reached_by(pc));
        }
        vec![Flow { from, to }]
    }
}

impl Callee {
    /// Those that it may lead to.
    pub(super) fn functions(&self) -> Vec<usize> {
        match self {
            Self::Function(function) => vec![*function],
            Self::Pointer { functions, .. } => functions.iter().map(|it| it.1).collect(),
            Self::Printf | Self::AssertFail => Vec::new(),
        }
    }
}

impl Program {
    fn is_parameter(&self, at: &Address) -> bool {
        let Operand::Constant(address) = at.base.operand else { return false };
        crate::memory::address::GLOBAL.split(address).0 < self.parameter_bytes.len()
    }
}

//! What is sure to be set when a thread comes to an instruction, whichever way it has taken.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::program::{Instruction, Op, Operand, Program, predecessors};

pub(super) struct Paths<'a> {
    program: &'a Program,
    predecessors: Vec<Vec<usize>>,
}

/// A local variable, with the instructions that may reach it.
pub(super) struct Local<'a> {
    pub function: usize,
    pub slot: usize,
    pub accesses: &'a [usize],
    /// Whether anything is ever added to its address, as an index is.
    pub is_indexed: bool,
}

impl<'a> Paths<'a> {
    pub fn of(program: &'a Program) -> Self {
        Self { program, predecessors: predecessors(&program.code) }
    }

    /// Whether a thread can come to `pc` without having run an instruction that passes `sets_it`.
    pub fn may_miss(&self, pc: usize, sets_it: impl Fn(&Instruction) -> bool) -> bool {
        let entry = self.program.functions[self.program.function_at(pc)].entry;
        let (mut seen, mut pending) = (FxHashSet::default(), vec![pc]);
        while let Some(pc) = pending.pop() {
            if pc == entry {
                return true;
            }
            let passes = |&&earlier: &&usize| {
                let instruction = &self.program.code[earlier];
                (instruction.guard.is_some() || !sets_it(instruction)) && seen.insert(earlier)
            };
            pending.extend(self.predecessors[pc].iter().filter(passes));
        }
        false
    }

    /// Whether a variable is only used at fixed offsets, and is set before it is read or passed on.
    /// That is the usual life of a `float4` or a small structure. What other lines than those
    /// `of_interest` do through a pointer is trusted.
    pub fn is_plainly_sound(&self, local: &Local, of_interest: &[bool]) -> bool {
        let (code, function) = (&self.program.code, &self.program.functions[local.function]);
        // A function with a depot starts by putting its generic address into `%SP`.
        let frame = code[function.entry + 1].op.outputs().first().copied();
        let in_frame = |op: &Op| {
            let at = op.addresses().into_iter().find(|at| at.base.register() == frame)?;
            Some(at.offset as usize..at.offset as usize + at.bytes)
        };
        let is_set_at = |pc, byte| {
            let has_it = |bytes: Range<usize>| bytes.contains(&byte);
            !self.may_miss(pc, |it| {
                matches!(it.op, Op::Store { .. }) && in_frame(&it.op).is_some_and(has_it)
            })
        };

        let (own_code, slot) = (self.program.code_of(local.function), &function.slots[local.slot]);
        let depot = function.slots.iter().find(|it| it.is_in_depot()).unwrap_or(slot);
        let mut passed_on = BTreeSet::new();
        for &pc in local.accesses {
            let op = &code[pc].op;
            match (op, in_frame(op).filter(|_| own_code.contains(&pc))) {
                (Op::Store { .. }, Some(bytes)) => passed_on.extend(bytes),
                (_, Some(bytes)) if bytes.clone().all(|byte| is_set_at(pc, byte)) => {}
                (_, None) if !of_interest[pc] => {}
                (Op::Load { at, .. } | Op::Store { at, .. }, None)
                    if !local.is_indexed
                        && at.offset.saturating_add(at.bytes as u64) <= slot.bytes as u64 =>
                {
                    let start = slot.offset - depot.offset + at.offset as usize;
                    passed_on.extend(start..start + at.bytes);
                }
                _ => return false,
            }
        }
        let takes_address = |&pc: &usize| {
            let op = &code[pc].op;
            op.sources().iter().skip(op.addresses().len()).any(|source| match source.operand {
                Operand::Slot(slot, _) => slot == local.slot,
                _ => source.register() == frame,
            })
        };
        let mut takers = own_code.skip(2).filter(takes_address);
        takers.all(|pc| passed_on.iter().all(|&byte| is_set_at(pc, byte)))
    }
}

//! What is sure to be set when a thread comes to an instruction, whichever way it has taken.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::{Address, Instruction, Op, Operand, Program, Source, predecessors};

pub(super) struct Paths<'a> {
    program: &'a Program,
    predecessors: Vec<Vec<usize>>,
    /// By function and register: see [`fixed_offsets`].
    offsets: FxHashMap<(usize, usize), usize>,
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
        Self { program, predecessors: predecessors(&program.code), offsets: fixed_offsets(program) }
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
    /// `of_interest` do with it is trusted.
    pub fn is_plainly_sound(&self, local: &Local, of_interest: &[bool]) -> bool {
        let (code, own_code) = (&self.program.code, self.program.code_of(local.function));
        let slot = &self.program.functions[local.function].slots[local.slot];
        let place = slot.offset..slot.offset + slot.bytes;
        let offset = |source: &Source| self.offsets.get(&(local.function, source.register()?));
        let in_frame = |op: &Op| {
            let at = *op.addresses().first()?;
            let start = offset(&at.base)?.wrapping_add(at.offset as usize);
            Some(start..start.saturating_add(at.bytes))
        };
        let is_set_at = |pc, bytes: &Range<usize>| {
            let sets = |op: &Op, byte| {
                matches!(op, Op::Store { .. }) && in_frame(op).is_some_and(|it| it.contains(&byte))
            };
            bytes.clone().all(|byte| !self.may_miss(pc, |it| sets(&it.op, byte)))
        };
        let passes_address_on = |&pc: &usize| {
            let op = &code[pc].op;
            let is_fixed = |register| self.offsets.contains_key(&(local.function, register));
            let mut values = op.sources().into_iter().skip(op.addresses().len());
            !op.outputs().into_iter().any(is_fixed)
                && values.any(|it| offset(&it).is_some_and(|offset| place.contains(offset)))
        };
        let passes: Vec<_> = own_code.clone().filter(passes_address_on).collect();
        let accesses = || local.accesses.iter().copied().filter(|&pc| of_interest[pc]);
        // A library's object is copied with its padding.
        if !passes.is_empty() && accesses().all(|pc| self.only_copies(pc)) {
            return true;
        }

        accesses().all(|pc| {
            let op = &code[pc].op;
            match (op, in_frame(op).filter(|_| own_code.contains(&pc))) {
                (_, Some(bytes)) if bytes.start < place.start || bytes.end > place.end => false,
                (Op::Store { .. }, Some(bytes)) => {
                    let later = self.program.reachable_from(pc);
                    passes.iter().all(|pass| !later.contains(pass) || is_set_at(*pass, &bytes))
                }
                (_, Some(bytes)) => is_set_at(pc, &bytes),
                (Op::Load { at, .. } | Op::Store { at, .. }, None) if !local.is_indexed => {
                    let start = place.start.saturating_add(at.offset as usize);
                    let bytes = start..start.saturating_add(at.bytes);
                    bytes.end <= place.end && passes.iter().all(|&pass| is_set_at(pass, &bytes))
                }
                _ => false,
            }
        })
    }

    /// Whether this is a load whose value only goes to a fixed place in the same frame.
    fn only_copies(&self, pc: usize) -> bool {
        let (code, function) = (&self.program.code, self.program.function_at(pc));
        let is_fixed = |at: &Address| {
            at.base.register().is_some_and(|it| self.offsets.contains_key(&(function, it)))
        };
        let loaded = code[pc].op.outputs();
        let own_code = code[self.program.code_of(function)].iter();
        let mut uses = own_code.filter(|it| it.inputs().any(|input| loaded.contains(&input)));
        matches!(&code[pc].op, Op::Load { at, .. } if is_fixed(at))
            && uses.all(|it| matches!(&it.op, Op::Store { at, .. } if is_fixed(at)))
    }
}

/// The registers that are set just once, to a fixed address in their function's frame.
fn fixed_offsets(program: &Program) -> FxHashMap<(usize, usize), usize> {
    let (mut offsets, mut setters) = (FxHashMap::default(), FxHashMap::<_, u32>::default());
    for (pc, instruction) in program.code.iter().enumerate() {
        for register in instruction.op.outputs() {
            *setters.entry((program.function_at(pc), register)).or_default() += 1;
        }
    }
    for (pc, Instruction { op, opcode, .. }) in program.code.iter().enumerate() {
        let function = program.function_at(pc);
        let Op::Compute { from, to, .. } = op else { continue };
        let known = |register| offsets.get(&(function, register)).copied();
        let is = |name| opcode.starts_with(name);
        let offset: Option<usize> = match from.iter().map(|it| it.operand).collect::<Vec<_>>()[..] {
            [Operand::Slot(slot, offset)] => {
                let slot = &program.functions[function].slots[slot];
                Some(slot.offset.wrapping_add(offset as usize).wrapping_sub(slot.misalignment))
            }
            [Operand::Register(register)] if is("mov") || is("cvta") => known(register),
            [Operand::Register(register), Operand::Constant(step)] if is("add") => {
                known(register).map(|offset| offset.wrapping_add(step as usize))
            }
            _ => None,
        };
        if let (Some(offset), &[Some(register)]) = (offset, &to[..])
            && setters[&(function, register)] == 1
        {
            offsets.insert((function, register), offset);
        }
    }
    offsets
}

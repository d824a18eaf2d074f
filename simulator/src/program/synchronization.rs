//! Works out, before a kernel runs, how its threads can talk to each other.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::dataflow::trace_back;
use super::{Address, Instruction, Op, Operand, PartialBarrier, Program, Semantics, Source};
use crate::Space;
use crate::arithmetic::Type;
use crate::race::Synchronization;

impl Program {
    pub(super) fn find_synchronization(&mut self) {
        let has_fences = self.has(|op| matches!(op, Op::Fence(_)))
            || self.addresses().any(|at| at.releases || at.acquires);
        for function in self.function_ranges() {
            let stores = constant_stores(&self.code[function.clone()]);
            self.constant_stores.extend(stores.map(|pc| function.start + pc));
        }
        for function in self.function_ranges() {
            self.mark_polls(function.clone(), has_fences);
            let code = &mut self.code[function];
            if code.iter().any(|instruction| matches!(instruction.op, Op::Atomic(_))) {
                mark_used_atomics(code);
                mark_first_guesses(code);
            }
        }
        if !has_fences && !self.addresses().any(|at| at.semantics == Semantics::Atomic) {
            // There is nothing that a volatile access could synchronize with.
            for instruction in &mut self.code {
                if let Op::Load { at, .. } | Op::Store { at, .. } = &mut instruction.op
                    && at.semantics == Semantics::Volatile
                {
                    at.semantics = Semantics::Plain;
                }
            }
        }
        self.join_barriers_of_one_number();

        let flags = || {
            let ops = self.code.iter().map(|instruction| &instruction.op);
            let moves =
                ops.filter(|op| matches!(op, Op::Load { .. } | Op::Store { .. } | Op::Atomic(_)));
            moves.flat_map(Op::addresses).filter(|at| at.semantics.is_strong())
        };
        (self.threads_communicate, self.blocks_communicate) =
            (flags().next().is_some(), flags().any(|at| at.may_reach(Space::Global)));
        self.copies_asynchronously = self.has(|op| matches!(op, Op::AsyncCopy(_)));
        let reads_flags = self.has(|op| match op {
            Op::Load { at, .. } => at.semantics == Semantics::Atomic,
            Op::Mbarrier(_) | Op::BulkCopy(_) | Op::PartialBarrier(_) | Op::Warpgroup(_) => true,
            _ => false,
        });
        self.synchronization = if has_fences || reads_flags {
            Synchronization::Flags
        } else if self.has(Op::may_sync_lanes) {
            Synchronization::Warp
        } else {
            Synchronization::Block
        };
    }

    pub fn stores_constants(&self, pcs: [usize; 2]) -> bool {
        pcs.iter().all(|pc| self.constant_stores.contains(pc))
    }

    fn function_ranges(&self) -> Vec<Range<usize>> {
        let entries = || self.functions.iter().map(|function| function.entry);
        entries().zip(entries().skip(1).chain([self.code.len()])).map(|(a, b)| a..b).collect()
    }

    /// A `volatile` load that keeps a loop going waits for a message. It is as good as an atomic
    /// one. So is one that only decides a branch, if the message is fenced or is a constant. Other
    /// `volatile` loads are not, or they would hide a missing fence.
    fn mark_polls(&mut self, function: Range<usize>, has_fences: bool) {
        let is_strong = |at: &&Address| at.semantics.is_strong();
        let mut ops = self.code[function.clone()].iter().map(|instruction| &instruction.op);
        if !ops.any(|op| op.addresses().iter().any(is_strong)) {
            return;
        }
        let only_sends_constants = self.code.iter().enumerate().all(|(pc, instruction)| {
            !matches!(&instruction.op, Op::Store { at, .. } if at.semantics == Semantics::Volatile)
                || self.constant_stores.contains(&pc)
        });
        let loop_conditions = function.clone().filter_map(|pc| self.loop_condition(pc)).collect();
        let is_called = function.start > 0;
        let code = &mut self.code[function];

        let waiting = sources_of_conditions(code, loop_conditions, is_called);
        let guards = code.iter().filter_map(|instruction| instruction.guard?.register()).collect();
        let mut deciding = trace_back(code, guards, is_arithmetic).1;
        deciding.retain(|_| has_fences || only_sends_constants);
        for (pcs, waits) in [(deciding, false), (waiting, true)] {
            for pc in pcs {
                match &mut code[pc].op {
                    Op::Atomic(atomic) => atomic.at.waits = waits,
                    Op::Load { at, .. } if at.semantics.is_strong() => {
                        at.waits = waits;
                        // In shared memory and with no fence, it is a warp taken to run in step.
                        if at.may_reach(Space::Global) || has_fences && waits {
                            at.semantics = Semantics::Atomic;
                        }
                    }
                    _ => {}
                }
            }
        }
    }

    /// The register that decides here whether a loop goes round again.
    fn loop_condition(&self, pc: usize) -> Option<usize> {
        let goes_back = |pc: usize| match self.code[pc].op {
            Op::Branch(target) => self.rank[target] <= self.rank[pc],
            _ => false,
        };
        let condition = self.code[pc].guard?.register()?;
        (goes_back(pc) || self.code[pc + 1].guard.is_none() && goes_back(pc + 1))
            .then_some(condition)
    }

    /// A barrier for the whole block can meet a `bar.arrive` of the same number.
    fn join_barriers_of_one_number(&mut self) {
        let arrivals = self.code.iter().filter_map(|instruction| match &instruction.op {
            Op::PartialBarrier(barrier) if !barrier.waits => match barrier.id.operand {
                Operand::Constant(id) => Some(id),
                _ => None,
            },
            _ => None,
        });
        let arrivals: FxHashSet<_> = arrivals.collect();
        for instruction in &mut self.code {
            if let Op::Barrier(barrier) = &instruction.op
                && arrivals.contains(&barrier.id)
            {
                let id = Source {
                    operand: Operand::Constant(barrier.id),
                    ty: Type::U32,
                    negated: false,
                };
                let (threads, waits, reduction) = (None, true, barrier.reduction);
                instruction.op =
                    Op::PartialBarrier(PartialBarrier { id, threads, waits, reduction });
            }
        }
    }
}

fn is_arithmetic(instruction: &Instruction) -> bool {
    instruction.op.addresses().is_empty()
}

fn is_move(instruction: &Instruction) -> bool {
    instruction.opcode.starts_with("mov.")
}

/// The instructions that `conditions` come from. One thread may read a flag and tell the others
/// through shared memory, and a function may read one and return it.
fn sources_of_conditions(
    code: &[Instruction],
    mut conditions: Vec<usize>,
    is_called: bool,
) -> Vec<usize> {
    let is_nearby = |at: &Address| matches!(at.space, Some(Space::Shared | Space::Local));
    let direct = trace_back(code, conditions.clone(), is_arithmetic).1;
    let is_told = |&pc: &usize| matches!(&code[pc].op, Op::Load { at, .. } if is_nearby(at));
    let is_told = direct.iter().any(is_told);
    for instruction in code {
        if let Op::Store { at, from } = &instruction.op
            && (is_told && is_nearby(at) || is_called && instruction.opcode.contains(".param"))
        {
            conditions.extend(from.iter().filter_map(Source::register));
        }
    }
    trace_back(code, conditions, is_arithmetic).1
}

/// The stores whose operands are numbers, or registers that only ever get one number.
fn constant_stores(code: &[Instruction]) -> impl Iterator<Item = usize> {
    let (mut written, mut constants) = (FxHashSet::default(), FxHashSet::default());
    for instruction in code {
        let is_number = |source: &Source| matches!(source.operand, Operand::Constant(_));
        let sets_number = is_move(instruction) && instruction.op.sources().iter().all(is_number);
        for register in instruction.op.outputs() {
            if written.insert(register) && sets_number {
                constants.insert(register);
            } else {
                constants.remove(&register);
            }
        }
    }
    let is_constant =
        move |source: &Source| source.register().is_none_or(|it| constants.contains(&it));
    (0..code.len()).filter(
        move |&pc| matches!(&code[pc].op, Op::Store { from, .. } if from.iter().all(&is_constant)),
    )
}

/// A thread learns nothing from an atomic whose result it never looks at.
fn mark_used_atomics(code: &mut [Instruction]) {
    let read: FxHashSet<_> = code.iter().flat_map(Instruction::inputs).collect();
    for instruction in code {
        if let Op::Atomic(atomic) = &mut instruction.op {
            atomic.is_result_used = atomic.to.iter().flatten().any(|to| read.contains(to));
        }
    }
}

/// An `atomicCAS` loop starts from a plain load, as in CUDA's own `atomicAdd` for doubles. That
/// load is only a first guess, which the `atomicCAS` checks. So it does not race with atomics.
fn mark_first_guesses(code: &mut [Instruction]) {
    let expected = code.iter().filter_map(|instruction| match &instruction.op {
        Op::Atomic(atomic) if atomic.is_compare_and_swap => atomic.from[0].register(),
        _ => None,
    });
    for pc in trace_back(code, expected.collect(), is_move).1 {
        if let Op::Load { at, .. } = &mut code[pc].op
            && at.semantics == Semantics::Plain
            && at.space != Some(Space::Constant)
        {
            at.semantics = Semantics::FirstGuess;
        }
    }
}

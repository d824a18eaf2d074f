//! What can be learnt about a kernel before it runs, by following values through its registers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Address, Callee, Extent, Instruction, MatrixAction, MbarrierOp, Op, Operand, Program,
    Semantics, Source, Target,
};
use crate::Space;
use crate::race::Synchronization;

/// The state that can decide which way a branch goes.
pub(crate) struct BranchInputs {
    /// `None` stands for all of them.
    registers: Option<FxHashSet<usize>>,
    pub include_memory: bool,
}

impl BranchInputs {
    pub fn include(&self, register: usize) -> bool {
        self.registers.as_ref().is_none_or(|registers| registers.contains(&register))
    }
}

impl Op {
    /// The memory that it reaches. A copy has its source first.
    pub fn addresses(&self) -> Vec<&Address> {
        match self {
            Self::Load { at, .. } | Self::Store { at, .. } => vec![at],
            Self::Atomic(atomic) => vec![&atomic.at],
            Self::AsyncCopy(copy) => vec![&copy.from, &copy.to],
            Self::BulkCopy(copy) => match &copy.mbarrier {
                Some(mbarrier) => vec![&copy.global, &copy.shared, mbarrier],
                None => vec![&copy.shared, &copy.global],
            },
            Self::Mbarrier(op) => vec![&op.at],
            Self::Matrix(op) => match &op.action {
                MatrixAction::MoveRows { at, .. } | MatrixAction::MoveTile { at, .. } => vec![at],
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }

    /// Its operands, addresses first.
    pub fn sources(&self) -> Vec<Source> {
        let values = match self {
            Self::Compute { from, .. } | Self::Store { from, .. } => from.clone(),
            Self::Atomic(atomic) => atomic.from.clone(),
            Self::AsyncCopy(copy) => copy.source_bytes.into_iter().collect(),
            Self::BulkCopy(copy) => match &copy.extent {
                Extent::Bytes(bytes) => vec![*bytes],
                Extent::Tile(corner) => corner.clone(),
            },
            Self::Mbarrier(op) => op.operand.into_iter().collect(),
            Self::Matrix(op) => match op.action {
                MatrixAction::MoveTile { stride: Some(stride), .. } => {
                    [&op.from[..], &[stride]].concat()
                }
                _ => op.from.clone(),
            },
            Self::PartialBarrier(barrier) => {
                [barrier.id].into_iter().chain(barrier.threads).collect()
            }
            Self::Call { callee: Callee::Pointer { address, .. }, .. } => vec![*address],
            Self::Switch { index, .. } => vec![*index],
            Self::Collective(collective) => [&collective.from[..], &[collective.mask]].concat(),
            Self::Barrier(barrier) => barrier.reduction.iter().map(|&(_, vote, _)| vote).collect(),
            _ => Vec::new(),
        };
        self.addresses().into_iter().map(|at| at.base).chain(values).collect()
    }

    /// The registers that it writes.
    pub fn outputs(&self) -> Vec<usize> {
        let targets: &[Target] = match self {
            Self::Compute { to, .. } | Self::Load { to, .. } => to,
            Self::Atomic(atomic) => &atomic.to,
            Self::Matrix(op) => &op.to,
            Self::ActiveMask(to) | Self::Mbarrier(MbarrierOp { to, .. }) => {
                std::slice::from_ref(to)
            }
            Self::Collective(collective) => &collective.to,
            Self::Barrier(barrier) => &[barrier.reduction.and_then(|(.., to)| to)],
            _ => &[],
        };
        targets.iter().flatten().copied().collect()
    }
}

impl Instruction {
    /// The registers that it reads.
    fn inputs(&self) -> impl Iterator<Item = usize> + use<> {
        self.op.sources().into_iter().chain(self.guard).filter_map(|source| source.register())
    }
}

impl Source {
    fn register(&self) -> Option<usize> {
        if let Operand::Register(register) = self.operand { Some(register) } else { None }
    }
}

impl Program {
    /// Works out how the kernel's threads can synchronize with each other.
    pub(super) fn find_synchronization(&mut self) {
        let entries: Vec<_> = self.functions.iter().map(|function| function.entry).collect();
        for (index, &entry) in entries.iter().enumerate() {
            let end = entries.get(index + 1).copied().unwrap_or(self.code.len());
            let loop_conditions: Vec<_> =
                (entry..end).filter_map(|pc| self.loop_condition(pc)).collect();
            let code = &mut self.code[entry..end];
            mark_polls(code, loop_conditions);
            if code.iter().any(|instruction| matches!(instruction.op, Op::Atomic(_))) {
                mark_used_atomics(code);
                mark_first_guesses(code);
            }
        }
        let has_fences = self.has(|op| matches!(op, Op::Fence(_)))
            || self.addresses().any(|at| at.release.is_some());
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
        let reaches_other_blocks =
            |at: &Address| at.semantics.is_strong() && at.may_reach(Space::Global);
        let blocks_communicate = self.addresses().any(reaches_other_blocks);
        self.blocks_communicate = blocks_communicate;
        let splits_barriers =
            self.has(|op| matches!(op, Op::Mbarrier(_) | Op::BulkCopy(_) | Op::PartialBarrier(_)));
        self.synchronization = if has_fences || splits_barriers {
            Synchronization::Flags
        } else if self.has(Op::may_sync_lanes) {
            Synchronization::Warp
        } else {
            Synchronization::Block
        };
    }

    /// The register that decides here whether a loop goes round again.
    fn loop_condition(&self, pc: usize) -> Option<usize> {
        let goes_back = |pc: usize| matches!(self.code[pc].op, Op::Branch(target) if self.rank[target] <= self.rank[pc]);
        let condition = self.code[pc].guard?.register()?;
        (goes_back(pc) || self.code[pc + 1].guard.is_none() && goes_back(pc + 1))
            .then_some(condition)
    }

    /// Whether one instruction is a `volatile` store and the other atomic. PTX lets those meet.
    pub fn is_volatile_message(&self, first: usize, second: usize) -> bool {
        let semantics = |pc: usize| self.code[pc].op.addresses().first().map(|at| at.semantics);
        matches!(
            [first, second].map(semantics),
            [Some(Semantics::Volatile), Some(Semantics::Atomic)]
                | [Some(Semantics::Atomic), Some(Semantics::Volatile)]
        )
    }

    pub fn has(&self, test: impl Fn(&Op) -> bool) -> bool {
        self.code.iter().any(|instruction| test(&instruction.op))
    }

    fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.code.iter().flat_map(|instruction| instruction.op.addresses())
    }

    /// The finest grain at which accesses to `space` can overlap, or 4 bytes if that is less.
    pub fn granule(&self, space: Space) -> usize {
        self.addresses().filter(|at| at.may_reach(space)).map(|at| at.bytes).fold(4, usize::min)
    }

    pub fn branch_inputs(&self) -> &BranchInputs {
        self.branch_inputs.get_or_init(|| {
            if self.functions.len() > 1 {
                return BranchInputs { registers: None, include_memory: true };
            }
            let steers = |op: &Op| {
                matches!(
                    op,
                    Op::Switch { .. } | Op::Collective(_) | Op::Barrier(_) | Op::PartialBarrier(_)
                )
            };
            let guards = self.code.iter().filter_map(|instruction| instruction.guard?.register());
            let steering = self.code.iter().filter(|instruction| steers(&instruction.op));
            let mut needed: Vec<_> = guards.chain(steering.flat_map(Instruction::inputs)).collect();

            let reads_memory = |&pc: &usize| {
                self.code[pc].op.addresses().iter().any(|at| at.space != Some(Space::Constant))
            };
            let (mut registers, producers) = trace_back(&self.code, needed.clone(), |_| true);
            let include_memory = producers.iter().any(reads_memory);
            if include_memory {
                // Then whatever is stored can decide a branch too.
                let stores = self.code.iter().filter(|instruction| {
                    !instruction.op.addresses().is_empty()
                        && !matches!(instruction.op, Op::Load { .. })
                });
                needed.extend(stores.flat_map(Instruction::inputs));
                registers = trace_back(&self.code, needed, |_| true).0;
            }
            BranchInputs { registers: Some(registers), include_memory }
        })
    }
}

/// The registers and the instructions of one function that can contribute to the `needed`
/// registers. The search goes back only through instructions that pass `follow`.
fn trace_back(
    code: &[Instruction],
    mut needed: Vec<usize>,
    follow: impl Fn(&Instruction) -> bool,
) -> (FxHashSet<usize>, Vec<usize>) {
    let mut writers: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
    for (pc, instruction) in code.iter().enumerate() {
        for register in instruction.op.outputs() {
            writers.entry(register).or_default().push(pc);
        }
    }
    let (mut registers, mut producers) = (FxHashSet::default(), Vec::new());
    while let Some(register) = needed.pop() {
        registers.insert(register);
        for pc in writers.remove(&register).unwrap_or_default() {
            producers.push(pc);
            if follow(&code[pc]) {
                needed.extend(code[pc].inputs());
            }
        }
    }
    (registers, producers)
}

/// A `volatile` load of global memory that keeps a loop going waits for a message. It is as good as
/// an atomic one. Other `volatile` loads are not, or they would hide a missing fence.
fn mark_polls(code: &mut [Instruction], loop_conditions: Vec<usize>) {
    let is_candidate = |op: &Op| matches!(op, Op::Load { at, .. } if at.semantics == Semantics::Volatile && at.may_reach(Space::Global));
    if !code.iter().any(|instruction| is_candidate(&instruction.op)) {
        return;
    }
    for pc in
        trace_back(code, loop_conditions, |instruction| instruction.op.addresses().is_empty()).1
    {
        if is_candidate(&code[pc].op)
            && let Op::Load { at, .. } = &mut code[pc].op
        {
            at.semantics = Semantics::Atomic;
        }
    }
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
    let only_moves = |instruction: &Instruction| instruction.opcode.starts_with("mov.");
    for pc in trace_back(code, expected.collect(), only_moves).1 {
        if let Op::Load { at, .. } = &mut code[pc].op
            && at.semantics == Semantics::Plain
            && at.space != Some(Space::Constant)
        {
            at.semantics = Semantics::Atomic;
        }
    }
}

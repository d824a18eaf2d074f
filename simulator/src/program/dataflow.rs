//! What can be learnt about a kernel before it runs, by following values through its registers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Address, Callee, Extent, Instruction, MatrixAction, MbarrierOp, Op, Operand, Program, Source,
    Target, WarpgroupOp,
};
use crate::Space;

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
            Self::Warpgroup(WarpgroupOp::Multiply(product)) => product.sources(),
            Self::PartialBarrier(barrier) => {
                let vote = barrier.reduction.map(|(_, vote, _)| vote);
                [barrier.id].into_iter().chain(barrier.threads).chain(vote).collect()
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
            Self::Warpgroup(WarpgroupOp::Multiply(product)) => &product.to,
            Self::ActiveMask(to) | Self::Mbarrier(MbarrierOp { to, .. }) => {
                std::slice::from_ref(to)
            }
            Self::Collective(collective) => &collective.to,
            Self::Barrier(_) | Self::PartialBarrier(_) => {
                &[self.reduction().and_then(|(.., to)| to)]
            }
            _ => &[],
        };
        targets.iter().flatten().copied().collect()
    }
}

impl Instruction {
    /// The registers that it reads.
    pub fn inputs(&self) -> impl Iterator<Item = usize> + use<> {
        self.op.sources().into_iter().chain(self.guard).filter_map(|source| source.register())
    }
}

impl Source {
    pub fn register(&self) -> Option<usize> {
        if let Operand::Register(register) = self.operand { Some(register) } else { None }
    }
}

impl Program {
    pub fn has(&self, test: impl Fn(&Op) -> bool) -> bool {
        self.code.iter().any(|instruction| test(&instruction.op))
    }

    pub(super) fn addresses(&self) -> impl Iterator<Item = &Address> {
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
pub(super) fn trace_back(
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

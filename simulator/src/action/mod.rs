//! What an instruction does, for a reader of a listing. It need not know PTX's words.

mod computation;

pub use computation::{Computation, Number, NumberKind, Operator, Test};

use crate::Space;
use crate::arithmetic::{Opcode, Type};
use crate::program::{
    self, Address, Callee, CollectiveKind, DEPTH_BYTES, Factor, Instruction, MatrixAction, Op,
    Semantics, WARPS_OF_A_GROUP, WarpgroupOp,
};
use crate::race::{Fence, Scope};

/// What an instruction does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// It works out a value from its operands.
    Compute(Computation),
    /// It reads memory into registers.
    Load(Transfer),
    /// It writes registers to memory.
    Store(Transfer),
    /// It changes memory in one step.
    Atomic(Transfer, Update),
    /// It reads a parameter, or passes an argument or a result. That needs no memory on a card.
    Parameter(Number),
    /// `cp.async`: a load that goes to shared memory and not to a register.
    AsyncCopy(Transfer),
    /// TMA copies a whole tile into shared memory.
    BulkLoad,
    /// TMA copies a whole tile out of it.
    BulkStore,
    /// It closes a group of asynchronous copies.
    CommitCopies,
    /// It waits for such groups.
    WaitForCopies,
    /// It makes an mbarrier wait for the thread's `cp.async`s.
    TrackCopies,
    /// It asks whether an mbarrier's phase has ended.
    TestMbarrier,
    /// It sets up an mbarrier, or arrives at it.
    UpdateMbarrier,
    /// The tensor cores multiply two small matrices.
    MatrixProduct(Product),
    /// It closes a group of asynchronous products.
    CommitProducts,
    /// It waits for such groups.
    WaitForProducts {
        /// How many of the latest need not be complete.
        left_running: u64,
    },
    /// `setmaxnreg`: from here on, each thread of the warp has this many registers.
    SetRegisters(u32),
    /// It passes values between the lanes of a warp.
    Shuffle,
    /// It asks the lanes of a warp a question, or waits for them.
    Vote,
    /// It waits for other warps of the block.
    Barrier,
    /// It waits until other blocks can see the thread's stores.
    DeviceFence,
    /// It calls one of the listing's functions.
    Call,
    /// It calls `printf`, or reports a failed `assert`.
    CallDriver,
    /// A branch, a return or an exit.
    Jump,
    /// `__nanosleep`
    Sleep,
    /// A prefetch, or a fence that orders only what happens within the SM.
    Hint,
    /// None of these.
    Other,
}

/// How an instruction reaches memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Transfer {
    /// `None` if the address decides.
    pub space: Option<Space>,
    /// The type of each of its registers.
    pub element: Number,
    /// The bytes that each lane moves.
    pub bytes: usize,
    /// Whether a load goes straight to L2.
    pub skips_l1: bool,
    /// Whether the code promises that nothing writes the address while the kernel runs.
    pub is_read_only: bool,
    /// Whether the assembler may join it with an access to the next address.
    pub can_be_joined: bool,
}

/// A product on the tensor cores.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Product {
    /// M, N and K of the whole instruction. That of a `wgmma` is the work of four warps.
    pub shape: [u32; 3],
    /// The type of A's elements. tf32 is a float of 32 bits.
    pub input: Number,
    /// Whether it is a `wgmma`, which runs until it is waited for, and has B in shared memory.
    pub is_async: bool,
    /// Whether it has A there too.
    pub a_in_shared: bool,
}

/// What an atomic does to the old value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Update {
    /// It adds to it.
    Add,
    /// It takes the smaller or the larger, or combines their bits.
    Combine,
    /// It swaps it for another, or counts round in a circle.
    Replace,
}

impl Action {
    pub(crate) fn of(instruction: &Instruction) -> Self {
        let opcode = Opcode::new(&instruction.opcode);
        let transfer = |at: &Address, element| Transfer::new(&opcode, at, element);
        let is_parameter =
            ["param", "param::entry", "param::func"].iter().any(|word| opcode.has(word));
        match &instruction.op {
            Op::Compute { operation, .. } => {
                Computation::of(&opcode, operation).map_or(Self::Other, Self::Compute)
            }
            Op::Load { ty, .. } if is_parameter => Self::Parameter(Number::of(*ty)),
            Op::Store { from, .. } if is_parameter => Self::Parameter(Number::of(from[0].ty)),
            Op::Load { at, ty, .. } => Self::Load(transfer(at, *ty)),
            Op::Store { at, from } => Self::Store(transfer(at, from[0].ty)),
            Op::Atomic(atomic) => {
                Self::Atomic(transfer(&atomic.at, atomic.from[0].ty), Update::of(&opcode))
            }
            Op::AsyncCopy(copy) => Self::AsyncCopy(transfer(&copy.from, Type::U32)),
            Op::BulkCopy(copy) if copy.mbarrier.is_some() => Self::BulkLoad,
            Op::BulkCopy(_) => Self::BulkStore,
            Op::CommitCopies(_) => Self::CommitCopies,
            Op::WaitForCopies(_) => Self::WaitForCopies,
            Op::Mbarrier(op) => match op.action {
                program::Action::TrackCopies { .. } => Self::TrackCopies,
                program::Action::Test => Self::TestMbarrier,
                _ => Self::UpdateMbarrier,
            },
            Op::Matrix(op) => match &op.action {
                MatrixAction::MoveRows { at, .. } | MatrixAction::MoveTile { at, .. } => {
                    let moved = Transfer { can_be_joined: false, ..transfer(at, Type::U32) };
                    if op.to.is_empty() { Self::Store(moved) } else { Self::Load(moved) }
                }
                MatrixAction::Transpose => Self::Shuffle,
                MatrixAction::Multiply { inputs: [a, b, _], .. } => Self::MatrixProduct(Product {
                    shape: [a.rows, b.cols, a.cols].map(|side| side as u32),
                    input: Number::of(a.ty),
                    is_async: false,
                    a_in_shared: false,
                }),
            },
            Op::Warpgroup(op) => Self::of_warpgroup(op),
            Op::SetRegisters(count) => Self::SetRegisters(*count as u32),
            Op::Collective(collective) => {
                use CollectiveKind::{All, Any, Ballot, Elect, Sync, Uniform};
                let votes = matches!(collective.kind, Sync | All | Any | Uniform | Ballot | Elect);
                if votes { Self::Vote } else { Self::Shuffle }
            }
            Op::ActiveMask(_) => Self::Vote,
            Op::Barrier(_) | Op::PartialBarrier(_) => Self::Barrier,
            Op::Fence(Fence { scope: Scope::Block, .. }) | Op::ProxyFence => Self::Hint,
            Op::Fence(_) => Self::DeviceFence,
            Op::Call { callee: Callee::Printf | Callee::AssertFail, .. } => Self::CallDriver,
            Op::Call { .. } => Self::Call,
            Op::Branch(_) | Op::Switch { .. } | Op::Return | Op::Exit | Op::Trap => Self::Jump,
            Op::Nothing if opcode.name == "nanosleep" => Self::Sleep,
            Op::Nothing => Self::Hint,
            Op::Unsupported(_) => Self::Other,
        }
    }

    fn of_warpgroup(op: &WarpgroupOp) -> Self {
        match op {
            WarpgroupOp::Multiply(product) => {
                let (sums, ty) = (product.sums, product.b.ty);
                let shape = [WARPS_OF_A_GROUP * sums.rows, sums.cols, DEPTH_BYTES / ty.bytes()];
                Self::MatrixProduct(Product {
                    shape: shape.map(|side| side as u32),
                    input: Number::of(ty),
                    is_async: true,
                    a_in_shared: matches!(product.a, Factor::Shared(_)),
                })
            }
            WarpgroupOp::Fence => Self::Hint,
            WarpgroupOp::Commit => Self::CommitProducts,
            &WarpgroupOp::Wait(left_running) => Self::WaitForProducts { left_running },
        }
    }

    /// How it reaches memory, if each lane has an address of its own.
    pub fn transfer(self) -> Option<Transfer> {
        match self {
            Self::Load(it) | Self::Store(it) | Self::Atomic(it, _) | Self::AsyncCopy(it) => {
                Some(it)
            }
            _ => None,
        }
    }

    /// Whether it brings data from memory, into registers or into shared memory.
    pub fn is_load(self) -> bool {
        matches!(self, Self::Load(_) | Self::AsyncCopy(_) | Self::BulkLoad)
    }

    /// Whether TMA does it.
    pub fn is_bulk_copy(self) -> bool {
        matches!(self, Self::BulkLoad | Self::BulkStore)
    }

    /// Whether it reads or writes data in memory.
    pub fn uses_memory(self) -> bool {
        self.transfer().is_some() || self.is_bulk_copy()
    }
}

impl Transfer {
    fn new(opcode: &Opcode, at: &Address, element: Type) -> Self {
        let has_any = |words: &[&str]| words.iter().any(|word| opcode.has(word));
        // The simulator drops `volatile` where it orders nothing. A card's caches still obey it.
        let is_strong = at.semantics.is_strong() || opcode.has("volatile");
        Self {
            space: at.space,
            element: Number::of(element),
            bytes: at.bytes,
            skips_l1: has_any(&["cg", "cv", "volatile", "gpu", "sys"]),
            is_read_only: at.semantics == Semantics::ReadOnly,
            can_be_joined: !is_strong && opcode.name != "cp",
        }
    }
}

impl Update {
    fn of(opcode: &Opcode) -> Self {
        if opcode.has("add") {
            Self::Add
        } else if ["min", "max", "and", "or", "xor"].iter().any(|word| opcode.has(word)) {
            Self::Combine
        } else {
            Self::Replace
        }
    }
}

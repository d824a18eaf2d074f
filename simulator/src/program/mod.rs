//! A kernel decoded for execution: names resolved to numbers, opcodes to operations.

mod asynchronous;
mod build;
mod control;
mod dataflow;
mod decode;
mod flow;
mod frame;
mod matrix;
mod operands;
mod scope;
mod synchronization;
mod transfer;
mod validity;
mod variables;
mod warpgroup;

use std::sync::OnceLock;

use rustc_hash::FxHashSet;

pub(crate) use asynchronous::{
    Action, AsyncCopy, BulkCopy, Extent, MbarrierOp, Queue, WaitForCopies,
};
use dataflow::BranchInputs;
pub(crate) use flow::{predecessors, successors};
pub(crate) use matrix::{Fragment, MatrixAction, MatrixOp, TileShape};
pub(crate) use variables::initial_bytes;
use warpgroup::RegisterUse;
pub(crate) use warpgroup::{
    AsyncProduct, DEPTH_BYTES, Factor, ROWS_OF_A_WARP, SharedTile, WARPS_OF_A_GROUP, WarpgroupOp,
};

use crate::arithmetic::{Extension, Fold, Operation, Type, Update};
use crate::memory::Array;
use crate::race::{Fence, Scope, Synchronization};
use crate::{Location, Space};

/// A block has this many barriers. `__syncthreads` is number 0.
pub(crate) const BARRIERS: u64 = 16;

#[derive(Default)]
pub(crate) struct Program {
    /// Every function's instructions, end to end. A `pc` is an index into this.
    pub code: Vec<Instruction>,
    /// Each instruction's turn when lanes have diverged: see `flow`.
    pub rank: Vec<u32>,
    /// For each instruction, whether a barrier can still follow it.
    pub leads_to_barrier: Vec<bool>,
    /// The kernel comes first.
    pub functions: Vec<Function>,
    /// The kernel's parameters, then its `__device__` and `__constant__` variables.
    pub variables: Vec<Array>,
    /// The first is the dynamic array, which the launch sizes.
    pub shared: Vec<Slot>,
    /// The address and the slot of each shared array that a `wgmma` can reach, in rising order.
    pub near_shared: Vec<(u64, usize)>,
    pub has_async_products: bool,
    /// One for each instruction, if it has those.
    pub register_uses: Vec<RegisterUse>,
    pub parameter_bytes: Vec<usize>,
    pub parameter_offsets: Vec<usize>,
    pub static_shared_bytes: usize,
    pub uses_dynamic_shared: bool,
    pub local_bytes: usize,
    pub max_threads: Option<u64>,
    pub min_blocks: Option<u32>,
    pub max_registers: Option<u32>,
    pub required_block: Option<[u32; 3]>,
    pub source_file: Option<String>,
    /// 80 for `sm_80`.
    pub architecture: u32,
    pub synchronization: Synchronization,
    pub copies_asynchronously: bool,
    /// The stores that can only ever write one number.
    pub constant_stores: FxHashSet<usize>,
    /// Whether there are any atomics or flags. Without them, every order gives one result.
    pub threads_communicate: bool,
    /// Whether a block can see another's stores, through atomics or flags.
    pub blocks_communicate: bool,
    /// Only a block that runs for long needs this, so it is worked out then.
    branch_inputs: OnceLock<BranchInputs>,
}

#[derive(Default)]
pub(crate) struct Function {
    pub entry: usize,
    pub registers: usize,
    /// Its results, then its parameters, then its own arrays and the arguments of its calls.
    pub slots: Vec<Slot>,
    pub frame_bytes: usize,
}

/// A variable in shared or local memory.
#[derive(Clone, Default)]
pub(crate) struct Slot {
    pub name: String,
    pub offset: usize,
    pub bytes: usize,
    /// How far past a round address it starts: see `Builder::pack_shared`.
    pub misalignment: usize,
}

pub(crate) struct Instruction {
    pub guard: Option<Source>,
    pub op: Op,
    pub location: Location,
    /// The opcode and `nounroll` as they were written. Only a listing needs them.
    pub opcode: String,
    pub no_unroll: bool,
}

/// A register's number within its function. `None` discards the value.
pub(crate) type Target = Option<usize>;

pub(crate) enum Op {
    Compute {
        operation: Operation,
        from: Vec<Source>,
        to: Vec<Target>,
    },
    Load {
        at: Address,
        ty: Type,
        to: Vec<Target>,
    },
    Store {
        at: Address,
        from: Vec<Source>,
    },
    Atomic(Atomic),
    Fence(Fence),
    AsyncCopy(AsyncCopy),
    BulkCopy(Box<BulkCopy>),
    CommitCopies(Queue),
    WaitForCopies(WaitForCopies),
    Mbarrier(MbarrierOp),
    ProxyFence,
    Matrix(Box<MatrixOp>),
    Warpgroup(WarpgroupOp),
    /// `setmaxnreg`
    SetRegisters(u64),
    ActiveMask(Target),
    /// A prefetch or a pause: nothing that the model can see.
    Nothing,
    Branch(usize),
    Switch {
        index: Source,
        targets: Vec<usize>,
    },
    /// The caller's slots, in the order of the callee's.
    Call {
        callee: Callee,
        results: Vec<usize>,
        arguments: Vec<usize>,
    },
    Return,
    Exit,
    Trap,
    Barrier(Barrier),
    PartialBarrier(PartialBarrier),
    Collective(Collective),
    Unsupported(String),
}

pub(crate) struct Atomic {
    pub at: Address,
    pub update: Update,
    /// One for each element of a vector. A compare-and-swap has the expected and the new value.
    pub from: Vec<Source>,
    pub to: Vec<Target>,
    /// `add`, `min`, `exch` and so on.
    pub name: &'static str,
    pub is_compare_and_swap: bool,
    /// Whether each bit of the new value depends only on the same bit of the old one.
    pub is_bitwise: bool,
    pub is_result_used: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub operand: Operand,
    pub ty: Type,
    pub negated: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Operand {
    Register(usize),
    Constant(u64),
    /// The address of a slot in the running function's frame, plus an offset.
    Slot(usize, u64),
    Special(Special),
}

#[derive(Clone, Copy)]
pub(crate) enum Special {
    Thread(usize),
    Block(usize),
    BlockSize(usize),
    GridSize(usize),
    /// A function of the lane's number.
    OfLane(fn(u32) -> u32),
    Warp,
    Clock,
    DynamicSharedBytes,
    /// This number if the launch is cooperative, and else zero.
    IfCooperative(u32),
}

#[derive(Clone, Copy)]
pub(crate) struct Address {
    /// `None` for a generic address.
    pub space: Option<Space>,
    pub base: Source,
    pub offset: u64,
    /// The bytes that each lane moves.
    pub bytes: usize,
    pub semantics: Semantics,
    /// The threads that an atomic access reaches, and whether it is its own fence.
    pub scope: Scope,
    pub acquires: bool,
    pub releases: bool,
    /// Whether what it reads keeps a loop going.
    pub waits: bool,
}

/// What an access may assume about the accesses of other threads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Semantics {
    Plain,
    /// `ld.global.nc`: nothing writes the address while the kernel runs.
    ReadOnly,
    Volatile,
    /// The plain load that an `atomicCAS` loop starts from.
    FirstGuess,
    /// An atomic, or a load or store that is `.relaxed`, `.acquire` or `.release`.
    Atomic,
}

pub(crate) enum Callee {
    Function(usize),
    /// The functions that it could lead to, each with its address.
    Pointer {
        address: Source,
        functions: Vec<(u64, usize)>,
    },
    Printf,
    AssertFail,
}

/// `__syncthreads` and its relatives.
pub(crate) struct Barrier {
    pub id: u64,
    /// Whether every thread must reach this very instruction.
    pub aligned: bool,
    pub reduction: Option<(Reduction, Source, Target)>,
}

/// A barrier for some of a block's warps, or one whose number is in a register.
pub(crate) struct PartialBarrier {
    pub id: Source,
    /// `None` stands for all.
    pub threads: Option<Source>,
    /// `bar.sync` waits; `bar.arrive` goes on.
    pub waits: bool,
    pub reduction: Option<(Reduction, Source, Target)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Reduction {
    Count,
    All,
    Any,
}

/// An instruction that waits for the lanes in a mask and works across them.
pub(crate) struct Collective {
    pub kind: CollectiveKind,
    pub mask: Source,
    pub from: Vec<Source>,
    pub to: Vec<Target>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CollectiveKind {
    Sync,
    ShuffleUp,
    ShuffleDown,
    ShuffleXor,
    ShuffleIndex,
    All,
    Any,
    Uniform,
    Ballot,
    MatchAny,
    MatchAll,
    Reduce(Fold),
    Elect,
}

impl Program {
    pub fn function_at(&self, pc: usize) -> usize {
        self.functions.partition_point(|function| function.entry <= pc) - 1
    }

    pub fn code_of(&self, function: usize) -> std::ops::Range<usize> {
        let end = self.functions.get(function + 1).map_or(self.code.len(), |next| next.entry);
        self.functions[function].entry..end
    }
}

impl Op {
    /// What a barrier combines, its operand and where the result goes.
    pub fn reduction(&self) -> Option<(Reduction, Source, Target)> {
        match self {
            Self::Barrier(barrier) => barrier.reduction,
            Self::PartialBarrier(barrier) => barrier.reduction,
            _ => None,
        }
    }

    pub fn needs_whole_warp(&self) -> bool {
        matches!(self, Self::Matrix(_) | Self::Warpgroup(_) | Self::SetRegisters(_))
    }

    fn may_sync_lanes(&self) -> bool {
        matches!(
            self,
            Self::Collective(Collective { kind: CollectiveKind::Sync, .. }) | Self::Matrix(_)
        )
    }
}

impl Semantics {
    /// Whether the access expects other threads to use its address meanwhile. The word is PTX's.
    #[inline(always)]
    pub fn is_strong(self) -> bool {
        matches!(self, Self::Volatile | Self::FirstGuess | Self::Atomic)
    }
}

impl Source {
    /// What turns the bits in a register into this operand's value.
    #[inline(always)]
    pub fn extension(&self) -> Extension {
        self.ty.extension().negated(self.negated)
    }
}

impl Address {
    /// An access that is neither atomic nor `volatile`.
    pub fn plain(space: Option<Space>, base: Source, bytes: usize) -> Self {
        Self {
            space,
            base,
            offset: 0,
            bytes,
            semantics: Semantics::Plain,
            scope: Scope::Device,
            acquires: false,
            releases: false,
            waits: false,
        }
    }

    fn may_reach(&self, space: Space) -> bool {
        self.space.is_none_or(|named| named == space)
    }
}

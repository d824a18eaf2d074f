//! Executes a program: a grid of blocks, each a set of warps, each a set of diverged paths.

mod access;
mod async_copy;
mod async_product;
mod atomic;
mod barrier;
mod block;
mod bulk_copy;
mod call;
mod claims;
mod collective;
mod compute;
mod count;
mod coverage;
mod descriptor;
mod events;
mod grid;
mod locate;
mod matrix;
mod mbarrier;
mod merge;
mod named_barrier;
mod pattern;
mod plain_access;
mod printf;
mod probe;
mod product;
mod quick_load;
mod record;
mod registers;
mod schedule;
mod sharing;
mod stray;
mod tile_requests;
mod timeout;
mod touched;
mod trace;
mod transfer;
mod trials;
mod turns;
mod undefined;
mod warp;
mod warpgroup;
mod watch;

pub(crate) use collective::source_lane;
pub(crate) use events::events;
pub(crate) use grid::run;
pub(crate) use probe::{Prober, faults_of};
pub use trace::Executed;
pub(crate) use trace::trace;

use crate::lanes::WARP;
use crate::launch::coordinates;
use crate::program::{Op, Program};
use crate::race::Stamp;
use crate::{Access, Actor, Fault, Launch, limits};

/// A fault from which the block cannot go on. It has been reported already.
struct Halt;

type Step<T = ()> = Result<T, Halt>;

pub(crate) fn actor(
    program: &Program,
    launch: &Launch,
    block: u32,
    thread: usize,
    pc: usize,
) -> Actor {
    Actor {
        location: program.code[pc].location,
        block: coordinates(block, launch.grid),
        thread: coordinates(thread as u32, launch.block),
        warp: (thread / WARP) as u32,
    }
}

/// Keeps the first of each fault. A flood of one kind leaves room for the other kinds.
fn keep_if_new(faults: &mut Vec<Fault>, fault: Fault) {
    let kind = std::mem::discriminant(&fault.problem);
    let has_room = faults.len() < limits::FAULTS
        || faults.iter().all(|kept| std::mem::discriminant(&kept.problem) != kind);
    if has_room && !faults.iter().any(|kept| fault.repeats(kept)) {
        faults.push(fault);
    }
}

/// What a race calls the access of this instruction.
fn access_of(program: &Program, stamp: Stamp) -> Access {
    match (&program.code[stamp.pc()].op, stamp.kind().access()) {
        (Op::Store { .. }, _) => Access::Write,
        (_, access) => access,
    }
}

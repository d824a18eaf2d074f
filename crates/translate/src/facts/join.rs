//! Joins accesses to neighbouring bytes into one wide access.
//!
//! The optimiser splits a `float4` into four floats, and leaves it to the back end to put them
//! together again. Joined loads happen where the first one stood, and stores where the last did.

use std::collections::BTreeMap;

use super::Facts;
use super::origins::Origin;
use crate::ir::{Block, Instruction, Kind, Operation};

const WIDTHS: [i64; 4] = [16, 8, 4, 2];
/// Accesses are only joined across this many others, which bounds the work.
const REACH: usize = 1024;

/// Loads or stores that become one.
pub struct Joined {
    /// Their places in the block, in the order of their addresses.
    pub members: Vec<usize>,
    /// The one in whose place they all happen.
    pub leader: usize,
    /// How far the leader's bytes lie from the start, and the bytes in all.
    pub leader_offset: i64,
    pub bytes: u64,
}

struct Access<'a> {
    /// Its place in the block, and where it happens once it has been joined.
    index: usize,
    moved_to: usize,
    is_store: bool,
    origin: Origin<'a>,
    /// Accesses of one family have addresses that differ only by their offsets.
    family: usize,
    offset: i64,
    bytes: i64,
    align: u64,
    element_bits: u32,
    is_joined: bool,
}

impl<'a> Facts<'a> {
    pub fn joined_accesses(&self, block: &'a Block) -> Vec<Joined> {
        let mut joined = Vec::new();
        if !self.is_optimised() {
            return joined;
        }
        let (mut families, mut run) = (BTreeMap::new(), Vec::new());
        for (index, Instruction { operation, .. }) in block.instructions.iter().enumerate() {
            if !touches_memory(operation) {
                continue;
            }
            let access = self.access(index, operation, |sum| {
                let next = families.len();
                *families.entry(sum).or_insert(next)
            });
            // Nothing moves across a barrier, a call or a volatile access.
            let ends_the_run = access.is_none() || run.len() == REACH;
            if ends_the_run {
                joined.extend(self.join(&mut std::mem::take(&mut run)));
            }
            run.extend(access);
        }
        joined.extend(self.join(&mut run));
        joined
    }

    /// `None` unless it is a plain load or store of whole elements.
    fn access(
        &self,
        index: usize,
        operation: &'a Operation,
        family_of: impl FnOnce(super::linear::Terms<'a>) -> usize,
    ) -> Option<Access<'a>> {
        let (at, ty, is_store) = match (&operation.kind, &operation.operands[..]) {
            _ if operation.attributes.has("volatile") => return None,
            (Kind::Load, [at]) => (at, &operation.ty, false),
            (Kind::Store, [at, value]) => (at, &value.ty, true),
            _ => return None,
        };
        let (element, sum) = (ty.element(), self.sum(at)?);
        let is_whole = element.is_scalar() && u64::from(element.bits()) == 8 * element.bytes();
        is_whole.then_some(())?;
        Some(Access {
            index,
            moved_to: index,
            is_store,
            origin: self.origin(at)?,
            offset: sum.constant,
            bytes: ty.parts().ok()?.len() as i64 * element.bytes() as i64,
            align: sum.align().max(operation.attributes.align?),
            family: family_of(sum.terms),
            element_bits: element.bits(),
            is_joined: false,
        })
    }

    fn join(&self, run: &mut [Access]) -> Vec<Joined> {
        let mut joined = Vec::new();
        for bytes in WIDTHS {
            for start in 0..run.len() {
                let Some(members) = neighbours(run, start, bytes) else { continue };
                let leader = match run[start].is_store {
                    true => members.iter().max(),
                    false => members.iter().min(),
                };
                let Some(leader) = leader.map(|&at| &run[at]) else { continue };
                let (leader_offset, leader) = (leader.offset - run[start].offset, leader.index);
                if !members.iter().all(|&at| self.can_move(run, at, leader)) {
                    continue;
                }
                for &at in &members {
                    (run[at].moved_to, run[at].is_joined) = (leader, true);
                }
                let members = members.into_iter().map(|at| run[at].index).collect();
                joined.push(Joined { members, leader, leader_offset, bytes: bytes as u64 });
            }
        }
        joined
    }

    /// Whether an access passes nothing that it depends on, on its way to another place.
    fn can_move(&self, run: &[Access], at: usize, to: usize) -> bool {
        let moving = &run[at];
        let way = moving.index.min(to)..=moving.index.max(to);
        let mut passed =
            run.iter().filter(|it| it.index != moving.index && way.contains(&it.moved_to));
        passed.all(|other| {
            let distance = other.offset.wrapping_sub(moving.offset);
            let is_beside = distance >= moving.bytes || distance <= -other.bytes;
            !moving.is_store && !other.is_store
                || moving.family == other.family && is_beside
                || self.are_apart(moving.origin, other.origin)
        })
    }
}

/// Two or more accesses that fill so many aligned bytes from `start` on, with no gap.
fn neighbours(run: &[Access], start: usize, bytes: i64) -> Option<Vec<usize>> {
    let first = &run[start];
    if first.is_joined || first.bytes >= bytes || first.align < bytes as u64 {
        return None;
    }
    let kind = |it: &Access| (it.family, it.origin.space, it.is_store, it.element_bits);
    let (mut members, mut filled) = (vec![start], first.bytes);
    while filled < bytes {
        let fits = |&at: &usize| {
            let next = &run[at];
            !next.is_joined
                && next.offset.wrapping_sub(first.offset) == filled
                && kind(next) == kind(first)
        };
        let next = (0..run.len()).filter(fits).min_by_key(|at| at.abs_diff(start))?;
        filled += run[next].bytes;
        members.push(next);
    }
    (filled == bytes).then_some(members)
}

pub(super) fn touches_memory(operation: &Operation) -> bool {
    /// The intrinsics of LLVM itself only compute, except for those that start so.
    const WITH_EFFECTS: [&str; 3] = ["llvm.nvvm.", "llvm.mem", "llvm.trap"];
    let only_computes = |name: &str| {
        name.starts_with("llvm.") && !WITH_EFFECTS.iter().any(|start| name.starts_with(start))
            || name.starts_with("llvm.nvvm.prmt")
            || name.starts_with("llvm.nvvm.read.ptx.sreg.") && !name.contains("clock")
    };
    match &operation.kind {
        Kind::Load | Kind::Store => true,
        Kind::Call(_) => !operation.callee().is_some_and(only_computes),
        Kind::Assembly { constraints, .. } => constraints.contains("~{memory}"),
        _ => false,
    }
}

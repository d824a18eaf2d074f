//! Joins neighbouring accesses to shared or constant memory, as the assembler does.
//!
//! The assembler lays out these two itself, so it knows which addresses are aligned. It does
//! not know that of global memory.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use simulator::Space;
use simulator::action::{Action, Operator};
use simulator::cost::Request;
use simulator::trace::Input;

use super::{Event, LANES};
use crate::code::{Code, Op};

/// The bytes of the widest access.
const WIDEST: usize = 16;

/// What an instruction's addresses were like.
#[derive(Clone, Copy)]
struct Seen {
    bytes: usize,
    /// The bits that were set in any of them.
    address_bits: u64,
    /// The bits in which two lanes of one request differed.
    lane_bits: u64,
}

pub(super) fn join_shared_accesses(code: &Code, warps: &mut [Vec<Event>]) {
    let mut seen = BTreeMap::<usize, Seen>::new();
    for event in warps.iter().flatten() {
        if let Some(request) = event.access.as_ref().and_then(|access| access.shared.as_ref()) {
            let new = Seen { bytes: request.bytes(), address_bits: 0, lane_bits: 0 };
            let seen = seen.entry(event.pc).or_insert(new);
            for address in addresses(request) {
                seen.address_bits |= address;
                seen.lane_bits |= address ^ addresses(request).next().unwrap_or(0);
            }
        }
    }
    let widths = widths(code, &seen);
    let walks: FxHashSet<_> =
        seen.iter().filter(|&(&pc, &it)| walks_a_row(code, pc, it)).map(|it| *it.0).collect();
    for event in warps.iter_mut().flatten() {
        let Some(access) = &mut event.access else { continue };
        let Some(request) = access.shared.take() else { continue };
        let starts_a_piece = addresses(&request).all(|address| address % WIDEST as u64 == 0);
        let across_trips =
            walks.contains(&event.pc).then_some(if starts_a_piece { &WIDEST } else { &0 });
        match across_trips.or(widths.get(&event.pc)) {
            Some(0) => (event.is_joined, access.wavefronts) = (true, Default::default()),
            Some(_) if code.ops[event.pc].is_in(Space::Constant) => {}
            Some(&bytes) => {
                let is_load = code.ops[event.pc].action.is_load();
                let kind = if is_load { simulator::Access::Read } else { simulator::Access::Write };
                let wide = Request::new(kind, bytes, |lane| request.address(lane));
                access.wavefronts = wide.wavefronts();
            }
            None => {}
        }
    }
}

fn addresses(request: &Request) -> impl Iterator<Item = u64> {
    (0..LANES).filter_map(|lane| request.address(lane))
}

/// Whether a load moves on by less than the widest one on each trip of a loop that is written out.
/// The loads of several trips are then joined, if all lanes are at the same place in their pieces.
fn walks_a_row(code: &Code, pc: usize, seen: Seen) -> bool {
    let op = &code.ops[pc];
    let steps = op.address().into_iter().flat_map(|address| &code.writers[address]);
    let is_a_short_step = |step: &Op| {
        let is_short = |bytes| bytes == 4 || bytes == 8;
        step.is_integer(Operator::Add)
            && step.reads == step.writes
            && step.constant().is_some_and(is_short)
    };
    op.is_written_out
        && op.is_in(Space::Shared)
        && matches!(op.action, Action::Load(it) if it.can_be_joined)
        && seen.lane_bits.is_multiple_of(WIDEST as u64)
        && steps.map(|&step| &code.ops[step]).any(is_a_short_step)
}

/// The new width of each instruction that is joined: 0 for all but the first of each group.
fn widths(code: &Code, seen: &BTreeMap<usize, Seen>) -> FxHashMap<usize, usize> {
    // Accesses can be joined within a stretch that has no jump, and no access of the other kind.
    let mut by_address = FxHashMap::<(usize, Input, i64), usize>::default();
    let (mut stretch, mut was_load) = (0, true);
    let mut candidates = Vec::new();
    for (pc, op) in code.ops.iter().enumerate() {
        let is_shared = seen.contains_key(&pc);
        if op.orders_the_code() || is_shared && op.action.is_load() != was_load {
            stretch += 1;
        }
        if is_shared {
            was_load = op.action.is_load();
        }
        if is_shared
            && matches!(op.action, Action::Load(it) | Action::Store(it) if it.can_be_joined)
        {
            let key = (stretch, op.instruction.inputs[0], op.instruction.offset);
            by_address.insert(key, pc);
            candidates.push((pc, key));
        }
    }

    let mut widths = FxHashMap::default();
    for wide in [WIDEST, 8] {
        for &(pc, (stretch, base, offset)) in &candidates {
            let Seen { bytes, address_bits, .. } = seen[&pc];
            let widest = if code.ops[pc].is_in(Space::Constant) { 8 } else { WIDEST };
            if wide > widest || bytes < 4 || bytes >= wide || address_bits % wide as u64 != 0 {
                continue;
            }
            let part = |from: usize| {
                let part = *by_address.get(&(stretch, base, offset.wrapping_add(from as i64)))?;
                (seen[&part].bytes == bytes && !widths.contains_key(&part)).then_some(part)
            };
            if let Some(parts) = (0..wide).step_by(bytes).map(part).collect::<Option<Vec<_>>>() {
                widths.extend(parts.iter().map(|&part| (part, 0)));
                widths.insert(parts[0], wide);
            }
        }
    }
    widths
}

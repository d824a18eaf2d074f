//! Atomics and lookups of constants, in which the lanes of a warp take turns.

use rustc_hash::FxHashMap;
use simulator::action::{Action, Update};
use simulator::cost::{BANKS, Cost, Request, SECTOR_BYTES};

use super::Event;
use super::access::sorted_addresses;
use crate::code::Op;

/// The cache for constants fetches this much at a time.
pub(crate) const CONSTANT_LINE_BYTES: u64 = 64;
/// A load and a compare-and-swap take this many passes through the banks, on 32 and on 64 bits.
const WAVEFRONTS_PER_TRY: u64 = 3;
const WAVEFRONTS_PER_LONG_TRY: u64 = 5;

/// How the lanes of one instruction took turns.
pub(crate) enum Turns {
    /// An atomic in global memory: each sector, with the most lanes that share an address in it.
    InL2(Vec<(u64, u64)>),
    /// Shared memory has no atomic for floats or for 64 bits. The assembler writes a loop with a
    /// load and a compare-and-swap, and on each try one lane in each bank gets through.
    Retries(Retries),
    /// Constant memory serves one address at a time.
    Constants { addresses: u64, lines: Vec<u64> },
}

pub(crate) struct Retries {
    /// The tries that the warp needs if it is alone.
    pub tries: u64,
    /// The passes that it makes again each time that another warp gets in first.
    pub passes_at_stake: u64,
    addresses: Vec<u64>,
    /// How many of its lanes use an average one of them.
    pub lanes_at_an_address: f64,
    /// The other warps that use an average one of its addresses in the same step.
    pub rivals: f64,
}

impl Turns {
    pub(super) fn in_global(op: &Op, request: &Request) -> Self {
        let addresses = sorted_addresses(request);
        let in_sector = |lanes: &[u64]| {
            let turns = if is_combined_first(op) { 1 } else { longest_run(lanes) };
            (lanes[0] / SECTOR_BYTES, turns)
        };
        let sectors = addresses.chunk_by(|a, b| a / SECTOR_BYTES == b / SECTOR_BYTES);
        Self::InL2(sectors.map(in_sector).collect())
    }

    /// The passes through the banks if no other warp is in the way, and any retries.
    pub(super) fn in_shared(op: &Op, request: &Request) -> (Cost, Option<Self>) {
        let (mut addresses, bytes) = (sorted_addresses(request), request.bytes().max(4) as u64);
        let mut banks: Vec<_> = addresses.iter().map(|it| it / bytes % BANKS as u64).collect();
        banks.sort_unstable();
        let (tries, as_a_load) = (longest_run(&banks), request.wavefronts());
        let Action::Atomic(transfer, update) = op.action else { return (as_a_load, None) };

        let is_word = !transfer.element.is_float() && transfer.bytes == 4;
        // The banks can count the lanes that add one at an address, and add them all at once.
        let counts = is_word && update == Update::Add && op.constant() == Some(1);
        if is_combined_first(op) || counts && !op.is_result_used {
            return (as_a_load, None);
        }
        if is_word || update == Update::Replace {
            return (Cost { actual: tries, ideal: 1 }, None);
        }
        let each = if bytes > 4 { WAVEFRONTS_PER_LONG_TRY } else { WAVEFRONTS_PER_TRY };
        let plain_tries = |tries: u64| tries * each;
        // Each try loads the words that are left, so its bank conflicts get fewer.
        let conflicts = as_a_load.waste() * (as_a_load.actual / as_a_load.ideal.max(1)) / 2;
        let actual = plain_tries(tries) + conflicts + as_a_load.ideal.saturating_sub(1);
        let passes_at_stake = plain_tries(longest_run(&addresses));
        let lanes = addresses.len() as f64;
        addresses.dedup();
        let lanes_at_an_address = lanes / addresses.len().max(1) as f64;
        let retries =
            Retries { tries, passes_at_stake, addresses, lanes_at_an_address, rivals: 0.0 };
        (Cost { actual, ideal: plain_tries(1) }, Some(Self::Retries(retries)))
    }

    pub(super) fn at_constants(request: &Request) -> Self {
        let mut addresses = sorted_addresses(request);
        addresses.dedup();
        let mut lines: Vec<_> = addresses.iter().map(|it| it / CONSTANT_LINE_BYTES).collect();
        lines.dedup();
        Self::Constants { addresses: addresses.len() as u64, lines }
    }
}

/// If the assembler can tell that all lanes have one address, it has the warp combine its 32-bit
/// integers first, and lets one lane do the atomic.
fn is_combined_first(op: &Op) -> bool {
    let Action::Atomic(transfer, update) = op.action else { return false };
    let is_word = !transfer.element.is_float() && transfer.bytes == 4;
    let counts = !transfer.element.is_float() && update == Update::Add && op.constant().is_some();
    op.has_one_address && (is_word && update != Update::Replace || counts)
}

fn longest_run(sorted: &[u64]) -> u64 {
    sorted.chunk_by(|a, b| a == b).map(<[u64]>::len).max().unwrap_or(0) as u64
}

/// The warps of a block advance side by side, so the third run of an instruction in one warp meets
/// its third run in each of the others.
pub(super) fn count_rivals(warps: &mut [Vec<Event>]) {
    let mut steps = Vec::new();
    for events in warps {
        let mut runs = FxHashMap::<usize, u32>::default();
        for Event { pc, access, .. } in events {
            if let Some(Turns::Retries(retries)) = access.as_mut().and_then(|it| it.turns.as_mut())
            {
                let run = runs.entry(*pc).or_default();
                *run += 1;
                steps.push(((*pc, *run), retries));
            }
        }
    }
    let mut users = FxHashMap::<_, f64>::default();
    for (step, retries) in &steps {
        retries.addresses.iter().for_each(|&at| *users.entry((*step, at)).or_default() += 1.0);
    }
    for (step, retries) in steps {
        let others: f64 = retries.addresses.iter().map(|&at| users[&(step, at)] - 1.0).sum();
        retries.rivals = others / retries.addresses.len().max(1) as f64;
    }
}

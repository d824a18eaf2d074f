//! What each piece of unfinished work does to memory, and where two of them clash.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use rangemap::RangeSet;
use simulator::{Access, Buffer};

use super::{Lane, Lanes, Ticket, Turn};
use crate::host::Origin;

/// A new use is compared with this many of its lane's latest, to see whether it replaces one.
const LOOK_BACK: usize = 16;

/// The part of a buffer that some work touches.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Bytes {
    pub sure: RangeSet<usize>,
    /// Those, and any that it may touch.
    possible: RangeSet<usize>,
}

impl Bytes {
    pub fn exactly(runs: impl IntoIterator<Item = Range<usize>>) -> Self {
        let sure: RangeSet<_> = runs.into_iter().filter(|run| !run.is_empty()).collect();
        Self { possible: sure.clone(), sure }
    }

    /// The first byte and the last, and some of those between.
    pub fn from_first_to_last(run: Range<usize>) -> Self {
        let ends = [run.start..run.start + 1, run.end - 1..run.end];
        Self { sure: ends.into_iter().collect(), possible: [run].into_iter().collect() }
    }
}

/// What a piece of work does to one buffer.
#[derive(Debug, Clone)]
pub(crate) struct Use {
    pub ticket: Ticket,
    pub by: Origin,
    pub access: Access,
    /// As in "reads" or "frees".
    pub verb: &'static str,
    pub bytes: Bytes,
    /// The bytes that the host could reach, and must leave alone until it has waited.
    pub closed: RangeSet<usize>,
}

/// An earlier use that nothing orders against a new one.
pub(crate) struct Clash {
    pub with: Use,
    /// A byte that both are sure to touch.
    pub byte: Option<usize>,
}

impl Use {
    pub fn new(turn: &Turn, by: &Origin, access: Access, bytes: Bytes) -> Self {
        let verb = match access {
            Access::Read => "reads",
            Access::Write => "writes",
            Access::Atomic => "updates",
        };
        Self { ticket: turn.ticket, by: by.clone(), access, verb, bytes, closed: RangeSet::new() }
    }

    fn may_clash_with(&self, other: &Self) -> bool {
        let commute = self.access == other.access && self.access != Access::Write;
        !commute && first_shared(&self.bytes.possible, &other.bytes.possible).is_some()
    }
}

fn first_shared(these: &RangeSet<usize>, those: &RangeSet<usize>) -> Option<usize> {
    these.iter().find_map(|run| Some(those.overlapping(run).next()?.start.max(run.start)))
}

/// The uses of all work that the host has not waited for. Each lane's are in order.
#[derive(Debug, Clone, Default)]
pub(crate) struct Uses(BTreeMap<Buffer, BTreeMap<Lane, VecDeque<Use>>>);

impl Uses {
    /// Notes a use, and finds an earlier one that may run at the same time.
    pub fn add(&mut self, buffer: Buffer, turn: &Turn, new: Use) -> Option<Clash> {
        let lanes = self.0.entry(buffer).or_default();
        let others = lanes.iter().filter(|(lane, _)| **lane != turn.ticket.lane);
        let unordered = others
            .flat_map(|(_, uses)| uses.iter().rev().take_while(|old| !turn.after.has(old.ticket)));
        let clash = unordered
            .filter(|old| old.may_clash_with(&new))
            .map(|old| (first_shared(&old.bytes.sure, &new.bytes.sure), old))
            .min_by_key(|(byte, _)| byte.is_none())
            .map(|(byte, old)| Clash { with: old.clone(), byte });

        // Whatever would clash with the same use of a loop's last round clashes with this one too.
        let own = lanes.entry(turn.ticket.lane).or_default();
        let is_repeated = |old: &Use| (old.access, &old.bytes) == (new.access, &new.bytes);
        if let Some(age) = own.iter().rev().take(LOOK_BACK).position(is_repeated) {
            own.remove(own.len() - 1 - age);
        }
        own.push_back(new);
        clash
    }

    pub fn buffers(&self) -> impl Iterator<Item = Buffer> {
        self.0.keys().copied()
    }

    pub fn of(&self, buffer: Buffer) -> impl Iterator<Item = &Use> {
        self.0.get(&buffer).into_iter().flat_map(|lanes| lanes.values().flatten())
    }

    /// The uses of a buffer that keep the host out of any of these bytes, each with the first.
    pub fn in_the_way(
        &self,
        buffer: Buffer,
        bytes: Range<usize>,
    ) -> impl Iterator<Item = (&Use, usize)> {
        self.of(buffer).filter_map(move |it| {
            Some((it, it.closed.overlapping(&bytes).next()?.start.max(bytes.start)))
        })
    }

    /// The uses that pass `which` no longer keep the host out of these bytes.
    pub fn open(&mut self, buffer: Buffer, bytes: Range<usize>, which: impl Fn(&Use) -> bool) {
        let lanes = self.0.get_mut(&buffer).into_iter().flat_map(BTreeMap::values_mut);
        lanes.flatten().filter(|it| which(it)).for_each(|it| it.closed.remove(bytes.clone()));
    }

    /// One report of the host's being there too early is enough.
    pub fn let_host_in(&mut self, buffer: Buffer) {
        self.open(buffer, 0..usize::MAX, |_| true);
    }

    pub fn drop_those_waited_for(&mut self, order: &Lanes) {
        for lanes in self.0.values_mut() {
            for uses in lanes.values_mut() {
                uses.drain(..uses.partition_point(|it| order.was_waited_for(it.ticket)));
            }
            lanes.retain(|_, uses| !uses.is_empty());
        }
        self.0.retain(|_, lanes| !lanes.is_empty());
    }
}

//! Memory that remembers who has read and written it.

use std::ops::Range;

use super::kind::Clash;
use super::sets::{AccessSet, Lists};
use super::{Clock, Kind, Stamp};
use crate::Access;
use crate::lanes::{Lanes, Mask, members};
use crate::memory::{Bytes, Datum, WORD};

/// The kinds from this one on are rare, and each has a list of its own.
const FIRST_RARE_KIND: usize = Kind::VolatileRead as usize;
const RARE_KINDS: usize = Kind::ALL.len() + 1 - FIRST_RARE_KIND;

/// An earlier access that a new one is not sure to follow.
#[derive(Clone, Copy)]
pub(crate) enum Conflict {
    Race(Stamp),
    /// Both write one value. That does no harm, unless another input would make the values differ.
    SameValue(Stamp),
}

/// Lanes, each with its conflict.
type Conflicts = Vec<(usize, Conflict)>;

pub(crate) struct Watched {
    bytes: Bytes,
    granule_bits: u32,
    /// One for each granule.
    histories: Vec<History>,
    /// For each rare kind, each granule's accesses. A list is only as long as it needs to be.
    rare: [Vec<AccessSet>; RARE_KINDS],
    has_rare: bool,
    lists: Lists,
}

#[derive(Clone, Copy, Default)]
struct History {
    reads: AccessSet,
    /// The latest plain or `volatile` writes. All are of one kind, and stored one value.
    writes: AccessSet,
    /// The writes before those. An access that may meet `writes` can still race with these.
    overwritten: AccessSet,
}

impl Watched {
    pub fn new(granule: usize) -> Self {
        let (bytes, histories, rare, has_rare, lists) = Default::default();
        Self { bytes, granule_bits: granule.ilog2(), histories, rare, has_rare, lists }
    }

    pub fn granule(&self) -> usize {
        1 << self.granule_bits
    }

    fn granules(&self, offset: usize, len: usize) -> Range<usize> {
        offset >> self.granule_bits..(offset + len + self.granule() - 1) >> self.granule_bits
    }

    /// Becomes `len` bytes that nothing has touched.
    pub fn reset(&mut self, len: usize, junk: u8) {
        self.bytes.reset(0, len, junk);
        self.lists.clear();
        self.rare.iter_mut().for_each(Vec::clear);
        self.has_rare = false;
        self.histories.clear();
        self.histories.resize(len.div_ceil(self.granule()), History::default());
    }

    /// Adds whole granules at the end, and tells where they start.
    #[inline]
    pub fn append(&mut self, bytes: &[u8], undefined: &[u8]) -> usize {
        let start = self.bytes.len();
        self.bytes.append(bytes, undefined);
        self.histories.resize(self.bytes.len() >> self.granule_bits, History::default());
        start
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// Reads without leaving a trace.
    #[inline(always)]
    pub fn peek(&self, offset: usize, len: usize) -> Datum {
        self.bytes.read(offset, len)
    }

    /// Notes a read, and returns a write that it races with.
    #[inline(always)]
    pub fn read(&mut self, offset: usize, len: usize, new: Stamp, clock: &Clock) -> Option<Stamp> {
        self.granules(offset, len).fold(None, |race, granule| {
            race.or(match new.kind() {
                Kind::Read => self.read_granule(granule, new, clock),
                _ => self.note_rare(granule, new, clock),
            })
        })
    }

    /// Notes a plain read, and leaves it to the caller to look for a write that it races with.
    pub fn note_read(&mut self, offset: usize, len: usize, new: Stamp, clock: &Clock) {
        for granule in self.granules(offset, len) {
            self.lists.add(&mut self.histories[granule].reads, new, clock);
        }
    }

    /// Notes a plain read by each of `lanes`. `first` is the stamp that lane 0 would have.
    pub fn read_for_warp(
        &mut self,
        positions: &Lanes,
        lanes: Mask,
        len: usize,
        first: Stamp,
        clock: &Clock,
    ) -> Conflicts {
        let mut races = Vec::new();
        for skipped in 0..len >> self.granule_bits {
            for lane in members(lanes) {
                let granule = (positions[lane] as usize >> self.granule_bits) + skipped;
                if let Some(write) = self.read_granule(granule, first.plus_lanes(lane), clock) {
                    races.push((lane, Conflict::Race(write)));
                }
            }
        }
        races
    }

    #[inline(always)]
    fn read_granule(&mut self, granule: usize, new: Stamp, clock: &Clock) -> Option<Stamp> {
        let history = &mut self.histories[granule];
        self.lists.add(&mut history.reads, new, clock);
        let race =
            self.lists.find_unordered(history.writes, new, granule << self.granule_bits, clock);
        if self.has_rare { race.or_else(|| self.find_rare(granule, new, clock)) } else { race }
    }

    /// An access of a rare kind that `new` races with.
    #[inline(never)]
    fn find_rare(&self, granule: usize, new: Stamp, clock: &Clock) -> Option<Stamp> {
        let position = granule << self.granule_bits;
        self.rare.iter().zip(&Kind::ALL[FIRST_RARE_KIND - 1..]).find_map(|(sets, kind)| {
            let set = sets.get(granule).filter(|_| kind.clash(new.kind()) != Clash::Never)?;
            self.lists.find_unordered(*set, new, position, clock)
        })
    }

    /// Notes an access of a rare kind, and returns one that it races with.
    fn note_rare(&mut self, granule: usize, new: Stamp, clock: &Clock) -> Option<Stamp> {
        let (History { reads, writes, overwritten }, kind) = (self.histories[granule], new.kind());
        let reads = if kind.access() == Access::Read { AccessSet::default() } else { reads };
        let position = granule << self.granule_bits;
        let find = |set| self.lists.find_unordered(set, new, position, clock);
        let race = [writes, overwritten, reads].into_iter().find_map(find);
        let race = race.or_else(|| self.find_rare(granule, new, clock));

        if kind.is_update() {
            // It has seen the atomics before it, so whoever follows it follows them too.
            let blind = if kind.is_block_scoped() { Kind::BlockWrite } else { Kind::AtomicWrite };
            for seen in [blind, kind] {
                if let Some(set) = self.rare[seen as usize - FIRST_RARE_KIND].get_mut(granule) {
                    self.lists.discard(std::mem::take(set));
                }
            }
        }
        let sets = &mut self.rare[kind as usize - FIRST_RARE_KIND];
        sets.resize(sets.len().max(granule + 1), AccessSet::default());
        self.lists.add(&mut sets[granule], new, clock);
        self.has_rare = true;
        race
    }

    /// Stores, and returns an access that this write conflicts with.
    #[inline(always)]
    pub fn write(
        &mut self,
        offset: usize,
        len: usize,
        datum: Datum,
        new: Stamp,
        clock: &Clock,
    ) -> Option<Conflict> {
        let (changed, bits) = (self.bytes.read(offset, len).bits ^ datum.bits, 8 * self.granule());
        self.bytes.write(offset, len, datum);
        let mut conflicts = None;
        for (granule, shift) in self.granules(offset, len).zip((0..).step_by(bits)) {
            let same_value = (changed >> shift) as u64 & ((1 << bits) - 1) == 0;
            let conflict = match new.kind().access() {
                Access::Write => self.write_granule(granule, same_value, new, clock),
                _ => self.note_rare(granule, new, clock).map(Conflict::Race),
            };
            if !matches!(conflicts, Some(Conflict::Race(_))) {
                conflicts = conflict.or(conflicts);
            }
        }
        conflicts
    }

    /// A plain store of defined bytes by each of `lanes`. Also tells whether any byte changed.
    pub fn write_for_warp(
        &mut self,
        positions: &Lanes,
        lanes: Mask,
        len: usize,
        words: &[Lanes; 2],
        first: Stamp,
        clock: &Clock,
    ) -> (bool, Conflicts) {
        let (mut any_changed, mut races) = (0, Vec::new());
        let (width, bits) = (len.min(WORD), 8 * self.granule());
        for (skipped, words) in (0..len).step_by(WORD).zip(words) {
            for lane in members(lanes) {
                let offset = positions[lane] as usize + skipped;
                let mut changed = match width {
                    4 => self.bytes.replace::<4>(offset, words[lane]),
                    8 => self.bytes.replace::<8>(offset, words[lane]),
                    2 => self.bytes.replace::<2>(offset, words[lane]),
                    _ => self.bytes.replace::<1>(offset, words[lane]),
                };
                any_changed |= changed;
                for granule in self.granules(offset, width) {
                    let same_value = changed & ((1 << bits) - 1) == 0;
                    changed >>= bits;
                    if let Some(other) =
                        self.write_granule(granule, same_value, first.plus_lanes(lane), clock)
                    {
                        races.push((lane, other));
                    }
                }
            }
        }
        (any_changed != 0, races)
    }

    #[inline(always)]
    fn write_granule(
        &mut self,
        granule: usize,
        same_value: bool,
        new: Stamp,
        clock: &Clock,
    ) -> Option<Conflict> {
        let (history, lists) = (&mut self.histories[granule], &mut self.lists);
        let position = granule << self.granule_bits;
        let mut race = lists.find_unordered(history.reads, new, position, clock);
        let mut equal = None;
        if let Some(latest) = lists.any(history.writes) {
            let unordered = lists.find_unordered(history.writes, new, position, clock);
            if same_value && latest.has_kind_of(new) {
                equal = unordered;
                race = race.or(lists.find_unordered(history.overwritten, new, position, clock));
            } else {
                race = race.or(unordered);
                // The older writes came before these, so these can stand for them. But a
                // `volatile` write cannot stand for a plain one, which races with more.
                let is_plain = |write: Stamp| write.kind() == Kind::Write;
                let mut replaced = std::mem::take(&mut history.writes);
                if is_plain(latest) || !lists.any(history.overwritten).is_some_and(is_plain) {
                    std::mem::swap(&mut history.overwritten, &mut replaced);
                }
                lists.discard(replaced);
            }
        }
        lists.add(&mut history.writes, new, clock);
        if self.has_rare {
            race = race.or_else(|| self.find_rare(granule, new, clock));
        }
        race.map(Conflict::Race).or(equal.map(Conflict::SameValue))
    }

    /// Gives the access of an asynchronous copy the stamp of its completion.
    pub fn complete(&mut self, offset: usize, len: usize, in_flight: Stamp, completed: Stamp) {
        let granules = self.granules(offset, len);
        for history in &mut self.histories[granules] {
            self.lists.replace(&mut history.reads, in_flight, completed);
            self.lists.replace(&mut history.writes, in_flight, completed);
            self.lists.replace(&mut history.overwritten, in_flight, completed);
        }
    }

    /// One of the latest writes to these bytes that passes `test`.
    pub fn find_write(
        &self,
        offset: usize,
        len: usize,
        test: impl Fn(Stamp) -> bool,
    ) -> Option<Stamp> {
        self.granules(offset, len).find_map(|granule| {
            let plain = self.lists.find(self.histories[granule].writes, &test);
            plain.or_else(|| self.any_rare(granule, Access::Atomic).filter(|&write| test(write)))
        })
    }

    #[inline(always)]
    fn any_rare(&self, granule: usize, access: Access) -> Option<Stamp> {
        let lists = self.has_rare.then_some(&self.rare)?.iter();
        let mut stamps = lists.filter_map(|sets| self.lists.any(*sets.get(granule)?));
        stamps.find(|stamp| stamp.kind().access() == access)
    }

    /// Visits the offset of each granule with one write of it, if any, and then one read.
    pub fn for_each_access(&self, mut visit: impl FnMut(usize, Stamp)) {
        for (granule, history) in self.histories.iter().enumerate() {
            let offset = granule << self.granule_bits;
            let overwritten = self.lists.any(history.overwritten);
            let overwritten = overwritten.map(|stamp| stamp.with_kind(Kind::Overwritten));
            let write = overwritten.or(self.lists.any(history.writes));
            if let Some(write) = write.or_else(|| self.any_rare(granule, Access::Atomic)) {
                visit(offset, write);
            }
            let read = self.lists.any(history.reads);
            if let Some(read) = read.or_else(|| self.any_rare(granule, Access::Read)) {
                visit(offset, read);
            }
        }
    }
}

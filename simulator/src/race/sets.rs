//! The earlier accesses of one kind to one granule.
//!
//! A set need not keep them all. It must keep enough that a thread which is ordered after those
//! kept is also ordered after those dropped. Nearly always one access is enough: the latest.

use super::stamp::KINDS;
use super::{Clock, Stamp};

/// A list that reaches this length is cut to half of it at most.
const LONGEST_LIST: usize = 128;

/// A set's [`Contents`], packed into 8 bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct AccessSet(u64);

enum Contents {
    Empty,
    One(Stamp),
    /// An index into [`Lists`].
    Several(usize),
}

impl AccessSet {
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    fn of_list(index: usize, full_since: u32) -> Self {
        Self(u64::from(full_since) << 32 | (KINDS * (index as u64 + 1)))
    }

    /// A list is full once no thread can be ordered after all of it. It then needs no more accesses
    /// until the block's next barrier. This is the time of the barrier before it filled, or zero.
    fn full_since(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    fn contents(self) -> Contents {
        match Stamp::from_bits(self.0) {
            Some(only) => Contents::One(only),
            None if self.is_empty() => Contents::Empty,
            None => Contents::Several((self.0 as u32 / KINDS as u32 - 1) as usize),
        }
    }
}

/// The storage of the sets that hold several accesses, oldest first.
#[derive(Default)]
pub(super) struct Lists {
    lists: Vec<Vec<Stamp>>,
    unused: Vec<usize>,
}

impl Lists {
    pub fn clear(&mut self) {
        self.unused.clear();
        self.unused.extend((0..self.lists.len()).rev());
    }

    /// Takes back the storage of a set that is no longer needed.
    #[inline(always)]
    pub fn discard(&mut self, set: AccessSet) {
        if let Contents::Several(index) = set.contents() {
            self.unused.push(index);
        }
    }

    #[inline(always)]
    pub fn any(&self, set: AccessSet) -> Option<Stamp> {
        self.find(set, |_| true)
    }

    #[inline(always)]
    pub fn find(&self, set: AccessSet, test: impl Fn(Stamp) -> bool) -> Option<Stamp> {
        match set.contents() {
            Contents::Empty => None,
            Contents::One(only) => test(only).then_some(only),
            Contents::Several(index) => self.lists[index].iter().copied().find(|&old| test(old)),
        }
    }

    /// An access of the set that `new`, at this position, is not sure to follow.
    #[inline(always)]
    pub fn find_unordered(
        &self,
        set: AccessSet,
        new: Stamp,
        position: usize,
        clock: &Clock,
    ) -> Option<Stamp> {
        match set.contents() {
            Contents::Empty => None,
            Contents::One(only) if clock.is_behind_barrier(only) => None,
            _ => self.search_unordered(set, new, position, clock),
        }
    }

    #[inline(never)]
    fn search_unordered(
        &self,
        set: AccessSet,
        new: Stamp,
        position: usize,
        clock: &Clock,
    ) -> Option<Stamp> {
        self.find(set, |old| !clock.orders(old, new.thread()) && clock.races(old, new, position))
    }

    pub fn replace(&mut self, set: &mut AccessSet, old: Stamp, new: Stamp) {
        match set.contents() {
            Contents::One(only) if only == old => *set = AccessSet(new.to_bits()),
            Contents::Several(index) => {
                let list = self.lists[index].iter_mut();
                list.filter(|stamp| **stamp == old).for_each(|stamp| *stamp = new);
            }
            _ => {}
        }
    }

    #[inline(always)]
    pub fn add(&mut self, set: &mut AccessSet, new: Stamp, clock: &Clock) {
        match set.contents() {
            Contents::Empty => *set = AccessSet(new.to_bits()),
            Contents::Several(_) if set.full_since() == clock.last_barrier() => {}
            _ => self.add_to_others(set, new, clock),
        }
    }

    #[inline(never)]
    fn add_to_others(&mut self, set: &mut AccessSet, new: Stamp, clock: &Clock) {
        let index = match set.contents() {
            Contents::One(only) if !clock.orders(only, new.thread()) => self.start_list(only, new),
            Contents::Empty | Contents::One(_) => return *set = AccessSet(new.to_bits()),
            Contents::Several(index) => {
                extend(&mut self.lists[index], new, clock);
                index
            }
        };
        let is_full = clock.nobody_can_follow(self.lists[index][0], new);
        *set = AccessSet::of_list(index, if is_full { clock.last_barrier() } else { 0 });
    }

    fn start_list(&mut self, first: Stamp, second: Stamp) -> usize {
        let index = self.unused.pop().unwrap_or_else(|| {
            self.lists.push(Vec::new());
            self.lists.len() - 1
        });
        self.lists[index].clear();
        self.lists[index].extend([first, second]);
        index
    }
}

fn extend(list: &mut Vec<Stamp>, new: Stamp, clock: &Clock) {
    let latest = list[list.len() - 1];
    if clock.nobody_can_follow(list[0], latest) {
        return;
    }
    if clock.is_behind_barrier(latest) {
        list.retain(|&old| !clock.is_behind_barrier(old));
    } else if clock.orders(latest, new.thread()) {
        list.pop();
    }
    list.push(new);
    if list.len() == LONGEST_LIST {
        shorten(list, clock);
    }
}

/// Keeps the latest access of each thread, which loses nothing. Only a kernel that uses flags can
/// then still have a long list. That loses its middle, so that no access takes long to check.
fn shorten(list: &mut Vec<Stamp>, clock: &Clock) {
    let mut has_later = [false; 1024];
    list.reverse();
    list.retain(|&old| {
        !clock.is_since_barrier(old) || !std::mem::replace(&mut has_later[old.thread()], true)
    });
    list.reverse();
    if list.len() > LONGEST_LIST / 2 {
        list.drain(LONGEST_LIST / 4..list.len() - LONGEST_LIST / 4);
    }
}

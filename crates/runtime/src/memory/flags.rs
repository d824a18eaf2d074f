//! A kernel may tell a running host that it is done, by a flag in memory that both can use.
//!
//! The simulator has set the flag long before the host looks. So the host is first shown the old
//! value. If it comes back to the same read, it is in a loop that waits. It then gets the new
//! value, and may use what the flag releases. If it never comes back, it has only read too early.

use std::collections::HashMap;
use std::ops::Range;

use diagnostic::{Diagnostic, Verdict};
use rangemap::RangeSet;
use simulator::{Access, Outcome};

use super::marks::WORD;
use super::{Memory, Unwatched};
use crate::errors::Result;
use crate::host::{Host, Origin};
use crate::order::{Clock, Lanes, Turn};

/// More than this is data, even if it is `volatile`.
const MOST_FLAG_BYTES: u64 = 64 << 10;

/// Its address, and the instructions that led to it.
type Read = (u64, Vec<u64>);

/// The flags that one unfinished launch has set.
#[derive(Clone)]
struct Signal {
    turn: Turn,
    flags: RangeSet<u64>,
    releases: Vec<(u64, Vec<Range<u64>>)>,
}

#[derive(Clone, Default)]
pub(super) struct Flags {
    signals: Vec<Signal>,
    /// The reads that got an old value, each with its fault.
    first_reads: HashMap<Read, (Origin, Diagnostic)>,
    /// The work that came before a launch whose flag the host has seen.
    finished: Option<Clock>,
}

impl Memory {
    /// Takes note of a launch's flags. It must come before their new values go to the host.
    pub fn note_flags(&mut self, host: &mut Host, turn: &Turn, outcome: &Outcome) -> Result {
        let all: RangeSet<_> = outcome.sharing.flags.iter().cloned().collect();
        let mut set = RangeSet::new();
        for span in outcome.spans.iter().filter(|span| span.access != Access::Read) {
            let start = span.buffer.address();
            set.extend(super::common(&all, start + span.bytes.start..start + span.bytes.end));
        }
        // The host may change a flag that the kernel only reads.
        for flag in all.iter() {
            self.open(flag.clone(), |it| it.ticket == turn.ticket && it.access == Access::Read);
        }
        let bytes: u64 = set.iter().map(|flag| flag.end - flag.start).sum();
        if !(1..=MOST_FLAG_BYTES).contains(&bytes) {
            return Ok(());
        }
        let signals = &mut self.flags.signals;
        signals.retain(|old| !(turn.after.has(old.turn.ticket) && old.flags == set));
        let releases = outcome.sharing.releases.clone();
        signals.push(Signal { turn: turn.clone(), flags: set.clone(), releases });
        for flag in set {
            let hands_over_data = outcome.sharing.releases.iter().any(|it| flag.contains(&it.0));
            if hands_over_data && !self.is_guarded(&flag) && !host.process.checks_its_accesses() {
                self.refuse_flag(host, flag);
            } else {
                self.keep_old_value(host, flag)?;
            }
        }
        Ok(())
    }

    /// Those that the host has not seen, and that lie on a page that cannot be protected.
    fn unguarded_flags(&self) -> RangeSet<u64> {
        let flags = self.flags.signals.iter().flat_map(|signal| signal.flags.iter());
        flags.filter(|flag| !self.is_guarded(flag) && self.veil.overlaps(flag)).cloned().collect()
    }

    pub(super) fn span_of_unguarded_flags(&self) -> Range<u64> {
        let flags = self.unguarded_flags().into_iter();
        flags.reduce(|first, last| first.start..last.end).unwrap_or_default()
    }

    fn refuse_flag(&mut self, host: &mut Host, flag: Range<u64>) {
        let message = "a kernel sets a flag on a page that holds other things too, so whether the \
                       host waits for it cannot be checked";
        let help = "allocate the flag with `cudaMallocHost`";
        host.fault(Verdict::Unsupported, message.into(), help);
        self.see_flags(flag);
    }

    /// Says whether this read of a flag that is still old has been made before.
    pub(super) fn is_polled(&mut self, host: &Host, read: Read, fault: Diagnostic) -> bool {
        self.flags.first_reads.insert(read, (host.origin.clone(), fault)).is_some()
    }

    /// The host learns the new values of the flags among these addresses.
    pub(super) fn see_flags(&mut self, addresses: Range<u64>) {
        let signals = std::mem::take(&mut self.flags.signals);
        for Signal { turn, flags, releases } in &signals {
            // A flag of two words has its release at the first.
            let is_own_flag = releases.iter().any(|(flag, _)| *flag == addresses.end);
            let may_be_wide = addresses.end % 8 == WORD as u64 && !is_own_flag;
            let seen = addresses.start..addresses.end + if may_be_wide { WORD as u64 } else { 0 };
            let mut opened: Vec<_> = super::common(flags, seen.clone()).collect();
            if opened.is_empty() {
                continue;
            }
            let released = releases.iter().filter(|(flag, _)| seen.contains(flag));
            opened.extend(released.flat_map(|(_, runs)| runs.iter().cloned()));
            opened.into_iter().for_each(|run| self.open(run, |it| it.ticket == turn.ticket));
            self.flags.finished.get_or_insert_default().join(&turn.after);
            self.excuse_first_reads();
        }
        self.flags.signals = signals;
    }

    /// The work that the host now knows to be over, because of the flags that it has seen.
    pub fn take_finished(&mut self, host: &mut Host) -> Option<Clock> {
        // Nobody sees the host read these. It gets them at once, and a copy of it gets them late.
        if matches!(self.unguarded, Unwatched::AsItIs | Unwatched::HasNoCopy) {
            let flags = self.unguarded_flags();
            if !flags.is_empty() && !host.process.checks_its_accesses() {
                flags.into_iter().for_each(|flag| self.see_flags(flag));
            }
        }
        self.flags.finished.take()
    }

    /// The host is in a loop that waits, and may look at other flags as it goes round.
    pub fn excuse_first_reads(&mut self) {
        self.flags.first_reads.clear();
    }

    /// Blames one of the reads that never came again. `is_over` says for which it is too late.
    pub fn blame_first_reads(&mut self, host: &mut Host, is_over: impl Fn(&Self, u64) -> bool) {
        let reads = self.flags.first_reads.iter().filter(|(read, _)| is_over(self, read.0));
        if let Some((_, (origin, fault))) = reads.min_by_key(|(read, _)| *read) {
            host.blame(origin, fault.clone());
            self.excuse_first_reads();
        }
    }

    pub(super) fn drop_signals_waited_for(&mut self, order: &Lanes) {
        self.flags.signals.retain(|signal| !order.was_waited_for(signal.turn.ticket));
    }
}

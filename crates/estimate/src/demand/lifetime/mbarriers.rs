//! When each phase of an mbarrier ends: after the last of its arrivals and copies.

use rustc_hash::FxHashMap;
use simulator::action::Action;
use simulator::trace::Phase;

use super::Ready;
use super::latency::Lines;
use crate::code::Code;
use crate::sample::Trace;

#[derive(Default)]
pub(super) struct Mbarriers {
    phases: FxHashMap<Phase, Progress>,
    has_news: bool,
    is_waiting_over: bool,
}

#[derive(Default)]
struct Progress {
    /// The arrivals and copies that no warp has come to yet.
    missing: usize,
    /// The lines that TMA has been asked for.
    lines: Lines,
    ends: Ready,
}

impl Mbarriers {
    pub fn new(code: &Code, trace: &Trace) -> Self {
        let mut mbarriers = Self::default();
        for event in trace.warps.iter().flatten() {
            if let Some(phase) = event.phase
                && code.ops[event.pc].action != Action::TestMbarrier
            {
                mbarriers.phases.entry(phase).or_default().missing += 1;
            }
        }
        mbarriers
    }

    /// Adds to the lines that a phase waits for, and returns them all.
    pub fn add_lines(&mut self, phase: Phase, lines: Lines) -> Lines {
        let progress = self.phases.entry(phase).or_default();
        progress.lines += lines;
        progress.lines
    }

    /// Notes when one of a phase's arrivals or copies is done.
    pub fn arrive(&mut self, phase: Phase, done: Ready) {
        let progress = self.phases.entry(phase).or_default();
        progress.missing = progress.missing.saturating_sub(1);
        progress.ends = progress.ends.or_later(done);
        self.has_news |= progress.missing == 0;
    }

    /// `None` if that is not known yet.
    pub fn end_of(&self, phase: Phase) -> Option<Ready> {
        let Some(progress) = self.phases.get(&phase) else { return Some(Ready::default()) };
        (progress.missing == 0 || self.is_waiting_over).then_some(progress.ends)
    }

    /// Whether a phase has ended since this was last asked.
    pub fn has_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }

    /// An mbarrier that is set up again counts its phases again, so that all warps can seem to wait
    /// for a later arrival.
    pub fn stop_waiting(&mut self) {
        self.is_waiting_over = true;
    }
}

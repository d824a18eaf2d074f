//! Merges a warp's stores to the same sectors, as L1 does if they come close together.
//!
//! So a thread that stores the three floats of a point, one after another, costs L2 no more than
//! one wide store would. `timings/parts/stores.cu` shows how far that goes.

use simulator::action::Action;

use super::{Event, Line};
use crate::code::Code;

/// Stores are not merged if they touch more lines than this.
const MOST_LINES: usize = 6;
/// Count the lines of each store in a run. Up to the first of these sums all are merged, and from
/// the second on none is.
const MERGED_BETWEEN: (f64, f64) = (25.0, 49.0);

pub(super) fn merge_stores(code: &Code, events: &mut [Event]) {
    // The assembler moves loads of read-only data out of the way. A real branch takes too long.
    let matters = |event: &&mut Event| {
        let op = &code.ops[event.pc];
        match op.action {
            Action::Load(transfer) if transfer.is_read_only => false,
            _ => op.ends_a_stretch() || op.price.has_a_branch() || !event.lines().is_empty(),
        }
    };
    let mut events: Vec<_> = events.iter_mut().filter(matters).collect();
    let is_plain = |event: &Event| {
        matches!(code.ops[event.pc].action, Action::Store(it) if it.can_be_joined)
            && event.lines().len() <= MOST_LINES
    };
    let goes_on = |a: &&mut Event, b: &&mut Event| {
        is_plain(a) && is_plain(b) && a.weight == b.weight && mostly_share_sectors(a, b)
    };
    for run in events.chunk_by_mut(goes_on) {
        let lines: usize = run.iter().map(|event| event.lines().len()).sum();
        let (all, none) = MERGED_BETWEEN;
        let share = ((none - lines as f64) / (none - all)).clamp(0.0, 1.0);
        let merged = (share * (run.len() - 1) as f64).round() as usize;
        let mut accesses = run[..=merged].iter_mut().filter_map(|event| event.access.as_mut());
        let Some(first) = accesses.next() else { continue };
        accesses.flat_map(|later| later.lines.drain(..)).for_each(|line| first.add_line(line));
    }
}

fn mostly_share_sectors(a: &Event, b: &Event) -> bool {
    let sectors = |event: &Event| event.lines().iter().copied().flat_map(Line::sectors).collect();
    let (of_a, of_b): (Vec<_>, Vec<_>) = (sectors(a), sectors(b));
    2 * of_a.iter().filter(|it| of_b.contains(it)).count() > of_a.len()
}

//! Follows a value back through one block's history, and tells each step as a sentence.
//!
//! Most instructions only pass a value from one register to another, and a reader need not hear of
//! them. A step is where the value reaches memory, leaves it, or goes to another thread.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use launch::Role;
use serde::Serialize;
use simulator::action::Action;
use simulator::history::{Byte, History, Origin, Write};
use simulator::{Actor, Outcome};

use super::{Place, Replay, Thread, Tracer, triple};

/// About a screenful.
const MOST_STEPS: usize = 40;
/// A sum may have thousands of terms. A few show the pattern.
const MOST_SOURCES: usize = 4;

/// One step of a value's way.
#[derive(Debug, Clone, Serialize)]
pub struct CellStep {
    /// A value that is made from several has each of them one level deeper.
    pub depth: usize,
    /// What happens.
    pub kind: Kind,
    /// Who does it, and where in the code.
    pub by: Option<Thread>,
    /// The memory concerned.
    pub place: Option<Place>,
    /// All that as a sentence, but for the line.
    pub text: String,
}

/// What happens in a step. The last three end a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// From a register to memory.
    Store,
    /// From memory to a register.
    Load,
    /// An atomic changes memory, or gives its old value.
    Atomic,
    /// From memory to memory, by `cp.async` or TMA.
    Copy,
    /// From one lane to another.
    Shuffle,
    /// It is worked out.
    Compute,
    /// It was there before the launch.
    Input,
    /// Nothing had written it.
    Unwritten,
    /// It cannot be followed further.
    Unknown,
}

pub(super) struct Story<'a> {
    tracer: &'a Tracer<'a>,
    replay: &'a Replay<'a>,
    /// Whether a block may read what another has written.
    are_linked: bool,
    pub steps: Vec<CellStep>,
    pub is_cut_short: bool,
}

/// A write that is worth a step, with the bytes of it that matter.
struct Hop {
    write: Write,
    target: Byte,
    sources: BTreeSet<Byte>,
}

/// All that some bytes lead back to before the next step.
#[derive(Default)]
struct Sources {
    /// By their time and their thread.
    hops: BTreeMap<(usize, [u32; 3]), Hop>,
    /// Those that the block had not written, each with the time at which it was read.
    unwritten: BTreeSet<(Byte, usize)>,
    /// The last instruction that changed the value on its way from a hop.
    computed_by: Option<Actor>,
}

impl<'a> Story<'a> {
    pub fn new(tracer: &'a Tracer, replay: &'a Replay, are_linked: bool) -> Self {
        Self { tracer, replay, are_linked, steps: Vec::new(), is_cut_short: false }
    }

    /// Tells how `bytes` came by the values that they held just before `time`.
    pub fn follow(&mut self, history: &History, bytes: BTreeSet<Byte>, time: usize, depth: usize) {
        let Sources { hops, unwritten, computed_by } = Sources::of(history, bytes, time);
        let count = hops.len();
        if let Some(by) = computed_by {
            let sources = match count {
                1 => "one value".into(),
                ..=MOST_SOURCES => format!("{count} values"),
                _ => format!("{count} values, of which these are the first {MOST_SOURCES}"),
            };
            self.tell(depth, Kind::Compute, by, None, format!("computes it from {sources}"));
        } else if count > 1 {
            let text = format!("it is put together from {count} parts");
            self.push(depth, Kind::Compute, None, text);
        }
        self.is_cut_short |= count > MOST_SOURCES;
        for hop in hops.into_values().take(MOST_SOURCES) {
            if self.steps.len() >= MOST_STEPS {
                self.is_cut_short = true;
                return;
            }
            self.take(history, hop, depth + usize::from(count > 1));
        }
        // Packing a narrow value leaves the rest of a register unset, which does no harm.
        match unwritten.iter().find(|(byte, _)| is_memory(byte)) {
            Some(&(byte, time)) => self.never_written(history, byte, time, depth),
            None if count > 0 => {}
            None if unwritten.is_empty() => {
                let text = "it comes from constants, indices or arguments, and from no memory";
                self.push(depth, Kind::Compute, None, text.into());
            }
            None => self.push(depth, Kind::Unwritten, None, "nothing had set it".into()),
        }
    }

    fn take(&mut self, history: &History, Hop { write, target, sources }: Hop, depth: usize) {
        let place = |byte| history.place(byte, write.time).map(|it| self.tracer.place(&it));
        let (to, from) = (place(target), sources.first().copied().and_then(place));
        let is_atomic = matches!(write.action, Action::Atomic(..));
        let (kind, what) = match (&to, &from, sources.first()) {
            (Some(to), ..) if is_atomic => {
                (Kind::Atomic, format!("updates {} atomically", to.text))
            }
            (Some(to), Some(from), _) if is_memory(&target) => {
                let how = if write.action.is_bulk_copy() { "has TMA copy" } else { "copies" };
                (Kind::Copy, format!("{how} it from {} to {}", from.text, to.text))
            }
            (Some(to), ..) => (Kind::Store, format!("stores it to {}", to.text)),
            (_, Some(from), _) if is_atomic => {
                (Kind::Atomic, format!("gets it from an atomic on {}", from.text))
            }
            (_, Some(from), _) => (Kind::Load, format!("loads it from {}", from.text)),
            (.., Some(Byte::Register(giver, ..))) => {
                let (lane, giver) = (self.tracer.thread(write.by).lane, giver % 32);
                (Kind::Shuffle, format!("in lane {lane} gets it from lane {giver} by a shuffle"))
            }
            _ => (Kind::Compute, "gets it from an instruction of its whole warp".into()),
        };
        self.tell(depth, kind, write.by, to.or(from), what);
        if write.origin == Origin::Unknown {
            self.push(depth, Kind::Unknown, None, "it cannot be followed further".into());
        } else if !(is_atomic && sources.is_empty()) {
            self.follow(history, sources, write.time, depth);
        }
    }

    /// The instruction at `time` read a byte that the block had not written.
    fn never_written(&mut self, history: &History, byte: Byte, time: usize, depth: usize) {
        let Some(place) = history.place(byte, time).map(|it| self.tracer.place(&it)) else {
            let text = "a part of it is never written".into();
            return self.push(depth, Kind::Unwritten, None, text);
        };
        if matches!(byte, Byte::Global(_)) {
            return self.end_at(place, depth);
        }
        let later = history.writes(byte, time..history.end()).next();
        let text = match later.map(|write| self.tracer.thread(write.by)) {
            Some(Thread { thread, line, .. }) => format!(
                "nothing has written it yet: thread {} does so later{}",
                triple(thread),
                line.map(|line| format!(", on line {line}")).unwrap_or_default()
            ),
            None => "nothing ever writes it".into(),
        };
        self.push(depth, Kind::Unwritten, Some(place), text);
    }

    /// Ends a path at global memory that is still as the block found it.
    pub fn end_at(&mut self, place: Place, depth: usize) {
        let index = place.array.as_deref().and_then(|name| self.tracer.buffer_named(name));
        let role = index.map(|index| self.tracer.whole.buffers[index].role);
        let writes_it = |outcome: &Outcome| match index {
            Some(index) => outcome.written.contains(&self.replay.buffers[index]),
            None => place.space == "global",
        };
        let mut launches: Vec<_> = self.tracer.checked.launches().map(|it| it.1).collect();
        let is_shared = launches.pop().is_some_and(writes_it) && self.are_linked;
        let (kind, what) = match role {
            _ if is_shared => (Kind::Unknown, "may be written by another block"),
            _ if launches.into_iter().any(writes_it) => {
                (Kind::Input, "is as the earlier launches left it")
            }
            Some(Role::Out | Role::Scratch) if self.steps.is_empty() => {
                (Kind::Unwritten, "is never written")
            }
            Some(Role::Out | Role::Scratch) => (Kind::Unwritten, "has not been written"),
            Some(Role::Zeros | Role::Cleared) => {
                (Kind::Input, "holds the zero that it started with")
            }
            Some(Role::In | Role::Sorted) | None => (Kind::Input, "is part of the input"),
        };
        let text = format!("{} {what}", place.text);
        self.push(depth, kind, Some(place), text);
    }

    fn tell(&mut self, depth: usize, kind: Kind, by: Actor, place: Option<Place>, what: String) {
        let text = format!("thread {} {what}", triple(by.thread));
        self.steps.push(CellStep { depth, kind, by: Some(self.tracer.thread(by)), place, text });
    }

    fn push(&mut self, depth: usize, kind: Kind, place: Option<Place>, text: String) {
        self.steps.push(CellStep { depth, kind, by: None, place, text });
    }
}

impl Sources {
    fn of(history: &History, bytes: BTreeSet<Byte>, time: usize) -> Self {
        let mut pending: Vec<_> = bytes.into_iter().map(|byte| (byte, time, None)).collect();
        let (mut found, mut seen) = (Self::default(), HashSet::new());
        while let Some((byte, time, computed_by)) = pending.pop() {
            let Some(write) = history.writes(byte, 0..time).next_back() else {
                found.unwritten.insert((byte, time));
                continue;
            };
            if !seen.insert((byte, write.time)) {
                continue;
            }
            let (sources, computer) = match write.origin.clone() {
                Origin::Moved(sources) => (sources, None),
                Origin::Computed(sources) => (sources, Some(write.by)),
                Origin::Unknown => (Vec::new(), None),
            };
            let is_a_step = is_memory(&byte)
                || sources.iter().any(is_memory)
                || write.action == Action::Shuffle
                || write.origin == Origin::Unknown;
            if is_a_step {
                found.computed_by = found.computed_by.or(computed_by);
                let hop = found.hops.entry((write.time, write.by.thread));
                let hop = hop.or_insert(Hop { write, target: byte, sources: BTreeSet::new() });
                hop.target = hop.target.min(byte);
                hop.sources.extend(sources);
            } else {
                let computed_by = computed_by.or(computer);
                pending.extend(sources.into_iter().map(|it| (it, write.time, computed_by)));
            }
        }
        found
    }
}

/// A thread's own arrays are as private as its registers.
fn is_memory(byte: &Byte) -> bool {
    matches!(byte, Byte::Global(_) | Byte::Shared(_))
}

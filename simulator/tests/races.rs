//! The race detector against a slow one that is obviously right, on seeded random programs.
//!
//! The slow one keeps every access, knows for each the full set of those that happen before it,
//! and compares every pair.

mod harness;

use std::collections::BTreeSet;
use std::ops::Range;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use simulator::Problem;

const BLOCKS: usize = 2;
const THREADS: usize = 64;

/// One line of a program. Threads are numbered through the whole grid.
#[derive(Clone, Debug)]
enum Line {
    Access(Access),
    SyncThreads,
    /// These lanes of every warp meet.
    SyncWarp(u32),
    /// One thread sets a flag of its own, and another waits until it sees that.
    Signal {
        from: usize,
        to: usize,
        release: Side,
        acquire: Side,
    },
}

/// What a thread does on its side of a flag.
#[derive(Clone, Copy, Debug)]
enum Side {
    Relaxed,
    /// A fence before the write, or after the read.
    Fence(Scope),
    /// The access itself is `.release` or `.acquire`.
    Marked(Scope),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Scope {
    Block,
    Device,
}

#[derive(Clone, Debug)]
struct Access {
    threads: Range<usize>,
    kind: Kind,
    is_shared: bool,
    bytes: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Read,
    /// Writes this to every byte.
    Write(u8),
    AtomicRead,
    AtomicWrite,
    AtomicAdd,
    /// An add that is atomic only within its block.
    BlockAdd,
}

impl Kind {
    fn is_atomic(self) -> bool {
        !matches!(self, Self::Read | Self::Write(_))
    }
}

/// One thread's part in an access.
struct Event<'a> {
    thread: usize,
    line: usize,
    access: &'a Access,
    /// The indices of the events that happen before this one.
    after: Events,
}

type Events = BTreeSet<usize>;

/// What one thread knows.
#[derive(Clone, Default)]
struct Known {
    past: Events,
    /// What its latest fence covered, and its latest one for the device.
    fenced: Events,
    fenced_for_device: Events,
    /// What flags have offered it. Any fence takes the first; the second needs one for the device.
    offered: Events,
    offered_by_device: Events,
}

impl Known {
    fn learn(&mut self, other: &Self) {
        self.past.extend(&other.past);
        self.fenced.extend(&other.fenced);
        self.fenced_for_device.extend(&other.fenced_for_device);
        self.offered.extend(&other.offered);
        self.offered_by_device.extend(&other.offered_by_device);
    }

    fn fence(&mut self, scope: Scope) {
        self.past.extend(&self.offered);
        if scope == Scope::Device {
            self.past.extend(&self.offered_by_device);
            self.fenced_for_device = self.past.clone();
        }
        self.fenced = self.past.clone();
    }

    /// What a flag that it sets gives to its own block, and what to the device.
    fn release(&mut self, side: Side) -> [Events; 2] {
        if let Side::Fence(scope) = side {
            self.fence(scope);
        }
        match side {
            Side::Marked(Scope::Device) => [self.past.clone(), self.past.clone()],
            Side::Marked(Scope::Block) => [self.past.clone(), Events::new()],
            _ => [self.fenced.clone(), self.fenced_for_device.clone()],
        }
    }

    fn acquire(&mut self, side: Side, [from_block, from_device]: [Events; 2]) {
        if let Side::Marked(scope) = side {
            self.past.extend(from_block);
            self.past.extend(from_device.into_iter().filter(|_| scope == Scope::Device));
            return;
        }
        self.offered.extend(from_block);
        self.offered_by_device.extend(from_device);
        if let Side::Fence(scope) = side {
            self.fence(scope);
        }
    }
}

fn meet(threads: &mut [Known], lanes: u32) {
    let meets = |thread: &usize| lanes >> (thread % 32) & 1 == 1;
    let mut all = Known::default();
    (0..threads.len()).filter(meets).for_each(|thread| all.learn(&threads[thread]));
    (0..threads.len()).filter(meets).for_each(|thread| threads[thread] = all.clone());
}

fn events(program: &[Line]) -> Vec<Event<'_>> {
    let mut events = Vec::new();
    let mut known = vec![Known::default(); BLOCKS * THREADS];
    for (line, statement) in program.iter().enumerate() {
        match *statement {
            Line::Access(ref access) => {
                for thread in access.threads.clone() {
                    let known = &mut known[thread];
                    let mut after = known.past.clone();
                    if access.kind.is_atomic() {
                        after.extend(known.offered.iter().chain(&known.offered_by_device));
                    }
                    known.past.insert(events.len());
                    events.push(Event { thread, line, access, after });
                }
            }
            Line::SyncThreads => known.chunks_mut(THREADS).for_each(|block| meet(block, u32::MAX)),
            Line::SyncWarp(lanes) => known.chunks_mut(32).for_each(|warp| meet(warp, lanes)),
            Line::Signal { from, to, release, acquire } => {
                let mut released = known[from].release(release);
                if from / THREADS != to / THREADS {
                    released[0].clear();
                }
                known[to].acquire(acquire, released);
            }
        }
    }
    events
}

/// Each pair of events that touch the same bytes and are in no order.
fn unordered_pairs<'a>(events: &'a [Event]) -> impl Iterator<Item = [&'a Event<'a>; 2]> {
    let pairs = (0..events.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
    let unordered = pairs.filter(|(earlier, later)| !events[*later].after.contains(earlier));
    unordered.map(|(earlier, later)| [&events[earlier], &events[later]]).filter(|[a, b]| {
        let (in_one_block, a, b) = (a.thread / THREADS == b.thread / THREADS, a.access, b.access);
        let same_memory = a.is_shared == b.is_shared && (in_one_block || !a.is_shared);
        same_memory && a.bytes.start < b.bytes.end && b.bytes.start < a.bytes.end
    })
}

fn conflict([first, second]: [&Event; 2]) -> bool {
    use Kind::*;
    let is_apart = first.thread / THREADS != second.thread / THREADS;
    match (first.access.kind, second.access.kind) {
        (Read | AtomicRead, Read | AtomicRead) => false,
        (Write(first), Write(second)) => first != second,
        (first, second) if first.is_atomic() && second.is_atomic() => {
            is_apart && (first == BlockAdd || second == BlockAdd)
        }
        _ => true,
    }
}

/// Whether one is an atomic write that the other's thread may have read first. They are then in
/// order, but only if the write happened to run before that read.
fn may_be_observed(events: &[Event], [first, second]: [&Event; 2]) -> bool {
    let follows_read = |event: &Event| {
        event.after.iter().any(|&earlier| events[earlier].access.kind == Kind::AtomicRead)
    };
    let is_atomic_write =
        |event: &Event| event.access.kind.is_atomic() && event.access.kind != Kind::AtomicRead;
    is_atomic_write(first) && follows_read(second) || is_atomic_write(second) && follows_read(first)
}

impl Side {
    /// The modifiers of the flag's access, and the fence beside it.
    fn ptx(self, marking: &str) -> (String, String) {
        let name = |scope| if scope == Scope::Block { "cta" } else { "gpu" };
        match self {
            Self::Relaxed => ("relaxed.gpu".into(), String::new()),
            Self::Fence(scope) => ("relaxed.gpu".into(), format!("fence.acq_rel.{};", name(scope))),
            Self::Marked(scope) => (format!("{marking}.{}", name(scope)), String::new()),
        }
    }
}

/// One line of PTX for each line of the program, after one that sets up.
fn ptx(program: &[Line]) -> String {
    let only = |threads: Range<usize>| {
        format!("sub.u32 %r1, %r0, {}; setp.lt.u32 %p0, %r1, {};", threads.start, threads.len())
    };
    let lines = program.iter().enumerate().map(|(index, line)| match line {
        Line::Access(Access { threads, kind, is_shared, bytes }) => {
            let (space, base) = if *is_shared { ("shared", "tile") } else { ("global", "%rd0") };
            let (ty, at) =
                (format!("{space}.u{}", 8 * bytes.len()), format!("[{base}+{}]", bytes.start));
            let instruction = match kind {
                Kind::Read => format!("ld.{ty} %rd1, {at}"),
                Kind::Write(byte) => format!("st.{ty} {at}, {}", u64::from_le_bytes([*byte; 8])),
                Kind::AtomicRead => format!("ld.relaxed.gpu.{ty} %rd1, {at}"),
                Kind::AtomicWrite => format!("st.relaxed.gpu.{ty} {at}, 1"),
                Kind::AtomicAdd => format!("red.add.{ty} {at}, 1"),
                Kind::BlockAdd => format!("red.cta.add.{ty} {at}, 1"),
            };
            format!("{} @%p0 {instruction};", only(threads.clone()))
        }
        Line::SyncThreads => "bar.sync 0;".into(),
        Line::SyncWarp(lanes) => format!(
            "mov.u32 %r1, %lanemask_eq; and.b32 %r1, %r1, {lanes}; \
            setp.ne.u32 %p0, %r1, 0; @%p0 bar.warp.sync {lanes};"
        ),
        &Line::Signal { from, to, release, acquire } => {
            let ((store, before), (load, after)) = (release.ptx("release"), acquire.ptx("acquire"));
            format!(
                "{} @!%p0 bra SENT{index}; {before} st.{store}.global.u32 [%rd0+{flag}], 0; \
                SENT{index}: {} @!%p0 bra PAST{index}; \
                WAIT{index}: ld.{load}.global.u32 %r1, [%rd0+{flag}]; setp.ne.u32 %p0, %r1, 0; \
                @%p0 bra WAIT{index}; {after} PAST{index}:",
                only(from..from + 1),
                only(to..to + 1),
                flag = 64 + 4 * index
            )
        }
    });
    let setup = format!("ld.param.u64 %rd0, [in]; mad.lo.u32 %r0, %block, {THREADS}, %thread;");
    [setup].into_iter().chain(lines).collect::<Vec<_>>().join("\n")
}

/// Most programs use few threads and few bytes, so that races and near misses are both common.
fn programs() -> impl Strategy<Value = Vec<Line>> {
    let features = (any::<bool>(), any::<bool>(), any::<bool>(), 3..=6usize);
    features.prop_flat_map(|(has_atomics, has_signals, is_shared, thread_choices)| {
        let thread = || prop::sample::select(&[0, 1, 33, 2, 64, 97][..thread_choices]);
        let threads = (thread(), prop_oneof![8 => Just(1), 1 => Just(3), 1 => Just(31)]);
        let kinds = [Kind::Read, Kind::Read, Kind::Write(1), Kind::Write(1), Kind::Write(2)];
        // Beside a fence, an atomic read could make a flag that the slow detector knows nothing of.
        let last = if has_signals { Kind::AtomicAdd } else { Kind::AtomicRead };
        let atomic_kinds = [Kind::AtomicWrite, Kind::AtomicAdd, Kind::BlockAdd, last];
        let kinds = [&kinds[..], if has_atomics { &atomic_kinds } else { &[] }].concat();
        let access = (
            threads,
            prop::sample::select(kinds),
            prop::sample::select(&[1, 4, 4, 4, 8][..]),
            0..8usize,
        )
            .prop_map(move |((first, count), kind, width, offset)| {
                let width = if matches!(kind, Kind::AtomicAdd | Kind::BlockAdd) {
                    width.max(4)
                } else {
                    width
                };
                let start = offset / width * width;
                Line::Access(Access {
                    threads: first..first + count,
                    kind,
                    is_shared,
                    bytes: start..start + width,
                })
            });
        let signal =
            (thread(), thread(), sides(), sides()).prop_map(move |(from, to, release, acquire)| {
                if has_signals { signal(from, to, release, acquire) } else { Line::SyncThreads }
            });
        let syncwarp =
            prop::sample::select(&[0b011, 0b110, 0b101, u32::MAX][..]).prop_map(Line::SyncWarp);
        let line =
            prop_oneof![8 => access, 1 => Just(Line::SyncThreads), 2 => syncwarp, 4 => signal];
        prop::collection::vec(line, 2..16)
    })
}

fn sides() -> impl Strategy<Value = Side> {
    let scope = || prop_oneof![Just(Scope::Block), Just(Scope::Device)];
    let (fence, marked) = (scope().prop_map(Side::Fence), scope().prop_map(Side::Marked));
    prop_oneof![1 => Just(Side::Relaxed), 2 => fence, 2 => marked]
}

/// A write, a chain of flags from its thread to another, and an access there. Whether they race
/// depends on every link.
fn chains() -> impl Strategy<Value = Vec<Line>> {
    let threads = prop::collection::vec(prop::sample::select(&[0, 1, 33, 64, 97][..]), 2..5);
    let links = prop::collection::vec((sides(), sides()), 3);
    let kinds = prop::sample::select(&[Kind::Read, Kind::Write(2), Kind::AtomicAdd][..]);
    (threads, links, kinds).prop_map(|(threads, links, kind)| {
        let access = |thread, kind| {
            Line::Access(Access {
                threads: thread..thread + 1,
                kind,
                is_shared: false,
                bytes: 0..4,
            })
        };
        let signals = threads
            .windows(2)
            .zip(links)
            .map(|(pair, (release, acquire))| signal(pair[0], pair[1], release, acquire));
        let last = access(threads[threads.len() - 1], kind);
        [access(threads[0], Kind::Write(1))].into_iter().chain(signals).chain([last]).collect()
    })
}

fn signal(from: usize, to: usize, release: Side, acquire: Side) -> Line {
    // The flag itself must reach both threads, or it would race.
    let [release, acquire] = [release, acquire].map(|side| match side {
        Side::Marked(_) if from / THREADS != to / THREADS => Side::Marked(Scope::Device),
        side => side,
    });
    Line::Signal { from, to, release, acquire }
}

#[test]
fn both_detectors_agree_on_random_programs() {
    compare_detectors(programs(), 4000);
}

#[test]
fn both_detectors_agree_on_chains_of_flags() {
    compare_detectors(chains(), 1000);
}

fn compare_detectors(programs: impl Strategy<Value = Vec<Line>>, count: usize) {
    let first_line =
        harness::wrap("MARK").lines().position(|line| line.contains("MARK")).unwrap() + 2;
    let (mut runner, mut racy, mut sound) = (TestRunner::deterministic(), 0, 0);
    for _ in 0..count {
        let program = programs.new_tree(&mut runner).unwrap().current();
        let events = events(&program);
        let conflicts: Vec<_> = unordered_pairs(&events).filter(|&pair| conflict(pair)).collect();
        let races = conflicts.iter().any(|&pair| !may_be_observed(&events, pair));
        let mut faults = harness::run(BLOCKS as u32, THREADS as u32, &ptx(&program)).0.faults;
        faults.retain(|fault| !matches!(fault.problem, Problem::Uninitialized(_)));
        let agrees = if faults.is_empty() { !races } else { !conflicts.is_empty() };
        assert!(agrees, "{program:#?}\n{faults:#?}");

        if let Some(fault) = faults.first() {
            let mut blamed = [fault.by, fault.other.unwrap()].map(|actor| {
                let thread = actor.block[0] as usize * THREADS + actor.thread[0] as usize;
                (actor.location.ptx_line as usize - first_line, thread)
            });
            blamed.sort_unstable();
            let is_blamed =
                |pair: [&Event; 2]| pair.map(|event| (event.line, event.thread)) == blamed;
            assert!(unordered_pairs(&events).any(is_blamed), "{program:#?}\n{fault:#?}");
        }
        *(if races { &mut racy } else { &mut sound }) += 1;
    }
    assert!(racy > count / 4 && sound > count / 4, "{racy} with a race, {sound} without");
}

#[test]
fn a_read_in_a_loop_races_with_a_later_write_unless_a_barrier_is_between() {
    // Only the loop's last read by warp 0 meets warp 1's write, and by then the loop runs quickly.
    let faults = |between: &str| {
        let body = format!(
            "st.shared.u32 [%cell], 0; st.shared.u32 [%cell+256], 0; bar.sync 0;
            setp.ge.u32 %p1, %thread, 32; @%p1 bra PAST; mov.u32 %r0, 0;
            AGAIN: add.u32 %r1, %cell, %r0; ld.shared.u32 %r2, [%r1]; add.u32 %r0, %r0, 128;
            setp.lt.u32 %p0, %r0, 512; @%p0 bra AGAIN;
            PAST: {between} @%p1 st.shared.u32 [%cell+256], 1;"
        );
        harness::run(1, 64, &body).0.faults.len()
    };
    assert_eq!([faults(""), faults("bar.sync 0;")], [1, 0]);
}

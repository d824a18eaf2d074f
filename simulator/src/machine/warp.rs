//! A warp, and the paths that its lanes have split into.

use super::async_copy::CopyQueue;
use super::claims::Claim;
use super::record::ThreadAt;
use super::registers::Registers;
use crate::Launch;
use crate::lanes::{Lanes, Mask, WARP, contains, members};
use crate::launch::coordinates;
use crate::memory::Bytes;
use crate::program::{Program, Queue};

/// A warp that has repeated a poll this often is spinning: it waits for another thread.
const POLLS_OF_A_SPIN: u32 = 8;

/// A loop may poll this many flags in turn, and still be seen to spin.
const RECENT_POLLS: usize = 4;

/// An atomic or volatile read: its instruction, its address, and the changes to memory before it.
type Poll = (usize, u64, u64);

pub(super) struct Warp {
    /// `threadIdx.x`, `.y` and `.z` of each lane.
    pub thread: [Lanes; 3],
    /// The lanes that exist: the last warp of a block may be partial.
    pub present: Mask,
    pub live: Mask,
    pub registers: Registers,
    /// One for each register, if the kernel has `wgmma`.
    pub claims: Vec<Claim>,
    pub locals: [Bytes; WARP],
    /// Every live lane is in one of these, unless its path is running now.
    pub ready: Vec<Path>,
    pub spinning: Vec<Path>,
    pub at_collective: Vec<Path>,
    pub at_barrier: Vec<Path>,
    queues: [CopyQueue; 2],
    /// The lanes that have made a global or shared access.
    pub working: Mask,
    /// The lanes that have made one since the last barrier, and where each made its latest.
    pub accessed: Mask,
    last_access: [Position; WARP],
    /// The latest access of all is kept apart, since the next one usually has the same lanes.
    latest_access: (Mask, Position),
    /// The lanes that have left the kernel since the last barrier, and where each did.
    pub exited: Mask,
    pub exit_pc: [usize; WARP],
    /// The lanes that have taken a way since then that leads to no barrier, and where each did.
    turned_away: Mask,
    pub turning_pc: [usize; WARP],
    /// The steps that are left of a turn that was interrupted.
    pub rest_of_turn: Option<u64>,
    /// Whether its last turn ended early, because all its lanes wait or spin.
    pub only_waits: bool,
    recent_polls: [Poll; RECENT_POLLS],
    repeated_polls: u32,
}

/// Lanes that are at the same instruction of the same call.
#[derive(Clone, Hash)]
pub(super) struct Path {
    pub warp: usize,
    pub lanes: Mask,
    pub frame: Frame,
    /// Outermost first, each stopped at its call.
    pub callers: Vec<Frame>,
}

/// One active call. A lane's registers, local bytes and slot numbers are each a stack.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Frame {
    pub pc: usize,
    pub function: usize,
    pub first_register: usize,
    pub first_byte: usize,
    pub first_slot: usize,
}

/// An instruction, and the kernel's own instruction that led to it.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub pc: u32,
    pub in_kernel: u32,
}

impl Warp {
    pub fn new(index: usize, launch: &Launch) -> Self {
        let lanes = (launch.threads() - index * WARP).min(WARP);
        let along = |axis: usize| {
            std::array::from_fn(|lane| {
                coordinates((index * WARP + lane) as u32, launch.block)[axis].into()
            })
        };
        Self {
            thread: [0, 1, 2].map(along),
            present: Mask::MAX >> (WARP - lanes),
            live: 0,
            registers: Registers::new(launch.junk != 0),
            claims: Vec::new(),
            locals: Default::default(),
            ready: Vec::new(),
            spinning: Vec::new(),
            at_collective: Vec::new(),
            at_barrier: Vec::new(),
            queues: Default::default(),
            working: 0,
            accessed: 0,
            last_access: Default::default(),
            latest_access: Default::default(),
            exited: 0,
            exit_pc: [0; WARP],
            turned_away: 0,
            turning_pc: [0; WARP],
            rest_of_turn: None,
            only_waits: false,
            recent_polls: Default::default(),
            repeated_polls: 0,
        }
    }

    pub fn start(&mut self, index: usize, program: &Program, junk: u8) {
        let kernel = &program.functions[0];
        (self.live, self.working) = (self.present, 0);
        (self.queues, self.recent_polls, self.repeated_polls, self.rest_of_turn) =
            Default::default();
        self.registers.reset(kernel.registers);
        if program.functions.iter().any(|function| function.frame_bytes > 0) {
            self.locals.iter_mut().for_each(|bytes| bytes.reset(0, kernel.frame_bytes, junk));
        }
        self.claims.clear();
        self.ready.clear();
        self.spinning.clear();
        self.at_collective.clear();
        self.at_barrier.clear();
        self.ready.push(Path {
            warp: index,
            lanes: self.live,
            frame: Frame::default(),
            callers: Vec::new(),
        });
        self.forget_history();
    }

    pub fn queue(&mut self, queue: Queue) -> &mut CopyQueue {
        &mut self.queues[queue as usize]
    }

    pub fn forget_history(&mut self) {
        (self.accessed, self.exited, self.turned_away) = (0, 0, 0);
    }

    #[inline]
    pub fn note_access(&mut self, lanes: Mask, position: Position) {
        (self.working, self.accessed) = (self.working | lanes, self.accessed | lanes);
        let (earlier_lanes, earlier) =
            std::mem::replace(&mut self.latest_access, (lanes, position));
        members(earlier_lanes & !lanes).for_each(|lane| self.last_access[lane] = earlier);
    }

    pub fn last_access(&self, lane: usize) -> Position {
        let (lanes, latest) = self.latest_access;
        if contains(lanes, lane) { latest } else { self.last_access[lane] }
    }

    pub fn exit(&mut self, lanes: Mask, pc: usize) {
        (self.live, self.exited) = (self.live & !lanes, self.exited | lanes);
        members(lanes).for_each(|lane| self.exit_pc[lane] = pc);
        self.turn_away(lanes & !self.turned_away, pc);
    }

    pub fn turn_away(&mut self, lanes: Mask, pc: usize) {
        self.turned_away |= lanes;
        members(lanes).for_each(|lane| self.turning_pc[lane] = pc);
    }

    /// Tells whether the poll repeats a recent one.
    pub fn note_poll(&mut self, poll: Poll) -> bool {
        let is_repeat = self.recent_polls.contains(&poll);
        if is_repeat {
            self.repeated_polls += 1;
        } else {
            self.recent_polls.rotate_right(1);
            (self.recent_polls[0], self.repeated_polls) = (poll, 0);
        }
        is_repeat
    }

    pub fn is_spinning(&self) -> bool {
        self.repeated_polls >= POLLS_OF_A_SPIN
    }

    /// Whether it is spinning. If so, the count of its polls starts again.
    pub fn take_spinning(&mut self) -> bool {
        let is_spinning = self.is_spinning();
        self.repeated_polls *= u32::from(!is_spinning);
        is_spinning
    }

    /// Takes the ready lanes that are furthest behind, reuniting those at the same place.
    pub fn next_path(&mut self, program: &Program) -> Option<Path> {
        let ranks = |index: usize| self.ready[index].frames().map(|frame| program.rank[frame.pc]);
        let last = (0..self.ready.len()).min_by(|&a, &b| ranks(a).cmp(ranks(b)))?;
        let mut path = self.ready.swap_remove(last);
        self.ready.retain(|other| {
            let same_place = other.frame == path.frame && other.callers == path.callers;
            path.lanes |= if same_place { other.lanes } else { 0 };
            !same_place
        });
        Some(path)
    }
}

impl Path {
    pub fn frames(&self) -> impl DoubleEndedIterator<Item = &Frame> {
        self.callers.iter().chain([&self.frame])
    }

    pub fn position(&self) -> Position {
        let in_kernel = self.callers.first().unwrap_or(&self.frame).pc;
        Position { pc: self.frame.pc as u32, in_kernel: in_kernel as u32 }
    }

    pub fn thread(&self, lane: usize) -> usize {
        self.warp * WARP + lane
    }

    pub fn at(&self, lane: usize) -> ThreadAt {
        (self.thread(lane), self.frame.pc)
    }

    /// Sends `lanes` off to `pc` as a path of their own.
    pub fn split(&mut self, lanes: Mask, pc: usize) -> Self {
        self.lanes &= !lanes;
        Self { lanes, frame: Frame { pc, ..self.frame }, ..self.clone() }
    }
}

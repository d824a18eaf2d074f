//! All that one block did, kept so that a value can be followed back to where it came from.
//!
//! A [`History`] answers one question: which instruction last wrote this byte, and from which
//! other bytes? Asking it again about those leads back to the input.

mod sources;

use std::cell::OnceCell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::action::Action;
use crate::cost::{Request, SECTOR_BYTES};
use crate::error::Result;
use crate::lanes::{Lanes, Mask, WARP, contains, members};
use crate::program::Program;
use crate::{Access, Actor, Kernel, Launch, Location, Memory, Place, Space, machine};

/// The instructions that one block ran, in order. A time is an index into them.
pub struct History<'a> {
    program: &'a Program,
    launch: &'a Launch,
    block: u32,
    events: Vec<Event>,
    is_whole: bool,
    /// The times at which each register and each sector was written.
    writes: OnceCell<FxHashMap<Byte, Vec<usize>>>,
}

/// One instruction, as one warp ran it.
pub(crate) struct Event {
    pub warp: usize,
    pub pc: usize,
    /// The lanes that passed its guard.
    pub lanes: Mask,
    /// Where the running function's registers start among the thread's.
    pub first_register: usize,
    /// Its operands, if their values decide where bytes go.
    pub operands: Vec<Lanes>,
    pub requests: Vec<(Space, Request)>,
    /// In the order in which it reached them, so a copy has its source before its destination.
    pub reached: Vec<Reached>,
}

/// The lanes of an access that lie in one array.
pub(crate) struct Reached {
    pub access: Access,
    pub space: Space,
    /// For each of those lanes, its number and its addresses.
    pub lanes: Vec<(usize, Range<u64>)>,
    /// Where the first of them begins.
    pub place: Place,
}

/// One byte of a block's state. A thread is given by its number in the block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Byte {
    /// At this address in global or constant memory.
    Global(u64),
    /// At this address in shared memory.
    Shared(u64),
    /// At this address among a thread's own arrays and arguments.
    Local(usize, u64),
    /// Of this thread, in this register, and this far from the register's lowest byte.
    Register(usize, usize, usize),
}

/// How one byte got its value.
#[derive(Debug, Clone)]
pub struct Write {
    /// When.
    pub time: usize,
    /// Who wrote it, and where in the code.
    pub by: Actor,
    /// What that instruction does.
    pub action: Action,
    /// Where the value came from.
    pub origin: Origin,
}

/// Where a byte's value came from. Addresses and guards steer a value, and are not part of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    /// It is one of these bytes, unchanged. With none, it is a constant, an index or an argument.
    Moved(Vec<Byte>),
    /// It was worked out from these.
    Computed(Vec<Byte>),
    /// It cannot be followed through this instruction.
    Unknown,
}

/// One instruction of one warp, with what it asked of global and shared memory.
pub struct Step {
    /// Where it is in the code.
    pub location: Location,
    /// What it does.
    pub action: Action,
    /// Each request, with the array that its first lane reaches. Addresses are offsets into that.
    pub requests: Vec<(Space, Request, Option<String>)>,
}

impl Kernel {
    /// Runs only the block with this index, as [`trace`](Self::trace) does, and keeps the first
    /// `limit` instructions that its warps run.
    pub fn history<'a>(
        &'a self,
        launch: &'a Launch,
        memory: &Memory,
        block: u32,
        limit: usize,
    ) -> Result<History<'a>> {
        self.ensure_it_has(launch, block)?;
        let (events, is_whole) = machine::events(&self.0, launch, memory, block, limit);
        Ok(History { program: &self.0, launch, block, events, is_whole, writes: OnceCell::new() })
    }

    /// Whether a block can see another's stores. One that runs alone may then do something else.
    pub fn blocks_communicate(&self) -> bool {
        self.0.blocks_communicate
    }
}

impl History<'_> {
    /// The time after its last instruction.
    pub fn end(&self) -> usize {
        self.events.len()
    }

    /// Whether the block ended within the limit.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// What one warp ran, in order.
    pub fn steps_of(&self, warp: usize) -> impl Iterator<Item = Step> {
        self.events.iter().filter(move |event| event.warp == warp).map(|event| {
            let instruction = &self.program.code[event.pc];
            let requests = event.requests.iter().map(|(space, it)| event.in_its_array(*space, it));
            Step {
                location: instruction.location,
                action: Action::of(instruction),
                requests: requests.collect(),
            }
        })
    }

    /// Whether the block changes any of these addresses in global memory.
    pub fn stores_to(&self, addresses: &Range<u64>) -> bool {
        let stores = self.events.iter().flat_map(Event::stores);
        let mut lanes = stores.filter(|it| it.space == Space::Global).flat_map(|it| &it.lanes);
        lanes.any(|(_, own)| own.start < addresses.end && addresses.start < own.end)
    }

    /// Each write to a byte within these times, the earliest first.
    pub fn writes(
        &self,
        byte: Byte,
        times: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = Write> {
        let all = self.writes.get_or_init(|| self.index()).get(&byte.group());
        let all = all.map_or(&[][..], Vec::as_slice);
        let [start, end] = [times.start, times.end].map(|it| all.partition_point(|&at| at < it));
        all[start..end.max(start)].iter().filter_map(move |&time| {
            let (event, instruction) =
                (&self.events[time], &self.program.code[self.events[time].pc]);
            let (lane, origin) = sources::of(byte, event, &instruction.op)?;
            let thread = event.warp * WARP + lane;
            let by = machine::actor(self.program, self.launch, self.block, thread, event.pc);
            Some(Write { time, by, action: Action::of(instruction), origin })
        })
    }

    /// The array and offset of a byte that the instruction at `time` read or wrote.
    pub fn place(&self, byte: Byte, time: usize) -> Option<Place> {
        let event = &self.events[time];
        event.reached.iter().find_map(|reached| {
            let (lane, offset) = event.lane_at(reached, byte)?;
            Some(reached.place_of(reached.addresses_of(lane)?.start + offset as u64))
        })
    }

    fn index(&self) -> FxHashMap<Byte, Vec<usize>> {
        let mut writes: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (time, event) in self.events.iter().enumerate() {
            let registers = self.program.code[event.pc].op.outputs().into_iter();
            let registers = registers.map(|register| event.register(0, register, 0));
            let in_memory = event.stores().flat_map(|reached| {
                reached.lanes.iter().flat_map(move |(lane, addresses)| {
                    addresses.clone().map(move |address| event.byte(reached.space, *lane, address))
                })
            });
            for byte in registers.chain(in_memory) {
                let times = writes.entry(byte.group()).or_default();
                if times.last() != Some(&time) {
                    times.push(time);
                }
            }
        }
        writes
    }
}

impl Byte {
    /// The first byte of its sector, or of its register in the warp's first lane.
    fn group(self) -> Self {
        let sector = |address: u64| address - address % SECTOR_BYTES;
        match self {
            Self::Global(address) => Self::Global(sector(address)),
            Self::Shared(address) => Self::Shared(sector(address)),
            Self::Local(thread, address) => Self::Local(thread - thread % WARP, sector(address)),
            Self::Register(thread, register, _) => {
                Self::Register(thread - thread % WARP, register, 0)
            }
        }
    }
}

impl Event {
    fn stores(&self) -> impl DoubleEndedIterator<Item = &Reached> {
        self.reached.iter().filter(|reached| reached.access != Access::Read)
    }

    fn register(&self, lane: usize, register: usize, byte: usize) -> Byte {
        Byte::Register(self.warp * WARP + lane, self.first_register + register, byte)
    }

    fn byte(&self, space: Space, lane: usize, address: u64) -> Byte {
        match space {
            Space::Global | Space::Constant => Byte::Global(address),
            Space::Shared => Byte::Shared(address),
            Space::Local => Byte::Local(self.warp * WARP + lane, address),
        }
    }

    /// The last lane that reaches a byte, and how far into that lane's bytes it lies.
    fn lane_at(&self, reached: &Reached, byte: Byte) -> Option<(usize, usize)> {
        let (Byte::Global(address) | Byte::Shared(address) | Byte::Local(_, address)) = byte else {
            return None;
        };
        let (lane, addresses) = reached.lanes.iter().rfind(|(lane, addresses)| {
            addresses.contains(&address) && self.byte(reached.space, *lane, address) == byte
        })?;
        Some((*lane, (address - addresses.start) as usize))
    }

    fn in_its_array(&self, space: Space, request: &Request) -> (Space, Request, Option<String>) {
        let is_it = |it: &&Reached| it.space == space && contains(request.active, it.lanes[0].0);
        let Some(reached) = self.reached.iter().find(is_it) else {
            return (space, request.clone(), None);
        };
        let offset = |lane| Some(reached.place_of(request.address(lane)?).offset as u64);
        let name = reached.place.array.as_ref().map(|(name, _)| name.clone());
        (space, Request::new(request.access, request.bytes, offset), name)
    }
}

impl Reached {
    /// `lanes` is not empty, and `place` is that of the first one's first address.
    pub fn new(
        access: Access,
        space: Space,
        place: Place,
        lanes: Mask,
        addresses: impl Fn(usize) -> Range<u64>,
    ) -> Self {
        let lanes = members(lanes).map(|lane| (lane, addresses(lane))).collect();
        Self { access, space, lanes, place }
    }

    fn addresses_of(&self, lane: usize) -> Option<&Range<u64>> {
        self.lanes.iter().find(|(own, _)| *own == lane).map(|(_, addresses)| addresses)
    }

    fn place_of(&self, address: u64) -> Place {
        let distance = address.wrapping_sub(self.lanes[0].1.start) as i64;
        Place { offset: self.place.offset.wrapping_add(distance), ..self.place.clone() }
    }
}

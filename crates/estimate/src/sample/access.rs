//! What one instruction of one warp asked of memory.

use simulator::Space;
use simulator::cost::{BANKS, Cost, Request, SECTOR_BYTES, WORD_BYTES};
use simulator::trace::Executed;

use super::LANES;
use crate::code::{Kind, Op, register_of};

/// The caches keep track of memory in lines of this size. A line has four sectors.
pub(crate) const LINE_BYTES: u64 = 128;
/// L1 looks up this many lines in one cycle.
const LINES_PER_WAVEFRONT: u64 = 4;
/// A float has no atomic addition in shared memory: it is a load and a compare-and-swap.
const WAVEFRONTS_PER_FLOAT_ATOMIC: u64 = 3;

#[derive(Default)]
pub(crate) struct Access {
    /// How many instructions the warp had run before it, skipped trips included.
    pub time: f64,
    /// Passes through the banks, which shared memory and L1 have in common.
    pub wavefronts: Cost,
    /// The lines of global or local memory that it touched.
    pub lines: Vec<Line>,
    pub is_local: bool,
    /// For an atomic, how many lanes had to take turns at one address.
    pub turns: u64,
    /// A load or store of shared memory, kept until neighbouring ones have been joined.
    pub shared: Option<Box<Request>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Line {
    /// Its address divided by its size.
    pub number: u64,
    /// One bit for each byte that was touched.
    pub bytes: u128,
}

impl Line {
    /// The numbers of the sectors that were touched.
    pub fn sectors(self) -> impl Iterator<Item = u64> {
        let per_line = LINE_BYTES / SECTOR_BYTES;
        let is_touched = move |index: &u64| (self.bytes >> (index * SECTOR_BYTES)) as u32 != 0;
        (0..per_line).filter(is_touched).map(move |index| self.number * per_line + index)
    }

    /// Whether a sector that was not touched lies between two that were.
    pub fn has_a_gap(self) -> bool {
        self.sectors().zip(self.sectors().skip(1)).any(|(sector, next)| next > sector + 1)
    }
}

impl Access {
    /// `None` if no lane took part, or if it only read constants.
    pub fn of(op: &Op, executed: &Executed, time: f64) -> Option<Self> {
        let mut access = Self { time, ..Self::default() };
        for (space, request) in executed.requests {
            match (space, op.kind) {
                (Space::Shared, Kind::Atomic) => access.add_shared_atomic(op, request),
                (Space::Shared, _) => {
                    access.wavefronts += request.wavefronts();
                    access.shared = Some(Box::new(request.clone()));
                }
                (_, kind) if kind.is_bulk_copy() => access.add_lines(request),
                _ => access.add_global(op, request),
            }
        }
        if op.opcode().has("local") {
            access.is_local = true;
            local_requests(op, executed).for_each(|request| access.add_global(op, &request));
        }
        (access.wavefronts.actual > 0 || !access.lines.is_empty()).then_some(access)
    }

    fn add_lines(&mut self, request: &Request) {
        for address in sorted_addresses(request) {
            let number = address / LINE_BYTES;
            let bytes = ((1u128 << request.bytes()) - 1) << (address % LINE_BYTES);
            match self.lines.last_mut().filter(|line| line.number == number) {
                Some(line) => line.bytes |= bytes,
                None => self.lines.push(Line { number, bytes }),
            }
        }
    }

    fn add_global(&mut self, op: &Op, request: &Request) {
        self.add_lines(request);
        let banks = request.wavefronts();
        let lookups = (self.lines.len() as u64).div_ceil(LINES_PER_WAVEFRONT);
        self.wavefronts += Cost { actual: banks.actual.max(lookups), ..banks };
        if op.kind == Kind::Atomic {
            self.turns = turns(op, &sorted_addresses(request), |address| address);
        }
    }

    /// Unlike loads, atomics on one word cannot share a pass.
    fn add_shared_atomic(&mut self, op: &Op, request: &Request) {
        let bank = |address: u64| address / WORD_BYTES % BANKS as u64;
        let each = if op.opcode().is_float() { WAVEFRONTS_PER_FLOAT_ATOMIC } else { 1 };
        self.turns = turns(op, &sorted_addresses(request), bank);
        self.wavefronts += Cost { actual: self.turns * each, ideal: each };
    }
}

fn sorted_addresses(request: &Request) -> Vec<u64> {
    let mut addresses: Vec<_> = (0..LANES).filter_map(|lane| request.address(lane)).collect();
    addresses.sort_unstable();
    addresses
}

/// The most lanes of an atomic that go to the same place.
fn turns(op: &Op, sorted: &[u64], place: impl Fn(u64) -> u64) -> u64 {
    // If all lanes add integers at one address, the assembler has the warp add them up first.
    if !op.opcode().is_float() && op.opcode().has("add") && op.has_one_address {
        return 1;
    }
    let mut places: Vec<_> = sorted.iter().copied().map(place).collect();
    places.sort_unstable();
    places.chunk_by(|a, b| a == b).map(<[u64]>::len).max().unwrap_or(0) as u64
}

/// A request for each word of a local access. The card interleaves the threads' local memory, so
/// that the same word of all 32 lanes fills one line.
fn local_requests(op: &Op, executed: &Executed) -> impl Iterator<Item = Request> {
    let base = op.instruction.inputs.first().and_then(register_of);
    let bases = base.and_then(|register| executed.register(register)).unwrap_or_default();
    let values = op.writes.len().max(op.instruction.inputs.len().saturating_sub(1));
    let words = (values as u64 * u64::from(op.opcode().bits())).div_ceil(32);
    let (warp, lanes, offset) = (executed.warp as u64, executed.lanes, op.instruction.offset);
    (0..words).map(move |word| {
        Request::new(simulator::Access::Write, WORD_BYTES as usize, |lane| {
            let word =
                u64::from(bases[lane].wrapping_add_signed(offset) as u16) / WORD_BYTES + word;
            let line = (warp << u16::BITS) + word;
            (lanes >> lane & 1 == 1).then_some(line * LINE_BYTES + lane as u64 * WORD_BYTES)
        })
    })
}

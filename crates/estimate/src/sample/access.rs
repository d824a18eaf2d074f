//! What one instruction of one warp asked of memory.

use simulator::Space;
use simulator::action::Action;
use simulator::cost::{Cost, Request, SECTOR_BYTES, WORD_BYTES};
use simulator::trace::Executed;

use super::{LANES, Turns};
use crate::code::{Op, register_of};

/// The caches keep track of memory in lines of this size. A line has four sectors.
pub(crate) const LINE_BYTES: u64 = 128;
/// L1 looks up this many lines in one cycle.
const LINES_PER_WAVEFRONT: u64 = 4;
/// An atomic that must be repeated wastes this share of its passes again, for each other warp that
/// is at the same address.
const RETRIES_FOR_A_RIVAL: f64 = 0.4;

#[derive(Default)]
pub(crate) struct Access {
    /// How many instructions the warp had run before it, skipped trips included.
    pub time: f64,
    /// Passes through the banks, which shared memory and L1 have in common.
    pub wavefronts: Cost,
    /// The lines of global or local memory that it touched.
    pub lines: Vec<Line>,
    pub is_local: bool,
    /// How its lanes took turns, if it is an atomic or looks up constants.
    pub turns: Option<Turns>,
    /// An access to shared or constant memory, kept until neighbouring ones have been joined.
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

    pub fn overlaps(self, other: Self) -> bool {
        self.number == other.number && self.bytes & other.bytes != 0
    }

    /// Whether a sector that was not touched lies between two that were.
    pub fn has_a_gap(self) -> bool {
        self.sectors().zip(self.sectors().skip(1)).any(|(sector, next)| next > sector + 1)
    }
}

impl Access {
    /// `None` if no lane took part, or if all read one constant.
    pub fn of(op: &Op, executed: &Executed, time: f64) -> Option<Self> {
        let mut access = Self { time, ..Self::default() };
        for (space, request) in executed.requests {
            match (space, op.action) {
                (Space::Constant, _) => {}
                (Space::Shared, Action::Atomic(..)) => {
                    let (wavefronts, turns) = Turns::in_shared(op, request);
                    access.wavefronts += wavefronts;
                    access.turns = turns;
                }
                (Space::Shared, _) => {
                    access.wavefronts += request.wavefronts();
                    access.shared = Some(Box::new(request.clone()));
                }
                (_, action) if action.is_bulk_copy() => access.add_lines(request),
                (_, Action::AsyncCopy(copy)) if copy.skips_l1 => access.add_lines(request),
                _ => access.add_global(op, request),
            }
        }
        if op.is_in(Space::Local) {
            access.is_local = true;
            local_requests(op, executed).for_each(|request| access.add_global(op, &request));
        }
        if op.is_in(Space::Constant) && !op.has_one_address {
            let addresses = addresses(op, executed);
            let bytes = op.action.transfer().map_or(1, |transfer| transfer.bytes);
            let request = Request::new(simulator::Access::Read, bytes, |lane| addresses[lane]);
            access.turns = Some(Turns::at_constants(&request));
            access.shared = Some(Box::new(request));
        }
        let did_something = access.wavefronts.actual > 0 || !access.lines.is_empty();
        (did_something || access.turns.is_some()).then_some(access)
    }

    /// Its passes through the banks, with the tries that other warps spoil.
    pub fn passes(&self) -> f64 {
        let spoilt = match &self.turns {
            Some(Turns::Retries(retries)) => retries.rivals * retries.passes_at_stake as f64,
            _ => 0.0,
        };
        self.wavefronts.actual as f64 + RETRIES_FOR_A_RIVAL * spoilt
    }

    fn add_lines(&mut self, request: &Request) {
        for address in sorted_addresses(request) {
            let number = address / LINE_BYTES;
            let bytes = ((1u128 << request.bytes()) - 1) << (address % LINE_BYTES);
            self.add_line(Line { number, bytes });
        }
    }

    /// Keeps the lines in their order.
    pub(super) fn add_line(&mut self, line: Line) {
        match self.lines.binary_search_by_key(&line.number, |it| it.number) {
            Ok(index) => self.lines[index].bytes |= line.bytes,
            Err(index) => self.lines.insert(index, line),
        }
    }

    fn add_global(&mut self, op: &Op, request: &Request) {
        let lines_before = self.lines.len();
        self.add_lines(request);
        // Lanes that load one address from shared memory can share a pass. Here they cannot, just
        // as those of a store cannot.
        let address = |lane| request.address(lane);
        let banks = Request::new(simulator::Access::Write, request.bytes(), address).wavefronts();
        let lookups = ((self.lines.len() - lines_before) as u64).div_ceil(LINES_PER_WAVEFRONT);
        self.wavefronts += Cost { actual: banks.actual.max(lookups), ..banks };
        if matches!(op.action, Action::Atomic(..)) {
            self.turns = Some(Turns::in_global(op, request));
        }
    }
}

pub(super) fn sorted_addresses(request: &Request) -> Vec<u64> {
    let mut addresses: Vec<_> = (0..LANES).filter_map(|lane| request.address(lane)).collect();
    addresses.sort_unstable();
    addresses
}

/// The simulator makes no requests of local or constant memory, so these come from a register.
fn addresses(op: &Op, executed: &Executed) -> [Option<u64>; LANES] {
    let base = op.instruction.inputs.first().and_then(register_of);
    let bases = base.and_then(|register| executed.register(register)).unwrap_or_default();
    std::array::from_fn(|lane| {
        let address = bases[lane].wrapping_add_signed(op.instruction.offset);
        (executed.lanes >> lane & 1 == 1).then_some(address)
    })
}

/// A request for each word of a local access. The card interleaves the threads' local memory, so
/// that the same word of all 32 lanes fills one line.
fn local_requests(op: &Op, executed: &Executed) -> impl Iterator<Item = Request> {
    let (addresses, warp) = (addresses(op, executed), executed.warp as u64);
    let bytes = op.action.transfer().map_or(0, |transfer| transfer.bytes as u64);
    (0..bytes.div_ceil(WORD_BYTES)).map(move |word| {
        Request::new(simulator::Access::Write, WORD_BYTES as usize, |lane| {
            let word = u64::from(addresses[lane]? as u16) / WORD_BYTES + word;
            let line = (warp << u16::BITS) + word;
            Some(line * LINE_BYTES + lane as u64 * WORD_BYTES)
        })
    })
}

//! One sentence on what to change, and the line to change.

use card::{Cap, Card, Occupancy};
use diagnostic::{Diagnostic, Listing};
use serde::Serialize;
use simulator::Space;
use simulator::action::Action;
use simulator::cost::SECTOR_BYTES;

use crate::Limit;
use crate::code::{Code, Unit};
use crate::demand::{Demand, Tally};
use crate::sample::{LINE_BYTES, Subject};
use crate::time::Time;

/// Waste is worth a sentence from this share of the whole on.
const WORTH_MENDING: f64 = 0.2;
/// The order of the blocks is an easy change, so a small gain is enough.
const WORTH_SWAPPING: f64 = 0.01;
/// An access counts as scattered if it touches this many times what its bytes would fill.
const SCATTERED: f64 = 1.9;
/// A limit adds noticeably to a larger one from this share of it on.
const CLOSE: f64 = 0.8;
/// DRAM counts as idle now and then if the kernel runs this many times as long as DRAM needs.
const WITH_PAUSES: f64 = 1.05;
/// Below this percentage, occupancy is the first thing to raise.
const LOW_OCCUPANCY: f64 = 70.0;

/// What to change to lift the limit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Advice {
    /// What is slow, then a colon, and what to do about it.
    pub text: String,
    /// The line in the kernel's source, if the change belongs on one and the PTX says which.
    pub line: Option<u32>,
    /// The line of the PTX.
    pub ptx_line: Option<u32>,
}

/// A sentence, and the instruction that it is about.
type Sentence = (String, Option<usize>);

struct Adviser<'a> {
    code: &'a Code,
    card: &'a Card,
    occupancy: &'a Occupancy,
    demand: &'a Demand,
    blocks: u64,
    /// Whether DRAM stands idle at times, because the warps have too few bytes in flight.
    leaves_dram_idle: bool,
}

impl Advice {
    /// The advice as a warning on its line, if it is about one.
    pub fn diagnostic(&self, listing: &Listing) -> Option<Diagnostic> {
        let line = if listing.is_ptx { self.ptx_line } else { self.line }?;
        let (what, fix) = self.text.split_once(": ")?;
        Some(Diagnostic::warning("limit", what).at(Some(line)).with_help(fix))
    }

    pub(crate) fn on(
        time: &Time,
        subject: Subject,
        card: &Card,
        occupancy: &Occupancy,
        demand: &Demand,
    ) -> Self {
        let (code, blocks, limits) = (subject.code, subject.blocks(), &time.limits);
        let running = time.microseconds - limits.get(Limit::Launch);
        let others = limits.iter().filter(|(limit, _)| *limit != Limit::Dram);
        let leaves_dram_idle = running > WITH_PAUSES * limits.get(Limit::Dram)
            && others.max_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0)
                == Some(Limit::BytesInFlight);
        let adviser = Adviser { code, card, occupancy, demand, blocks, leaves_dram_idle };
        // Nothing can lift DRAM's limit if no byte is wasted, but a limit just under it costs too.
        let is_close = |&(limit, time): &(Limit, f64)| {
            limit != Limit::Dram && time > CLOSE * limits.get(Limit::Dram)
        };
        let runner_up = limits.iter().filter(is_close).max_by(|a, b| a.1.total_cmp(&b.1));
        let limit = match (limits.largest(), runner_up) {
            (Limit::Dram, Some((next, _))) if !adviser.wastes_dram() => next,
            (largest, _) => largest,
        };
        let (text, pc) = match limit {
            Limit::Dram => adviser.on_dram(),
            Limit::L2 => adviser.on_l2(),
            Limit::SmMemory => adviser.on_sm_memory(),
            Limit::Issue => adviser.on_issue(),
            Limit::TensorCores => adviser.on_tensor_cores(),
            Limit::BytesInFlight => adviser.on_waiting(),
            Limit::BlockStarts => adviser.on_block_starts(),
            Limit::TooFewBlocks if time.takes_turns => adviser.on_turns(),
            Limit::TooFewBlocks if time.waits_for_one_block => adviser.on_one_long_block(),
            Limit::TooFewBlocks => adviser.on_too_few_blocks(),
            Limit::Launch => (
                "The kernel is over almost as soon as it starts: give each launch more work."
                    .into(),
                None,
            ),
        };
        let location = pc.map(|pc| code.ops[pc].instruction.location);
        let (line, ptx_line) =
            (location.and_then(|it| it.source_line), location.map(|it| it.ptx_line));
        Self { text, line, ptx_line }
    }
}

impl Adviser<'_> {
    fn wastes_dram(&self) -> bool {
        self.demand.dram.moved_in_all() > (1.0 + WORTH_MENDING) * self.demand.dram.needed
    }

    fn on_dram(&self) -> Sentence {
        let dram = &self.demand.dram;
        let [read_jumps, write_jumps] = dram.jumps.each_ref().map(Tally::total);
        let measured = &self.card.measured;
        // Swapping the order of the blocks swaps the two kinds of jump.
        let saved_ns = (write_jumps - read_jumps)
            * (measured.dram_write_jump_ps - measured.dram_read_jump_ps)
            / 1e3;
        let is_worth_swapping = write_jumps > read_jumps
            && saved_ns > WORTH_SWAPPING * dram.busy_ns(measured).iter().sum::<f64>();
        if !self.wastes_dram() && is_worth_swapping {
            let text = "Blocks that run together write far apart, which DRAM minds more than \
                        reading far apart: let blockIdx.x run along the rows of the output.";
            return (text.into(), dram.jumps[1].largest(self.code));
        }
        if !self.wastes_dram() && self.leaves_dram_idle {
            return self.on_waiting();
        }
        if !self.wastes_dram() {
            let text = "Each byte is moved once, at the speed of DRAM: only moving fewer bytes \
                        would gain much.";
            return (text.into(), None);
        }
        let text = format!(
            "DRAM moves {:.1} times the bytes that the kernel needs: use all of each 64 bytes that \
             this access touches, and use them before they leave L2.",
            dram.moved_in_all() / dram.needed
        );
        (text, dram.wasted.largest(self.code))
    }

    fn on_l2(&self) -> Sentence {
        let Demand { block, dram, atomics, .. } = self.demand;
        let own_ns = block.l2_ns().total() * self.blocks as f64;
        let measured = &self.card.measured;
        let dram_ns = dram.busy_ns(measured).iter().sum::<f64>() + dram.merging_ns(measured);
        if atomics.nanoseconds > own_ns {
            let text = "These atomics take turns at a few addresses: add up within each warp or \
                        block first, so that far fewer of them reach global memory.";
            let is_atomic = |pc: usize| matches!(self.code.ops[pc].action, Action::Atomic(..));
            return (text.into(), block.lines.only(is_atomic).largest(self.code));
        }
        if dram_ns > own_ns && dram.merged.total() > 0.0 {
            let text = "Two blocks each write a part of the same sector, which L2 must merge: \
                        start and end each block's stores on a multiple of 32 bytes.";
            return (text.into(), dram.merged.largest(self.code));
        }
        let pc = block.l2_ns().largest(self.code);
        if let Some(text) = pc.and_then(|pc| self.on_bad_access(pc)) {
            return (text, pc);
        }
        if block.bytes_through_l2() * (self.blocks as f64) < (1.0 + WORTH_MENDING) * dram.needed {
            let text = "Each byte goes through L2 once: only moving fewer bytes would gain much.";
            return (text.into(), None);
        }
        let text = "The same data goes between L2 and the SMs many times: keep it in registers or \
                    shared memory, and use it more than once.";
        (text.into(), pc)
    }

    fn on_sm_memory(&self) -> Sentence {
        let block = &self.demand.block;
        let constants = &block.constant_cycles;
        if let Some(pc) = constants.largest(self.code)
            && constants.total() > block.wavefronts.total()
        {
            let text = format!(
                "Constant memory holds little and serves one address at a time, and each warp asks \
                 for {:.0} here: keep this table in shared or global memory.",
                block.constant_addresses.get(pc) / block.requests.get(pc)
            );
            return (text, Some(pc));
        }
        let is_wasteful =
            block.wasted_wavefronts.total() > WORTH_MENDING * block.wavefronts.total();
        let pc = if is_wasteful { &block.wasted_wavefronts } else { &block.wavefronts }
            .largest(self.code);
        let Some(at) = pc.filter(|_| is_wasteful) else {
            let text = "The SM spends its time on accesses like this one: keep each value in a \
                        register and use it for several results, so that fewer are needed.";
            return (text.into(), pc);
        };
        let (passes, wasted) = (block.wavefronts.get(at), block.wasted_wavefronts.get(at));
        let degree = passes / (passes - wasted).max(f64::MIN_POSITIVE);
        let text = match self.code.ops[at].action {
            Action::Atomic(..) if block.lines.get(at) == 0.0 => format!(
                "Threads take turns at this atomic, which makes it {degree:.0} times as slow: add \
                 up within the warp first, or keep several copies of the counters."
            ),
            _ if block.lines.get(at) == 0.0 => format!(
                "This access has {degree:.0}-way bank conflicts: pad the rows of the shared array \
                 or swizzle its index, so that the lanes of a warp use different banks."
            ),
            _ => self.on_bad_access(at).unwrap_or_else(|| self.on_scattered(at)),
        };
        (text, pc)
    }

    /// What is wrong with one access to global or local memory, if anything is.
    fn on_bad_access(&self, pc: usize) -> Option<String> {
        let block = &self.demand.block;
        if self.code.ops[pc].is_in(Space::Local) {
            let text = "This array is in local memory, not in registers: index it only with \
                        numbers that the compiler knows, or move it to shared memory.";
            return Some(text.into());
        }
        let bytes = block.bytes.get(pc);
        let least = |size: u64| (bytes / size as f64).max(block.requests.get(pc));
        let is_scattered = block.lines.get(pc) > SCATTERED * least(LINE_BYTES)
            || block.sectors.get(pc) > SCATTERED * least(SECTOR_BYTES);
        is_scattered.then(|| self.on_scattered(pc))
    }

    fn on_scattered(&self, pc: usize) -> String {
        let block = &self.demand.block;
        let each = |tally: &Tally| tally.get(pc) / block.requests.get(pc);
        format!(
            "Each warp's {} here touches {:.0} sectors in {:.0} lines, for {:.0} bytes: give \
             neighbouring lanes neighbouring addresses, through a shared tile if need be.",
            if self.code.ops[pc].action.is_load() { "load" } else { "store" },
            each(&block.sectors),
            each(&block.lines),
            each(&block.bytes),
        )
    }

    fn on_issue(&self) -> Sentence {
        let (block, measured) = (&self.demand.block, &self.card.measured);
        let unit = block.busiest_unit(measured).0;
        let cycles = block.cycles_on(unit, measured);
        let on_doubles = cycles.only(|pc| self.code.ops[pc].uses_doubles());
        if let Some(pc) = on_doubles.largest(self.code)
            && on_doubles.total() > WORTH_MENDING * cycles.total()
            && self.code.widens_floats_beside(pc)
        {
            let text = "This line turns floats into doubles, which are slower: a number such as \
                        1.5 is a double, so write 1.5f.";
            return (text.into(), Some(pc));
        }
        let text = match unit {
            Unit::Barriers => {
                let first = self.code.ops.iter().position(|op| op.action == Action::Barrier);
                let text = "The SMs spend their time on barriers: do more between two of them, or \
                            use shuffles within a warp.";
                return (text.into(), first);
            }
            Unit::Fp64 => "The units for doubles are full: use floats if they will do.",
            Unit::Special => "The unit for roots, exponentials and conversions is full: use fewer.",
            Unit::Logic | Unit::Multiply => {
                "The integer units are full, mostly from this line: work out an index once and \
                 step it, or let each thread make several results."
            }
            Unit::Schedulers | Unit::Fp32 | Unit::TensorCores => {
                "This line issues the most instructions: do less for each result, by sharing work \
                 between results or moving it out of the loop."
            }
        };
        (text.into(), cycles.largest(self.code))
    }

    fn on_tensor_cores(&self) -> Sentence {
        let (block, measured) = (&self.demand.block, &self.card.measured);
        let text = if block.price.mma > block.price.wgmma && measured.wgmma_cycles.is_some() {
            "The tensor cores take `mma` no faster than this: only `wgmma` reaches their peak."
        } else {
            "The tensor cores are the busiest part: keep them fed while the next tile is loaded \
             and the last one is stored, or use smaller numbers if they will do."
        };
        (text.into(), block.cycles_on(Unit::TensorCores, measured).largest(self.code))
    }

    fn on_waiting(&self) -> Sentence {
        let Demand { waits_ns, lifetime_ns, .. } = self.demand;
        let Occupancy { percent, warps_per_sm, capped_by, .. } = *self.occupancy;
        let load = waits_ns.largest(self.code);
        let remedy = match capped_by {
            Cap::SharedMemory => "use less shared memory in each block",
            Cap::Registers => "keep fewer values in each thread",
            Cap::Blocks => "put more threads in each block",
            Cap::Threads => "choose a block whose size divides the SM's threads",
        };
        if percent < LOW_OCCUPANCY {
            let text = format!(
                "Only {warps_per_sm} warps fit on an SM, too few to fill the time that each waits: \
                 {remedy}, or have each thread load more at once."
            );
            return (text, load);
        }
        if waits_ns.total() < WORTH_MENDING * lifetime_ns {
            let text = "Each warp mostly waits for its own last result or for a barrier: give each \
                        thread several results to work on at once.";
            let issued = self.demand.block.cycles_on(Unit::Schedulers, &self.card.measured);
            return (text.into(), issued.largest(self.code));
        }
        let text = "Warps wait here with too few bytes on their way: have each thread load several \
                    values before it uses any, or 16 bytes at a time.";
        (text.into(), load)
    }

    fn on_block_starts(&self) -> Sentence {
        let text = format!(
            "The card starts one block every {:.1} ns, and there are {}: give each block more of \
             the work.",
            self.card.measured.block_start_ns, self.blocks
        );
        (text, None)
    }

    fn on_too_few_blocks(&self) -> Sentence {
        let sms = self.card.hardware.multiprocessors;
        let text = format!(
            "The card's {sms} SMs have room for {} such blocks, and the grid has {}: split the \
             work among more blocks.",
            u64::from(sms) * u64::from(self.occupancy.blocks_per_sm),
            self.blocks
        );
        (text, self.end_of_the_last_loop())
    }

    fn on_turns(&self) -> Sentence {
        let text = "Each block waits here for the one before, so they go on one at a time: let it \
                    tell later blocks what it knows before it waits, and look back at several.";
        (text.into(), self.code.ops.iter().position(|op| op.polls.is_some()))
    }

    fn on_one_long_block(&self) -> Sentence {
        let text = "The launch waits for one block that has far more to do than the others: share \
                    that work out among them.";
        (text.into(), self.end_of_the_last_loop())
    }

    fn end_of_the_last_loop(&self) -> Option<usize> {
        self.code.loops.iter().filter_map(|it| it.body.last().copied()).max()
    }
}

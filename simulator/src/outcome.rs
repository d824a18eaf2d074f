//! What a launch did.

use crate::cost::{Cost, Request};
use crate::{Access, Buffer, Fault, Location, Order, Place, Space};

/// The result of a launch that started.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Each different fault, in the order met. Empty means that none was found.
    pub faults: Vec<Fault>,
    /// The order in which `faults` were found. All else is of the first order that ran.
    pub order: Order,
    /// The other orders that were tried and left other bytes in memory.
    pub orders_that_differ: Vec<Order>,
    /// Threads that ended while others went on to a barrier, each with the branch at which it
    /// turned away. That is legal if it returned: see [`Fault::went_around`]. It is still the
    /// likely cause if work was left undone.
    pub early_exits: Vec<Fault>,
    /// The lines of the kernel's own file that have code, none of which ran in any order tried.
    pub lines_never_run: Vec<u32>,
    /// The accesses that ran and are in none of the `sites`.
    pub uncounted: Vec<(Location, Uncounted)>,
    /// Why it timed out, if one of the faults is a timeout.
    pub timeout: Option<Timeout>,
    /// Every global and shared access that ran, in the order of the code.
    pub sites: Vec<Site>,
    /// Block-wide barriers passed, over all blocks.
    pub barriers: u64,
    /// What `printf` wrote, block by block.
    pub printed: String,
    /// Whether output past [the limit](crate::Launch::printed_bytes) was dropped.
    pub printed_too_much: bool,
    /// The work done, in the steps that the budgets count.
    pub steps: u64,
    /// What each of the first [`FOOTPRINTS`](crate::limits::FOOTPRINTS) blocks wrote, in order.
    pub footprints: Vec<Footprint>,
    /// How much of the launch was busy.
    pub activity: Activity,
    /// The buffers that it read, `__constant__` variables included.
    pub read: Vec<Buffer>,
    /// The buffers that it stored to.
    pub written: Vec<Buffer>,
    /// Those of `written` that now differ from what they were before.
    pub changed: Vec<Buffer>,
    /// The part of each buffer that each kind of access reached.
    pub spans: Vec<Span>,
    /// Empty unless the launch ran [beside the host](crate::Launch::beside_the_host).
    pub sharing: Sharing,
}

/// How a launch talks to a host that is running. All addresses are in the host's memory.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sharing {
    /// The bytes that it uses as `volatile`, or by atomics if it has any of system scope.
    pub flags: Vec<std::ops::Range<u64>>,
    /// Each flag that it sets after a fence, with the bytes that it is done with by then.
    pub releases: Vec<(u64, Vec<std::ops::Range<u64>>)>,
}

/// An access whose cost the simulator has no model of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Uncounted {
    /// The reads of a `wgmma`, which no lane makes.
    Wgmma,
    /// A load from a `__constant__` variable.
    Constant,
    /// A copy by TMA.
    BulkCopy,
}

/// The part of a buffer that a launch's loads, its stores or its atomics reached.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Span {
    /// The buffer.
    pub buffer: Buffer,
    /// The kind of access.
    pub access: Access,
    /// From the lowest byte to the highest. Not every byte between them need have been touched,
    /// unless the launch asked for [exact spans](crate::Launch::exact_spans).
    pub bytes: std::ops::Range<u64>,
}

/// Why a launch timed out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Timeout {
    /// A block came back to a state that it had been in before, so it would never end.
    Endless,
    /// One block ran out of steps. Its loop may be endless, or only long.
    LongBlock,
    /// Every block that began also ended, but the launch ran out of steps. It is only long.
    LongLaunch {
        /// The blocks that had ended by then.
        blocks_done: u64,
    },
    /// The [listener](crate::Kernel::run_with_progress) stopped it.
    Stopped,
}

/// How many of a launch's threads and lanes had work to do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Activity {
    /// The instructions run, counted once for each warp.
    pub warp_instructions: u64,
    /// The same, counted once for each lane that reached them: 32 times as many at best.
    pub thread_instructions: u64,
    /// The threads that were started.
    pub threads: u64,
    /// Those of them that touched global or shared memory.
    pub working_threads: u64,
}

impl std::ops::AddAssign for Activity {
    fn add_assign(&mut self, other: Self) {
        self.warp_instructions += other.warp_instructions;
        self.thread_instructions += other.thread_instructions;
        self.threads += other.threads;
        self.working_threads += other.working_threads;
    }
}

/// What one block wrote.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Footprint {
    /// The lowest place in global memory, if it wrote any.
    pub lowest_store: Option<Place>,
    /// How many different bytes of shared memory.
    pub shared_bytes: usize,
}

/// All that one instruction did to one kind of memory.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Site {
    /// The instruction.
    pub location: Location,
    /// Global or shared.
    pub space: Space,
    /// Load, store or atomic.
    pub access: Access,
    /// How many times a warp ran it.
    pub requests: u64,
    /// Sectors in global memory, wavefronts in shared memory.
    pub cost: Cost,
    /// The first of the requests that wasted the most. Its addresses are offsets into the array.
    pub worst: Box<Request>,
    pub(crate) worst_waste: u64,
    /// Whether it is in the [`Counters`].
    pub(crate) is_in_totals: bool,
}

/// Totals for a launch, as Nsight Compute counts them. Atomics are in none of them, and
/// `cp.async` counts as a global load but not as a shared store.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize)]
pub struct Counters {
    /// Warp-wide loads from global memory.
    pub global_load_requests: u64,
    /// The 32-byte sectors that those loads touched.
    pub global_load_sectors: u64,
    /// Warp-wide stores to global memory.
    pub global_store_requests: u64,
    /// The 32-byte sectors that those stores touched.
    pub global_store_sectors: u64,
    /// Passes through the banks for shared loads.
    pub shared_load_wavefronts: u64,
    /// Passes through the banks for shared stores.
    pub shared_store_wavefronts: u64,
}

impl Counters {
    /// Each total with its name.
    pub fn named(&self) -> [(&'static str, u64); 6] {
        [
            ("global_load_requests", self.global_load_requests),
            ("global_load_sectors", self.global_load_sectors),
            ("global_store_requests", self.global_store_requests),
            ("global_store_sectors", self.global_store_sectors),
            ("shared_load_wavefronts", self.shared_load_wavefronts),
            ("shared_store_wavefronts", self.shared_store_wavefronts),
        ]
    }
}

impl Site {
    pub(crate) fn absorb(&mut self, later: Self) {
        self.requests += later.requests;
        self.cost += later.cost;
        if later.worst_waste > self.worst_waste {
            (self.worst, self.worst_waste) = (later.worst, later.worst_waste);
        }
    }
}

impl Outcome {
    /// The sites that make one kind of access to one kind of memory.
    pub fn sites_of(&self, space: Space, access: Access) -> impl Iterator<Item = &Site> {
        self.sites.iter().filter(move |site| (site.space, site.access) == (space, access))
    }

    /// The launch's totals.
    pub fn counters(&self) -> Counters {
        let requests =
            |access| self.sites_of(Space::Global, access).map(|site| site.requests).sum();
        let cost = |space, access| {
            self.sites_of(space, access)
                .filter(|site| site.is_in_totals)
                .map(|site| site.cost.actual)
                .sum()
        };
        Counters {
            global_load_requests: requests(Access::Read),
            global_load_sectors: cost(Space::Global, Access::Read),
            global_store_requests: requests(Access::Write),
            global_store_sectors: cost(Space::Global, Access::Write),
            shared_load_wavefronts: cost(Space::Shared, Access::Read),
            shared_store_wavefronts: cost(Space::Shared, Access::Write),
        }
    }
}

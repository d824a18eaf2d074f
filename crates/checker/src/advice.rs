//! The likely fix for each kind of fault and of wrong result.

use simulator::{Access, Divergence, Fault, Outcome, Problem, Space, Timeout};

use crate::validate::{Fill, Mismatch, Operation, Origin, WrongCell};
use crate::{Listing, Plan, Shape, Verdict};

const FORGOT_SHARED: &str = "each thread has its own copy of an array that is not marked `__shared__`, so it never sees what the others wrote; mark the array `__shared__`";

/// What advice can draw on.
pub(crate) struct Setting<'a> {
    pub listing: &'a Listing,
    pub outcome: &'a Outcome,
    /// The launch in the user's own terms: options, or `<<<...>>>`.
    pub launch: &'a str,
    pub shared_bytes: usize,
    /// `None` when a program made the launch itself.
    pub plan: Option<&'a Plan>,
}

/// A verdict, a few words to put under each of the two lines concerned, and the likely fix.
pub(crate) type Advice = (Verdict, [String; 2], String);

impl Setting<'_> {
    pub fn on_fault(&self, fault: &Fault) -> Advice {
        let launch = self.launch;
        let advice = |verdict, label: &str, other: &str, help: &str| {
            (verdict, [label.into(), other.into()], help.into())
        };
        match &fault.problem {
            Problem::OutOfBounds(access, _) => advice(
                Verdict::OutOfBounds,
                &format!("this {access} outside the array"),
                "",
                &self.on_bounds(fault),
            ),
            Problem::Misaligned(_, bytes) => advice(
                Verdict::Misaligned,
                &format!("this needs an address that is a multiple of {bytes}"),
                "",
                &format!(
                    "a row starts on a multiple of {bytes} bytes only if its width in bytes is one; use narrower accesses when it is not"
                ),
            ),
            Problem::Race(access, other) => advice(
                Verdict::Race,
                &format!("one thread {access} here"),
                &format!("another {other} here"),
                &self.on_race(fault, *access == Access::Read || *other == Access::Read),
            ),
            Problem::UseAfterFree(access) => advice(
                Verdict::OutOfBounds,
                &format!("this {access} freed memory"),
                "",
                "free the buffer only after the last launch that uses it",
            ),
            Problem::StaleRead => advice(
                Verdict::Race,
                "this reads through the read-only cache",
                "the same launch writes it here",
                "that cache does not see the kernel's own stores, even after a barrier; use `__ldg` and `const __restrict__` only for memory that the kernel never writes",
            ),
            Problem::MissingWait(access) => advice(
                Verdict::Race,
                &format!("one thread {access} here"),
                "this copy may still be running",
                "the thread that starts an asynchronous copy must wait for it (commit and `wait_group`, or a wait at its mbarrier); other threads need a barrier after that wait, or a wait of their own at the mbarrier",
            ),
            Problem::WaitsForLaterBlock => advice(
                Verdict::Unsupported,
                "it waits here",
                "",
                "the simulator starts a block only when the one before has ended, and a card promises no more; end the kernel here, and do the rest in a second launch",
            ),
            Problem::MissingProxyFence => advice(
                Verdict::Race,
                "TMA reads here",
                "a thread writes here",
                "TMA does not see a thread's stores until a proxy fence; have every thread run `fence.proxy.async` after its stores and before the barrier",
            ),
            Problem::UnfinishedCopy => advice(
                Verdict::Race,
                "this copy may still be running",
                "",
                "shared memory goes to another block when this one ends; run `cp.async.bulk.commit_group` and `cp.async.bulk.wait_group.read 0` first",
            ),
            Problem::MisalignedTile(bytes) => advice(
                Verdict::Misaligned,
                &format!("this needs a tile on a multiple of {bytes} bytes"),
                "",
                &format!("declare the tile with `alignas({bytes})`"),
            ),
            Problem::StuckBarrier { .. } => advice(
                Verdict::BarrierDivergence,
                "threads wait here",
                "",
                "set the mbarrier up for as many threads as arrive, expect exactly the bytes that are copied, and wait for parity 0 first, then 1, then 0",
            ),
            Problem::Uninitialized(_) => advice(
                Verdict::Uninitialized,
                "it is used here",
                "the undefined value comes from here",
                self.on_undefined(fault),
            ),
            Problem::BarrierDivergence(Divergence::NotInMask) => advice(
                Verdict::BarrierDivergence,
                "this mask",
                "",
                "each lane that makes the call must have its own bit set in the mask",
            ),
            Problem::BarrierDivergence(Divergence::MasksDiffer) => advice(
                Verdict::BarrierDivergence,
                "this mask",
                "",
                "all the lanes that a mask names must pass that same mask",
            ),
            Problem::BarrierDivergence(Divergence::PartialWarp) => advice(
                Verdict::BarrierDivergence,
                "this needs all 32 lanes",
                "",
                "let every lane of the warp run it, and guard only the loads and stores around it",
            ),
            Problem::BarrierDivergence(_) => advice(
                Verdict::BarrierDivergence,
                "some threads wait here",
                "others are here",
                "every thread must reach the same barrier: put the `if` around the loads and stores, and do not return before it",
            ),
            Problem::Timeout(_) => {
                advice(Verdict::Timeout, "it was last seen here", "", self.on_timeout())
            }
            Problem::Trap(_) => advice(
                Verdict::Wrong,
                "it stops here",
                "",
                &format!("check that the kernel is meant for {launch}"),
            ),
            Problem::Limit(_) => advice(
                Verdict::Unsupported,
                "this call",
                "",
                "check that the recursion ends, or make it a loop",
            ),
            _ => advice(
                Verdict::Unsupported,
                "this compiles to it",
                "",
                "take it out to check the rest",
            ),
        }
    }

    fn on_bounds(&self, fault: &Fault) -> String {
        let launch = self.launch;
        let place = fault.place.as_ref();
        match place.map(|place| (place.space, place.array.as_ref().map(|array| array.1))) {
            Some((Space::Shared, Some(size))) if size == self.shared_bytes => {
                let option = if self.plan.is_some() { "--shared-bytes" } else { "the third value in `<<<...>>>`" };
                format!("an `extern __shared__` array gets its size from {option}, which is {size} now")
            }
            Some((Space::Global, None)) if self.plan.is_none() => {
                "a kernel can use only memory from `cudaMalloc` and its kin; if this pointer is the host's, copy the data over with `cudaMemcpy`".into()
            }
            Some((Space::Global, _)) if self.is_guarded(fault) => format!(
                "the guard here lets this access through. It must test the very row and column that the address uses, counted in the whole matrix: an index that is local to the tile is always small enough. Check too that the kernel is meant for {launch}"
            ),
            Some((Space::Global, _)) => format!(
                "guard loads and stores alike with `if (row < rows && col < cols)`, and check that the kernel is meant for {launch}"
            ),
            _ => format!("make the array larger or the index smaller, and check that the kernel is meant for {launch}"),
        }
    }

    /// Whether an `if` with a comparison stands on the access's line, or opens just above it.
    fn is_guarded(&self, fault: &Fault) -> bool {
        let Some(line) = crate::line_of(self.listing, fault.by.location) else { return false };
        let code =
            self.listing.text.lines().take(line as usize).flat_map(|line| line.split("//").next());
        let code: Vec<_> = code.map(str::trim).collect();
        let is_guard = |line: &str| line.replace(' ', "").contains("if(") && line.contains('<');
        matches!(code[..], [.., own] if is_guard(own))
            || matches!(code[..], [.., above, _] if is_guard(above) && !above.ends_with(';'))
    }

    fn on_race(&self, fault: &Fault, has_a_read: bool) -> String {
        let other = fault.other.unwrap_or(fault.by);
        if other.block != fault.by.block {
            format!(
                "no barrier can order two blocks, so each must keep to its own cells; check the indices, and that the kernel is meant for {}",
                self.launch
            )
        } else if !has_a_read {
            "two threads write different values to one cell: check the index, or put `__syncthreads()` between the writes".into()
        } else if other.warp == fault.by.warp && self.listing.text.contains("volatile ") {
            "put a barrier between each write and the reads around it: `__syncwarp()` if only one warp takes part, or else `__syncthreads()`. `volatile` does not keep a warp's lanes in step".into()
        } else if other.warp == fault.by.warp {
            "put `__syncthreads()` between the two; lanes of one warp need at least `__syncwarp()`"
                .into()
        } else {
            "put `__syncthreads()` between the two; a loop that reuses the memory needs one after the reads as well".into()
        }
    }

    fn on_undefined(&self, fault: &Fault) -> &'static str {
        match (fault.place.as_ref().map(|place| place.space), fault.other) {
            (Some(Space::Global), _) if self.plan.is_none() => {
                "new device memory holds nothing; fill all of it first with `cudaMemcpy`, `cudaMemset` or a kernel"
            }
            (Some(Space::Global), _) => {
                "the output holds nothing until it is written; if the kernel adds into it, make it `zeros` in --args"
            }
            (Some(Space::Local), _) | (None, None) if self.waits_for_nothing() => FORGOT_SHARED,
            (Some(_), _) => {
                "write every cell before it is read: check the bounds of the loop that fills the array"
            }
            (None, Some(_)) => {
                "keep every lane that is shuffled from running, and name it in the mask"
            }
            (None, None) => "give the variable a value on every path",
        }
    }

    /// A barrier in a kernel with no shared memory is most often there for an array that should be.
    fn waits_for_nothing(&self) -> bool {
        self.outcome.barriers > 0 && !self.uses_shared_memory()
    }

    fn uses_shared_memory(&self) -> bool {
        self.outcome.sites.iter().any(|site| site.space == Space::Shared)
    }

    fn on_timeout(&self) -> &'static str {
        match self.outcome.timeout {
            Some(Timeout::Endless) => {
                "this loop would never end: it came back to a state that it had been in before; check that its counter moves towards its end"
            }
            Some(Timeout::LongLaunch { .. }) => {
                "every block so far came to its end, so nothing is stuck, but the launch is too long to simulate; try a smaller size or grid"
            }
            _ => {
                "check that the loop's counter moves towards its end at this size; if the kernel is only slow, try a smaller size"
            }
        }
    }

    pub fn on_result(&self, mismatch: &Mismatch, plan: &Plan) -> String {
        let all = |holds: &dyn Fn(&WrongCell) -> bool| mismatch.first.iter().all(holds);
        let Shape { rows, cols } = plan.geometry.tile;
        let is_from_its_tile = |cell: &WrongCell| {
            let tile_of = |(row, col)| (row / rows, col / cols);
            matches!(cell.found, Origin::Input(from) if tile_of(from) == tile_of(cell.expected))
        };
        let is_unturned = |cell: &WrongCell| matches!(cell.found, Origin::Input((row, col)) if (row % rows, col % cols) == (cell.at.0 % rows, cell.at.1 % cols));
        if mismatch.input_changed > 0 {
            "the input must not change; check which pointer is which".into()
        } else if mismatch.fill == Fill::Scrambled {
            "it passes when each cell holds its index, so it computes or rounds values instead of moving them".into()
        } else if self.waits_for_nothing() {
            FORGOT_SHARED.into()
        } else if mismatch.unwritten > 0 {
            format!(
                "some cells belong to no thread; check the loop bounds, and that the kernel is meant for {}",
                self.launch
            )
        } else if mismatch.has_changed_values() {
            "these values were changed on their way; look for arithmetic on them, or a variable or tile of a narrower type".into()
        } else if plan.geometry.operation == Operation::Copy {
            "a copy leaves each value where it is: use the same index for the load and the store"
                .into()
        } else if all(&|cell| cell.found == Origin::Input(cell.at)) {
            "these cells were copied, not transposed: swap row and column on one side".into()
        } else if all(&is_from_its_tile) && !all(&is_unturned) && self.uses_shared_memory() {
            "each value comes from the right tile, but from the wrong place in it: a cell must be read from where it was stored, so use the same swizzle or padding on both sides".into()
        } else {
            "compare each cell with where its value came from: both the tile's corner and the place inside it must swap".into()
        }
    }
}

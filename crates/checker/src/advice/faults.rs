//! Advice for each kind of fault.

use diagnostic::{Diagnostic, Verdict};
use simulator::{Access, Cause, Divergence, Fault, Problem, Space, Timeout};

use super::{FORGOT_SHARED, Setting};
use crate::line_of;

impl Setting<'_> {
    /// The fault at the user's lines, with a few words under each and the likely fix.
    pub fn on_fault(&self, fault: &Fault) -> Diagnostic {
        if let Some(array) = local_overrun(fault) {
            let message = format!("{} uses an index outside the local array {array}", fault.by);
            let finding = Diagnostic::fault(Verdict::OutOfBounds, message);
            let finding = finding.at(line_of(self.listing, fault.by.location));
            return finding.with_help("make the array larger or the index smaller");
        }
        let (verdict, label, other_label) = labels(&fault.problem);
        let mut finding = Diagnostic::fault(verdict, fault.to_string());
        finding.line = line_of(self.listing, fault.by.location);
        finding.other_line = fault.other.and_then(|other| line_of(self.listing, other.location));
        finding.labels = [label, other_label];
        finding
            .with_help(fault.cause.map_or_else(|| self.on_problem(fault), |it| on_cause(it).into()))
    }

    fn on_problem(&self, fault: &Fault) -> String {
        let help = match &fault.problem {
            Problem::OutOfBounds(..) => return self.on_bounds(fault),
            Problem::Race(access, other) => {
                return self.on_race(fault, [access, other].contains(&&Access::Read));
            }
            Problem::Misaligned(_, bytes) => {
                return format!(
                    "a row starts on a multiple of {bytes} bytes only if its width in bytes is \
                     one; use narrower accesses when it is not"
                );
            }
            Problem::MisalignedTile(bytes) => {
                return format!(
                    "the tile's place in its array must be a multiple of {bytes} bytes"
                );
            }
            Problem::Trap(_) => {
                return format!("check that the kernel is meant for {}", self.launch);
            }
            Problem::Uninitialized(_) => self.on_undefined(fault),
            Problem::Timeout(_) => self.on_timeout(),
            Problem::UseAfterFree(_) => "free the buffer only after the last launch that uses it",
            Problem::StaleRead => {
                "that cache does not see the kernel's own stores, even after a barrier; use \
                 `__ldg` and `const __restrict__` only for memory that the kernel never writes"
            }
            Problem::MissingWait(_) => {
                "the thread that starts an asynchronous copy must wait for it (commit and \
                 `wait_group`, or a wait at its mbarrier); other threads need a barrier after \
                 that wait, or a wait of their own at the mbarrier"
            }
            Problem::WaitsForLaterBlock => {
                "a card holds only so many blocks at once; launch no more than that, or end the \
                 kernel here and do the rest in a second launch"
            }
            Problem::MissingProxyFence => {
                "TMA does not see a thread's stores until a proxy fence; have every thread run \
                 `fence.proxy.async` after its stores and before the barrier"
            }
            Problem::UnfinishedCopy => {
                "shared memory goes to another block when this one ends; run \
                 `cp.async.bulk.commit_group` and `cp.async.bulk.wait_group.read 0` first"
            }
            Problem::TileInUse => {
                "a `wgmma` reads its tiles until it is waited for; run `wgmma.commit_group` and \
                 `wgmma.wait_group` before the barrier or the arrival that frees the tile"
            }
            Problem::RegisterInUse(_) => {
                "run `wgmma.commit_group` and `wgmma.wait_group` first. If the source does, the \
                 compiler has moved this line up: name each register in an empty `asm volatile` \
                 after the wait, as `\"+f\"(sum)`, and index them only with constants"
            }
            Problem::UnfencedTile => {
                "`wgmma` does not see a thread's stores until a proxy fence; have every thread \
                 run `fence.proxy.async` after its stores and before the barrier"
            }
            Problem::MissingProductFence => {
                "run `wgmma.fence` before the first `wgmma`, and again whenever other instructions \
                 have written its sums or its part of A"
            }
            Problem::ThreadsDisagree => {
                "a descriptor is of the whole warpgroup's tile, and each warp finds its own rows; \
                 work it out from `threadIdx.x / 128`, not from the warp or the lane"
            }
            Problem::TooFewRegisters(_) => {
                "`setmaxnreg.inc` gets only what other warps of the block give up with \
                 `setmaxnreg.dec`; ask for fewer, or give up more"
            }
            Problem::StuckBarrier { .. } => {
                "set the mbarrier up for as many threads as arrive, expect exactly the bytes that \
                 are copied, and wait for parity 0 first, then 1, then 0"
            }
            Problem::BarrierDivergence(Divergence::NotInMask) => {
                "each lane that makes the call must have its own bit set in the mask"
            }
            Problem::BarrierDivergence(Divergence::MasksDiffer) => {
                "all the lanes that a mask names must pass that same mask"
            }
            Problem::BarrierDivergence(Divergence::PartialWarp) => {
                "let every lane of the warp run it, and guard only the loads and stores around it"
            }
            Problem::BarrierDivergence(Divergence::PartialWarpgroup) => {
                "a warpgroup is 128 threads in a row, from a multiple of 128; all of them must run \
                 the same `wgmma` instructions"
            }
            Problem::BarrierDivergence(_) => {
                "every thread must reach the same barrier: put the `if` around the loads and \
                 stores, and do not return before it"
            }
            Problem::Limit(_) => "check that the recursion ends, or make it a loop",
            _ => "take it out to check the rest",
        };
        help.into()
    }

    fn on_bounds(&self, fault: &Fault) -> String {
        let (launch, place) = (self.launch, fault.place.as_ref());
        let is_vector = self.plan.is_some_and(|plan| plan.shape.rows == 1);
        match place.map(|place| (place.space, place.array.as_ref().map(|array| array.1))) {
            Some((Space::Shared, Some(size))) if size == self.shared_bytes as u64 => {
                let option = match self.plan {
                    Some(_) => "--shared-bytes",
                    None => "the third value in `<<<...>>>`",
                };
                format!(
                    "an `extern __shared__` array gets its size from {option}, which is {size} now"
                )
            }
            Some((Space::Global, None)) if self.plan.is_none() => {
                "a kernel can use only memory from `cudaMalloc` and its kin; if this pointer is \
                 the host's, copy the data over with `cudaMemcpy`"
                    .into()
            }
            Some((Space::Global, _))
                if self.is_guarded(fault) && (is_vector || self.plan.is_none()) =>
            {
                "the guard here lets this access through. It must test the very index that the \
                 address uses, and the last element of n is n - 1"
                    .into()
            }
            Some((Space::Global, _)) if self.is_guarded(fault) => format!(
                "the guard here lets this access through. It must test, with `<`, the very row and \
                 column that the address uses, counted in the whole matrix: an index that is local \
                 to the tile is always small enough. Check too that the kernel is meant for \
                 {launch}"
            ),
            Some((Space::Global, _)) => format!(
                "guard loads and stores alike with `if ({})`, and check that the kernel is meant \
                 for {launch}",
                if is_vector { "i < n" } else { "row < rows && col < cols" }
            ),
            _ => format!(
                "make the array larger or the index smaller, and check that the kernel is meant \
                 for {launch}"
            ),
        }
    }

    /// Whether an `if` with a comparison stands on the access's line, or opens just above it.
    fn is_guarded(&self, fault: &Fault) -> bool {
        let Some(line) = line_of(self.listing, fault.by.location) else { return false };
        let above = self.listing.text.lines().take(line as usize);
        let code: Vec<_> = above.flat_map(|line| line.split("//").next()).map(str::trim).collect();
        let is_guard = |line: &str| line.replace(' ', "").contains("if(") && line.contains('<');
        matches!(code[..], [.., own] if is_guard(own))
            || matches!(code[..], [.., above, _] if is_guard(above) && !above.ends_with(';'))
    }

    fn on_race(&self, fault: &Fault, has_a_read: bool) -> String {
        let other = fault.other.unwrap_or(fault.by);
        let help = if other.block != fault.by.block {
            return format!(
                "no barrier can order two blocks, so each must keep to its own cells; check the \
                 indices, and that the kernel is meant for {}",
                self.launch
            );
        } else if !has_a_read {
            "two threads write different values to one cell: check the index, or put \
             `__syncthreads()` between the writes"
        } else if other.warp == fault.by.warp && self.listing.text.contains("volatile ") {
            "put a barrier between each write and the reads around it: `__syncwarp()` if only one \
             warp takes part, or else `__syncthreads()`. `volatile` does not keep a warp's lanes \
             in step"
        } else if other.warp == fault.by.warp {
            "put `__syncthreads()` between the two; lanes of one warp need at least `__syncwarp()`"
        } else {
            "put `__syncthreads()` between the two; a loop that reuses the memory needs one after \
             the reads as well"
        };
        help.into()
    }

    fn on_undefined(&self, fault: &Fault) -> &'static str {
        match (fault.place.as_ref().map(|place| place.space), fault.other) {
            (Some(Space::Global), _) if self.plan.is_none() => {
                "new device memory holds nothing; fill all of it first with `cudaMemcpy`, \
                 `cudaMemset` or a kernel"
            }
            (Some(Space::Global), _) => {
                "the output holds nothing until it is written; if the kernel adds into it, make it \
                 `zeros` in --args"
            }
            (Some(Space::Local), _) | (None, None) if self.waits_for_nothing() => FORGOT_SHARED,
            (Some(Space::Local), _) => {
                "give each variable, and each cell of an array, a value before it is read"
            }
            (Some(_), _) => {
                "write every cell before it is read: check the bounds of the loop that fills the \
                 array"
            }
            (None, Some(_)) => {
                "keep every lane that is shuffled from running, and name it in the mask"
            }
            (None, None) => "give the variable a value on every path",
        }
    }

    fn on_timeout(&self) -> &'static str {
        match self.outcome.timeout {
            Some(Timeout::Endless) => {
                "this loop would never end: it came back to a state that it had been in before; \
                 check that its counter moves towards its end"
            }
            Some(Timeout::LongLaunch { .. }) => {
                "every block so far came to its end, so nothing is stuck, but the launch is too \
                 long to simulate; try a smaller size or grid"
            }
            _ => {
                "check that the loop's counter moves towards its end at this size; if the kernel \
                 is only slow, try a smaller size"
            }
        }
    }
}

/// The build with no optimiser asserts that each index into a thread's own array is inside it.
/// This gives the array, if the fault is such an assertion.
pub(crate) fn local_overrun(fault: &Fault) -> Option<&str> {
    let Problem::Trap(text) = &fault.problem else { return None };
    Some(
        text.split_once("the index is inside the array ")?
            .1
            .trim_end_matches(" failed")
            .trim_end_matches('`'),
    )
}

/// The fix where the simulator could tell what lies behind a fault.
fn on_cause(cause: Cause) -> &'static str {
    match cause {
        Cause::NoFenceBeforeFlag => {
            "the other thread must run `__threadfence()` after its access and before it sets the \
             flag, or the flag can arrive first"
        }
        Cause::NoFenceAfterFlag => {
            "run `__threadfence()` after the flag is seen and before this access; a fence on the \
             writer's side alone is not enough"
        }
        Cause::BlockFenceBeforeFlag | Cause::BlockFenceAfterFlag => {
            "`__threadfence_block()` orders nothing for another block; use `__threadfence()`"
        }
        Cause::BlockScopedAtomic => {
            "an atomic such as `atomicAdd_block` is atomic only within its block; use the one \
             without `_block`"
        }
        Cause::SameValue => {
            "both happen to write the same value with this input, but other data would make them \
             differ; let one thread write each cell, or use an atomic"
        }
        Cause::BarrierBeforeWait => {
            "a barrier does not wait for `cp.async`; move it after the wait for the copy"
        }
        Cause::IndexOverflow => {
            "the index is too large for an `int`, and its overflow gives this address; work it \
             out in `size_t`, as in `(size_t)row * cols + col`"
        }
        Cause::GenericAddress => {
            "this instruction takes an address within shared memory, which a C++ pointer is not; \
             convert it with `__cvta_generic_to_shared`"
        }
        Cause::UnusedLane => {
            "before sm_80, `ldmatrix` needs a valid address in all 32 lanes, also in those that it \
             does not use; let them repeat the addresses of the first lanes"
        }
        Cause::TileOfProduct => {
            "a tile must be whole before `wgmma` reads it, and must stay until every warpgroup has \
             waited for its product; put `__syncthreads()` or an mbarrier between, and arrive at \
             that only after `wgmma.wait_group`"
        }
        Cause::ArrayAlignment => {
            "an array starts only on a multiple of its element's size; declare it with \
             `alignas(N)`, where N is the multiple that is needed here"
        }
    }
}

/// The verdict, and the words to put under the fault's own line and under the other one.
fn labels(problem: &Problem) -> (Verdict, String, String) {
    const RUNNING: &str = "this product may still be running";
    let fixed = |verdict, label: &str, other: &str| (verdict, label.into(), other.into());
    match problem {
        Problem::OutOfBounds(access, _) => {
            fixed(Verdict::OutOfBounds, &format!("this {access} outside the array"), "")
        }
        Problem::UseAfterFree(access) => {
            fixed(Verdict::OutOfBounds, &format!("this {access} freed memory"), "")
        }
        Problem::Misaligned(_, bytes) => fixed(
            Verdict::Misaligned,
            &format!("this needs an address that is a multiple of {bytes}"),
            "",
        ),
        Problem::MisalignedTile(bytes) => fixed(
            Verdict::Misaligned,
            &format!("this needs a tile on a multiple of {bytes} bytes"),
            "",
        ),
        Problem::Race(access, other) => {
            (Verdict::Race, format!("one thread {access} here"), format!("another {other} here"))
        }
        Problem::MissingWait(access) => fixed(
            Verdict::Race,
            &format!("one thread {access} here"),
            "this copy may still be running",
        ),
        Problem::StaleRead => fixed(
            Verdict::Race,
            "this reads through the read-only cache",
            "the same launch writes it here",
        ),
        Problem::MissingProxyFence => {
            fixed(Verdict::Race, "TMA reads here", "a thread writes here")
        }
        Problem::UnfinishedCopy => fixed(Verdict::Race, "this copy may still be running", ""),
        Problem::TileInUse => fixed(Verdict::Race, "this writes the tile", RUNNING),
        Problem::RegisterInUse(access) => {
            fixed(Verdict::Race, &format!("this {access} its register"), RUNNING)
        }
        Problem::UnfencedTile => fixed(Verdict::Race, "`wgmma` reads here", "a thread writes here"),
        Problem::MissingProductFence => {
            fixed(Verdict::Race, "this needs a fence before it", "its register is written here")
        }
        Problem::ThreadsDisagree => fixed(Verdict::Wrong, "this needs one value from all", ""),
        Problem::Uninitialized(_) => {
            fixed(Verdict::Uninitialized, "it is used here", "the undefined value comes from here")
        }
        Problem::StuckBarrier { .. }
        | Problem::WaitsForLaterBlock
        | Problem::TooFewRegisters(_) => fixed(Verdict::BarrierDivergence, "threads wait here", ""),
        Problem::BarrierDivergence(Divergence::NotInMask | Divergence::MasksDiffer) => {
            fixed(Verdict::BarrierDivergence, "this mask", "")
        }
        Problem::BarrierDivergence(Divergence::PartialWarp) => {
            fixed(Verdict::BarrierDivergence, "this needs all 32 lanes", "")
        }
        Problem::BarrierDivergence(Divergence::PartialWarpgroup) => {
            fixed(Verdict::BarrierDivergence, "this needs all four warps", "others are here")
        }
        Problem::BarrierDivergence(_) => {
            fixed(Verdict::BarrierDivergence, "some threads wait here", "others are here")
        }
        Problem::Timeout(_) => fixed(Verdict::Timeout, "it was last seen here", ""),
        Problem::Trap(_) => fixed(Verdict::Wrong, "it stops here", ""),
        Problem::Limit(_) => fixed(Verdict::Unsupported, "this call", ""),
        _ => fixed(Verdict::Unsupported, "this compiles to it", ""),
    }
}

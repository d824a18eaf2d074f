//! A kernel's fault is often the host's mistake. This finds the host's line behind it.

use diagnostic::{Diagnostic, Verdict};
use simulator::{Fault, Launch, Outcome, Place, Problem, Space};

use crate::code::Decoded;
use crate::errors::Code;
use crate::host::{Host, words};
use crate::memory::{Allocation, COUNT_BYTES, FREE_LATER, Memory, PartialCopy};

/// A GPU maps memory in pages of this size, and notices no stray access that stays inside one.
const GPU_PAGE_BYTES: i64 = 2 << 20;
/// An address this far past a pointer may have been reached from it by an index.
const REACH: u64 = 1 << 32;

/// The error with which a real GPU would end the launch. Most faults go unnoticed there.
pub(super) fn crash_of(fault: &Fault) -> Option<Code> {
    let is_unmapped = |place: &Place| match &place.array {
        Some((_, len)) => !(-GPU_PAGE_BYTES..*len as i64 + GPU_PAGE_BYTES).contains(&place.offset),
        None => true,
    };
    match &fault.problem {
        Problem::OutOfBounds(..) if fault.place.as_ref().is_some_and(is_unmapped) => {
            Some(Code::ILLEGAL_ADDRESS)
        }
        Problem::Misaligned(..) | Problem::MisalignedTile(_) => Some(Code::MISALIGNED_ADDRESS),
        Problem::Trap(what) if what.contains("assert") => Some(Code::ASSERT),
        Problem::Trap(_) => Some(Code::LAUNCH_FAILED),
        _ => None,
    }
}

pub(super) fn the_host(
    host: &mut Host,
    memory: &Memory,
    code: &Decoded,
    launch: &Launch,
    outcome: &Outcome,
) {
    for fault in &outcome.faults {
        let Some(place) = fault.place.as_ref().filter(|it| it.space == Space::Global) else {
            continue;
        };
        let is_the_place =
            |it: &&Allocation| place.array == Some((memory.name(it.buffer).into(), it.len));
        let mut named = memory.allocations.values().filter(is_the_place);
        match &fault.problem {
            Problem::OutOfBounds(..) if place.array.is_none() => {
                blame_pointer(host, code, launch, place.offset as u64);
            }
            Problem::UseAfterFree(_) => {
                if let Some(freed) = named.rfind(|it| memory.is_freed(it)) {
                    let name = memory.name_of_freed(host, freed);
                    let message = format!("`{}` is given {name}", code.name);
                    host.fault(Verdict::OutOfBounds, message, FREE_LATER);
                }
            }
            Problem::Uninitialized(_) => {
                if let Some(read) = named.find(|it| outcome.read.contains(&it.buffer)) {
                    blame_filling(host, memory, read, outcome, place.offset as u64);
                }
            }
            _ => {}
        }
    }
}

/// The kernel used an address that is in no memory of the device.
fn blame_pointer(host: &mut Host, code: &Decoded, launch: &Launch, address: u64) {
    let arguments = launch.arguments().iter().enumerate();
    let pointers = arguments
        .filter(|(index, _)| !code.signature.is_number(*index))
        .flat_map(|(index, bytes)| words(bytes).map(move |word| (word, index + 1)));
    let in_reach: Vec<_> = pointers.filter(|(it, _)| address.wrapping_sub(*it) < REACH).collect();
    let mut is_the_hosts = |address| host.program.read::<u8>(address).is_ok();
    let of_the_host = in_reach.iter().filter(|(pointer, _)| is_the_hosts(*pointer)).max();
    let mut null: Vec<_> =
        in_reach.iter().filter(|it| it.0 == 0).map(|it| it.1.to_string()).collect();
    null.dedup();

    let name = &code.name;
    let copy_it = "a kernel cannot use the host's memory: allocate with `cudaMalloc`, copy with \
                   `cudaMemcpy`, and pass that pointer";
    let (message, help) = if let Some((_, number)) = of_the_host {
        (format!("argument {number} of `{name}` is a host pointer"), copy_it)
    } else if is_the_hosts(address) {
        (format!("`{name}` follows a host pointer that it finds in memory"), copy_it)
    } else if !null.is_empty() {
        // With several, only the kernel's own line shows which of them it followed.
        let message = format!("argument {} of `{name}` is a null pointer", null.join(" or "));
        (message, "allocate the memory first, and check that the allocation succeeds")
    } else {
        return;
    };
    host.fault(Verdict::OutOfBounds, message, help);
}

/// The kernel used a byte that nothing had written.
fn blame_filling(
    host: &mut Host,
    memory: &Memory,
    read: &Allocation,
    outcome: &Outcome,
    byte: u64,
) {
    let (kernel, name, len) = (host.origin.name.clone(), memory.name(read.buffer), read.len);
    // Each change to a buffer, this launch's too, adds to its version.
    let own_changes = u64::from(outcome.changed.contains(&read.buffer));
    if let Some(PartialCopy { bytes, by }) =
        read.partly_filled.as_ref().filter(|it| byte >= it.bytes)
    {
        let message = format!(
            "the copy is too short: it fills {bytes} of the {len} bytes of `{name}`, and \
             `{kernel}` reads byte {byte}"
        );
        host.blame(by, Diagnostic::fault(Verdict::Uninitialized, message).with_help(COUNT_BYTES));
    } else if memory.contents.version(read.buffer) == own_changes {
        let message =
            format!("`{kernel}` reads `{name}`, which was never written before this launch");
        let help =
            "CUDA does not clear new memory: fill it with `cudaMemcpy` or `cudaMemset` first";
        host.fault(Verdict::Uninitialized, message, help);
    }
}

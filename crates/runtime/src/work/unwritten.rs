//! Copies that take bytes which nothing has written, or that leave bytes out.

use std::ops::Range;

use diagnostic::Verdict;

use super::Copy;
use crate::errors::{Failure, Result};
use crate::host::Host;
use crate::memory::{Allocation, LONGEST_PADDING, Memory, PartialCopy, Unwatched};

/// A copy of up to this many bytes may be of one structure, with just one hole.
const ONE_STRUCTURE_BYTES: u64 = 64;
/// If a copy takes one part in this many, its size may have been given in elements.
const ELEMENT_BYTES: [u64; 4] = [2, 4, 8, 16];

/// Giving elements instead of bytes is a common slip. It is a mistake only if the rest of the
/// memory is missed later, so this only keeps the line.
pub(super) fn note_partial_copy(host: &mut Host, memory: &mut Memory, copy: &Copy) -> Result {
    let bytes = copy.extent.bytes();
    let on_device = |address| memory.near(address).filter(|it| !it.kind.is_mapped()).cloned();
    let is_partial = |allocation: &Allocation, address| {
        address == allocation.start() && bytes == copy.extent.row_bytes && bytes < allocation.len
    };
    let partial = PartialCopy { bytes, by: host.origin.clone() };
    if let Some(target) = on_device(copy.to.address) {
        let partial = is_partial(&target, copy.to.address).then_some(partial);
        memory.allocation(target.buffer).partly_filled = partial;
    } else if let Some(source) = on_device(copy.from.address) {
        let is_suspect = is_partial(&source, copy.from.address)
            && !source.was_fetched
            && ELEMENT_BYTES.map(|element| element * bytes).contains(&source.len)
            && host.program.heap_bytes_from(copy.to.address)? == Some(source.len)
            && memory.contents.first_unwritten(source.buffer, 0..source.len as usize).is_none();
        let source = memory.allocation(source.buffer);
        (source.partly_fetched, source.was_fetched) = (is_suspect.then_some(partial), true);
    }
    Ok(())
}

/// `holes` are the unwritten parts of the source that a copy has brought to the host.
pub(super) fn judge_copy_to_host(
    host: &mut Host,
    memory: &mut Memory,
    copy: &Copy,
    mut holes: Vec<Range<usize>>,
) -> Result {
    let Some(source) = memory.near(copy.from.address) else { return Ok(()) };
    if let Some((width, pitch)) = source.rows {
        let is_between_rows = |hole: &Range<usize>| {
            let column = hole.start as u64 % pitch;
            column >= width && column + hole.len() as u64 <= pitch
        };
        holes.retain(|hole| !is_between_rows(hole));
    }
    let Some(first) = holes.first().map(|hole| hole.start) else { return Ok(()) };
    let (copied, missing) = (copy.extent.bytes(), holes.iter().map(Range::len).sum::<usize>());
    let (call, name) = (&host.origin.name, memory.name(source.buffer));
    let start = format!("`{call}` copies {copied} bytes of `{name}` to the host, but nothing");
    if missing as u64 == copied {
        let help = "check that a kernel or a copy writes this memory first, and that the launch \
                    succeeds";
        host.fault(Verdict::Uninitialized, format!("{start} has written them"), help);
        return Ok(());
    }
    let message = format!("{start} has written {missing} of them, the first at byte {first}");
    if source.may_hold_structures && may_be_padding(&holes, copied) {
        // The program is copied first, to see whether it uses them. Then this runs again.
        memory.copied_gaps.meet();
        if memory.copied_gaps == Unwatched::Met {
            return Err(Failure::MustWait);
        }
        host.warn(message, "that is harmless if they are a structure's padding");
    } else {
        let help = "check that the grid covers every element; if those are not needed, copy less \
                    or clear the memory first";
        host.fault(Verdict::Uninitialized, message, help);
    }
    Ok(())
}

/// Padding is there to align a field. So it ends on a multiple of a size that is larger than
/// itself, and a field of that size lies somewhere between the holes.
fn may_be_padding(holes: &[Range<usize>], copied: u64) -> bool {
    let between = holes.windows(2).map(|pair| pair[1].start - pair[0].end);
    let widest_field = between.max().unwrap_or((copied as usize).saturating_sub(holes[0].len()));
    let aligns_a_field = |hole: &Range<usize>| {
        let field = (hole.len() + 1).next_power_of_two();
        hole.len() <= LONGEST_PADDING && hole.end.is_multiple_of(field) && field <= widest_field
    };
    holes.iter().all(aligns_a_field) && (holes.len() > 1 || copied <= ONE_STRUCTURE_BYTES)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_other_float_is_not_padding() {
        let repeated = |hole: std::ops::Range<usize>, stride: usize| {
            let holes: Vec<_> =
                (0..9).map(|it| it * stride + hole.start..it * stride + hole.end).collect();
            super::may_be_padding(&holes, 9 * stride as u64)
        };
        assert!(repeated(1..4, 8), "a char and an int");
        assert!(repeated(12..16, 16), "a double and a float");
        assert!(!repeated(4..8, 8), "every other float");
        assert!(!repeated(0..4, 16), "the first of four floats");
    }
}

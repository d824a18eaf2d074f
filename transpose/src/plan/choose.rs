//! The rules that pick a kernel for matrices, from shape, size and alignment.

use super::tiling::{small_matrices, swap_shared_bytes};
use super::{Family, Kernel, LINE_BYTES, SECTOR_BYTES, VECTOR_BYTES};
use crate::card::Card;
use crate::problem::{Placement, Problem};

/// With more columns or rows than these, a skinny tile's strips are too short for DRAM.
const TALL_MOST_PITCH: usize = 256;
const WIDE_MOST_ROWS: usize = 320;
/// A skinny tile stays within one matrix, so a smaller matrix leaves most of a block idle.
const SKINNY_LEAST_BYTES: usize = 4 << 10;
/// With a shorter side than this, a square tile is mostly empty.
const SQUARE_LEAST_SIDE: usize = 24;
/// Emptier tiles than this, in percent, are left to the rules.
const LEAST_FULL: usize = 30;
const NEARLY_FULL: usize = 95;
/// In a matrix with this many elements, the last tile hardly matters.
const LARGE_AREA: usize = 1 << 17;
/// A small skinny tile is used if its strips are still this long: for DRAM, and within L2.
const STRIP_BYTES: usize = 512;
const CACHED_STRIP_BYTES: usize = 256;
/// With up to this many elements for each thread of the card, a call is over so soon that the
/// kernel with the fewest instructions to run first wins.
const TINY_ELEMENTS_PER_THREAD: usize = 2;

fn kernel(problem: &Problem, family: Family) -> Kernel {
    family.kernel(problem.element_bytes).expect("a family is chosen only for sizes that it has")
}

/// The first kernel that suits a transpose within one buffer.
pub fn in_place(problem: &Problem, card: &Card) -> Kernel {
    kernel(problem, family_in_place(problem, card))
}

/// The same between two buffers, or `None` if tiles do not suit the problem.
pub fn between_buffers(problem: &Problem, card: &Card) -> Option<Kernel> {
    family_between_buffers(problem, card).map(|family| kernel(problem, family))
}

/// Whether the rules' kernel is so near the speed of a copy that no other need be considered.
pub fn is_hard_to_beat(problem: &Problem, kernel: Kernel, card: &Card) -> bool {
    let suits = match kernel.family {
        Family::Aligned => kernel.percent_full(problem) >= Some(NEARLY_FULL),
        Family::TallFine | Family::WideFine => problem.area() >= LARGE_AREA,
        _ => false,
    };
    suits && !card.stays_in_l2(problem.bytes())
}

/// All the kernels with a tile of a fixed size that can do a transpose between two buffers.
pub fn square_tiles(problem: &Problem) -> impl Iterator<Item = Kernel> {
    use Family::*;
    let aligned = [Aligned, AlignedCached, AlignedFine].into_iter().filter(|_| is_aligned(problem));
    let families = aligned.chain([Ragged, Shifted, ShiftedCached, Plain]);
    let kernels = families.filter_map(|family| family.kernel(problem.element_bytes));
    kernels.filter(|kernel| kernel.percent_full(problem) >= Some(LEAST_FULL))
}

fn family_in_place(problem: &Problem, card: &Card) -> Family {
    if is_small(problem) {
        return Family::Small;
    }
    let (usual, large) = match has_whole_vectors(problem) {
        true => (Family::SwapAligned, Family::SwapAlignedLarge),
        false => (Family::SwapRagged, Family::SwapRaggedLarge),
    };
    // A larger tile has longer rows, and so fewer ends that share a line or a sector.
    let suits = |kernel: Kernel| {
        swap_shared_bytes(kernel) <= card.shared_bytes_per_block
            && kernel.fixed_tile().is_some_and(|(side, _)| problem.rows >= 8 * side)
    };
    let is_large = !card.stays_in_l2(problem.bytes());
    if is_large && large.kernel(problem.element_bytes).is_some_and(suits) { large } else { usual }
}

fn family_between_buffers(problem: &Problem, card: &Card) -> Option<Family> {
    let Problem { element_bytes, rows, cols, src, dst, .. } = *problem;
    let bytes = problem.bytes();
    let is_cached = card.stays_in_l2(bytes);
    if is_small(problem) {
        let packs_well = problem.area() <= problem.elements_in(SKINNY_LEAST_BYTES);
        if packs_well && !card.is_one_wave(bytes) {
            return None;
        }
        // Bytes are slow in the small kernel, unless each column is whole words.
        if packs_well || element_bytes > 1 || rows.is_multiple_of(4) {
            return Some(Family::Small);
        }
    }

    let aligned = match is_cached {
        _ if card.is_one_wave(bytes) => Family::AlignedFine,
        true => Family::AlignedCached,
        false => Family::Aligned,
    };
    let is_aligned = is_aligned(problem);
    let is_squarish = rows.min(cols) >= SQUARE_LEAST_SIDE;
    let is_tiny = bytes <= card.threads() * TINY_ELEMENTS_PER_THREAD * element_bytes;
    let may_be_skinny = problem.area() >= problem.elements_in(SKINNY_LEAST_BYTES);
    // Where columns of tiles share lines, bytes do better in the shifted kernel's narrower tile.
    let prefers_shifted = !is_cached
        && !card.has_fast_dram()
        && element_bytes == 1
        && problem.misalignment(src, LINE_BYTES) > 0;
    let skinny = |usual, fine, short_side| {
        let strip = kernel(problem, fine).loads_per_block() * VECTOR_BYTES / short_side;
        if strip >= if is_cached { CACHED_STRIP_BYTES } else { STRIP_BYTES } { fine } else { usual }
    };

    let family = if is_aligned && fills_every_tile(problem, aligned) {
        aligned
    } else if is_tiny && is_squarish && element_bytes < VECTOR_BYTES {
        Family::Plain
    } else if may_be_skinny && rows <= WIDE_MOST_ROWS && dst.pitch == rows {
        skinny(Family::Wide, Family::WideFine, rows)
    } else if may_be_skinny && src.pitch <= TALL_MOST_PITCH.min(2 * cols) {
        skinny(Family::Tall, Family::TallFine, src.pitch)
    } else if !is_squarish {
        return None;
    } else if is_aligned && !prefers_shifted {
        aligned
    } else {
        match element_bytes {
            1 | 2 if is_cached => Family::ShiftedCached,
            1 | 2 => Family::Shifted,
            4 | 8 if is_cached => Family::Plain,
            _ => Family::Ragged,
        }
    };
    Some(family)
}

/// Whether both buffers are free of gaps, and a block can hold a whole matrix.
fn is_small(problem: &Problem) -> bool {
    let is_dense = |placement: Placement| {
        placement.pitch == placement.width
            && (problem.batch == 1 || placement.stride == problem.area())
    };
    let matrices = small_matrices(problem, kernel(problem, Family::Small));
    // In place, a load that hung over a block's share would race with the next block's stores.
    let shares_no_vector = problem.src.address.is_multiple_of(VECTOR_BYTES as u64)
        && (matrices * problem.area()).is_multiple_of(problem.elements_in(VECTOR_BYTES));
    is_dense(problem.src)
        && is_dense(problem.dst)
        && matrices > 0
        && (shares_no_vector || !problem.is_in_place())
}

/// Whether the aligned kernel suits. It could write rows that start halfway into a sector, but two
/// blocks that each write half of one cost more than the ragged kernel's halo.
pub fn is_aligned(problem: &Problem) -> bool {
    has_whole_vectors(problem) && problem.misalignment(problem.dst, SECTOR_BYTES) == 0
}

/// Whether every row of both buffers starts and ends on a vector's boundary.
fn has_whole_vectors(problem: &Problem) -> bool {
    [problem.src, problem.dst].into_iter().all(|placement| {
        problem.misalignment(placement, VECTOR_BYTES) == 0
            && placement.width.is_multiple_of(problem.elements_in(VECTOR_BYTES))
    })
}

fn fills_every_tile(problem: &Problem, family: Family) -> bool {
    kernel(problem, family).fixed_tile().is_some_and(|(rows, cols)| {
        problem.rows.is_multiple_of(rows) && problem.cols.is_multiple_of(cols)
    })
}

//! Looks for good boxes. A call waits for this, so it goes in three rounds, each with fewer boxes
//! and more work for each: the shape, then the size, and then the banks.

use arrayvec::ArrayVec;

use super::banks::Gathers;
use super::recipe::Recipe;
use super::{Boxes, STAGES};
use crate::Operand::Destination;
use crate::card::Card;
use crate::plan::offers::Offer;
use crate::plan::{Family, Kernel, LINE_BYTES, SECTOR_BYTES, VECTOR_BYTES};
use crate::tensor::Tensor;

const MOST_KEPT: usize = 6;

/// What to try. The first of the threads is for the first round.
struct Choices {
    run_bytes: &'static [usize],
    cut_bytes: &'static [usize],
    threads: &'static [usize],
    /// How many boxes go on to the next round.
    kept: usize,
}

const FOR_DRAM: Choices = Choices {
    run_bytes: &[64, 96, 128, 192, 256, 384, 512, 1024, 2048, usize::MAX],
    cut_bytes: &[1, SECTOR_BYTES, LINE_BYTES],
    threads: &[256, 128, 384, 512],
    kept: MOST_KEPT,
};
/// The kernel is over so soon that a longer search would hardly pay.
const FOR_L2: Choices = Choices {
    run_bytes: &[32, 64, 128, 256, 512, usize::MAX],
    cut_bytes: &[VECTOR_BYTES],
    threads: &[128, 64, 256],
    kept: 2,
};

/// The quickest few, the quickest first.
struct Shortlist<'a> {
    entries: ArrayVec<(f32, Recipe, Boxes<'a>), MOST_KEPT>,
    room: usize,
}

impl<'a> Shortlist<'a> {
    fn consider(&mut self, recipe: Recipe, tensor: &'a Tensor, card: &Card) {
        let Some(mut boxes) = Boxes::new(recipe.make(tensor), recipe.kernel) else { return };
        let is_known = |(_, _, known): &(_, _, Boxes)| {
            known.kernel == boxes.kernel && known.shape.is_like(&boxes.shape)
        };
        if self.entries.iter().any(is_known) {
            return;
        }
        let time = boxes.share_out(Gathers::usual(tensor), card);
        let place = self.entries.partition_point(|(other, ..)| *other <= time);
        if place < self.room {
            self.entries.truncate(self.room - 1);
            self.entries.insert(place, (time, recipe, boxes));
        }
    }
}

pub fn for_each_offer(tensor: &Tensor, card: &Card, mut consider: impl FnMut(Offer)) {
    let is_cached = card.stays_in_l2(tensor.bytes());
    let choices = if is_cached { FOR_L2 } else { FOR_DRAM };
    let kernels = kernels(tensor, is_cached, card);
    let mut best = Shortlist { entries: ArrayVec::new(), room: choices.kept };

    let (kernel, threads) = (kernels[0], choices.threads[0]);
    for &run_bytes in choices.run_bytes {
        for &cut_bytes in choices.cut_bytes {
            let recipe = Recipe { kernel, threads, run_bytes, cut_bytes, trims: false };
            best.consider(recipe, tensor, card);
            if !is_cached && may_cut_sectors(tensor) {
                best.consider(Recipe { trims: true, ..recipe }, tensor, card);
            }
        }
    }

    let recipes = ArrayVec::<_, MOST_KEPT>::from_iter(best.entries.iter().map(|entry| entry.1));
    for recipe in recipes {
        for &kernel in &kernels {
            for &threads in choices.threads.iter().filter(|&&it| has_room(kernel, it, card)) {
                best.consider(Recipe { kernel, threads, ..recipe }, tensor, card);
            }
        }
    }

    for (_, _, mut boxes) in best.entries {
        let (mut plan, gathers) = boxes.plan(card);
        let before = boxes.per_block;
        let microseconds = boxes.share_out(gathers, card);
        if boxes.per_block != before {
            plan = boxes.plan(card).0;
        }
        consider(Offer { plan, microseconds });
    }
}

/// The kernels that can move this tensor in boxes, the likeliest first.
fn kernels(tensor: &Tensor, is_cached: bool, card: &Card) -> ArrayVec<Kernel, 2> {
    use Family::*;
    let families: &[Family] = match tensor.cast.map(|cast| cast.to.bytes()) {
        Some(1) => &[CastTo1],
        Some(2) => &[CastTo2],
        Some(_) => &[CastTo4],
        None if card.favourite == Some(PackedFine) => &[PackedFine],
        None if card.favourite == Some(Packed) && tensor.element_bytes <= 4 => &[Packed],
        None if is_cached => &[PackedFine, Packed],
        None => &[Packed, PackedFine],
    };
    families.iter().filter_map(|family| family.kernel(tensor.element_bytes)).collect()
}

/// Whether the destination has runs that no cut can keep to whole sectors.
fn may_cut_sectors(tensor: &Tensor) -> bool {
    let size = tensor.size(Destination);
    let steps = tensor.axes.iter().skip(1).map(|axis| axis.dst * size);
    !steps.fold(tensor.dst_address as usize, |all, step| all | step).is_multiple_of(SECTOR_BYTES)
}

fn has_room(kernel: Kernel, threads: usize, card: &Card) -> bool {
    STAGES * threads * kernel.loads() * VECTOR_BYTES < card.shared_bytes_per_block
}

//! Looks for good boxes. A call waits for this, so it goes in three rounds, each with fewer boxes
//! and more work for each: the shape, then the threads and the walk, and then the banks.

use arrayvec::ArrayVec;

use super::banks::Gathers;
use super::recipe::Recipe;
use super::{BoxShape, Boxes, Turn};
use crate::Operand::Destination;
use crate::card::Card;
use crate::plan::offers::Offer;
use crate::plan::{LINE_BYTES, SECTOR_BYTES};
use crate::tensor::Tensor;

const MOST_KEPT: usize = 6;
/// However a box of this size lies in the source, every card has the shared memory for it.
const ALWAYS_FITS: usize = 4 << 10;

/// What to try. The first of the threads and of the turns are for the first round.
pub struct Choices {
    box_bytes: &'static [usize],
    run_bytes: &'static [usize],
    cut_bytes: &'static [usize],
    threads: &'static [usize],
    turns: &'static [Turn],
    /// How many boxes go on to the next round.
    kept: usize,
}

const FOR_DRAM: Choices = Choices {
    box_bytes: &[12 << 10, 18 << 10, 28 << 10, 42 << 10, 56 << 10],
    run_bytes: &[128, 192, 256, 384, 512, 1024, 4096, 1 << 16],
    cut_bytes: &[SECTOR_BYTES, LINE_BYTES],
    threads: &[256, 128, 384, 512],
    turns: &[Turn::AfterOneAxis, Turn::Never, Turn::AtOnce],
    kept: MOST_KEPT,
};
/// The kernel is over so soon that a longer search would hardly pay.
const FOR_L2: Choices = Choices {
    box_bytes: &[5 << 10, 10 << 10, 18 << 10, 32 << 10],
    run_bytes: &[64, 128, 256, 1024, 1 << 16],
    cut_bytes: &[SECTOR_BYTES],
    threads: &[256, 128, 512],
    turns: &[Turn::AfterOneAxis],
    kept: 3,
};

impl Choices {
    pub fn for_tensor(tensor: &Tensor, card: &Card) -> &'static Self {
        if card.stays_in_l2(tensor.bytes()) { &FOR_L2 } else { &FOR_DRAM }
    }

    /// The first round.
    pub fn shapes(&self, tensor: &Tensor) -> impl Iterator<Item = Recipe> {
        let (threads, turn) = (self.threads[0], self.turns[0]);
        let trims: &[bool] = if may_cut_sectors(tensor) { &[false, true] } else { &[false] };
        let sizes = pairs(self.box_bytes, self.run_bytes);
        sizes.flat_map(move |(box_bytes, run_bytes)| {
            pairs(self.cut_bytes, trims).map(move |(cut_bytes, trims)| Recipe {
                box_bytes,
                run_bytes,
                cut_bytes,
                trims,
                threads,
                turn,
            })
        })
    }

    /// The second round, for one shape.
    pub fn variants(&self, recipe: Recipe) -> impl Iterator<Item = Recipe> {
        pairs(self.threads, self.turns).map(move |(threads, turn)| Recipe {
            threads,
            turn,
            ..recipe
        })
    }
}

fn pairs<A: Copy, B: Copy>(first: &[A], second: &[B]) -> impl Iterator<Item = (A, B)> {
    first.iter().flat_map(move |&a| second.iter().map(move |&b| (a, b)))
}

/// Whether the destination has runs that no cut can keep to whole sectors.
fn may_cut_sectors(tensor: &Tensor) -> bool {
    let size = tensor.size(Destination);
    let steps = tensor.axes.iter().skip(1).map(|axis| axis.dst * size);
    !steps.fold(tensor.dst_address as usize, |all, step| all | step).is_multiple_of(SECTOR_BYTES)
}

pub fn for_each_offer(tensor: &Tensor, card: &Card, mut consider: impl FnMut(Offer)) {
    let choices = Choices::for_tensor(tensor, card);
    let guess = |boxes: &Boxes| boxes.effort(Gathers::usual(tensor), card).microseconds();

    // The quickest few, the quickest first.
    let mut best = ArrayVec::<(f32, Recipe, BoxShape), MOST_KEPT>::new();
    for recipe in choices.shapes(tensor) {
        let shape = recipe.shape(tensor);
        if best.iter().any(|(.., known)| known.is_like(&shape)) {
            continue;
        }
        let Some(boxes) = Boxes::new(shape, recipe.threads, recipe.turn, card) else { continue };
        let time = guess(&boxes);
        let place = best.partition_point(|(other, ..)| *other <= time);
        if place < choices.kept {
            best.truncate(choices.kept - 1);
            best.insert(place, (time, recipe, boxes.shape));
        }
    }
    if best.is_empty() {
        let small = |recipe| Recipe { box_bytes: ALWAYS_FITS, ..recipe };
        let recipe = choices.shapes(tensor).next().map(small);
        best.extend(recipe.map(|recipe| (0.0, recipe, recipe.shape(tensor))));
    }

    for (_, recipe, shape) in best {
        let make = |it: Recipe| Boxes::new(shape.clone(), it.threads, it.turn, card);
        let guessed = choices.variants(recipe).filter_map(make).map(|boxes| (guess(&boxes), boxes));
        if let Some((_, boxes)) = guessed.min_by(|a, b| a.0.total_cmp(&b.0)) {
            boxes.offers(card).for_each(&mut consider);
        }
    }
}

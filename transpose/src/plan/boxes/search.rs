//! Looks for good boxes. A call waits for this, so it goes in three rounds, each with fewer boxes
//! and more work for each: the shape, then the threads and the walk, and then the banks.

use arrayvec::ArrayVec;

use super::recipe::Recipe;
use super::{BoxShape, Boxes, Turn};
use crate::Operand::Destination;
use crate::card::Card;
use crate::plan::offers::Offer;
use crate::plan::{LINE_BYTES, PAIR_BYTES, SECTOR_BYTES};
use crate::tensor::Tensor;

const MOST_KEPT: usize = 6;
/// More than there are recipes.
const MOST_SEEN: usize = 512;
/// However a box of this size lies in the source, every card has the shared memory for it.
const ALWAYS_FITS: usize = 4 << 10;

/// What to try. The first of the threads and of the turns are for the first round.
pub struct Choices {
    box_bytes: &'static [usize],
    run_bytes: &'static [usize],
    /// A recipe's `cut_bytes` and `trims`.
    cuts: &'static [(usize, bool)],
    threads: &'static [usize],
    turns: &'static [Turn],
    /// How many boxes go on to the next round.
    kept: usize,
}

const FOR_DRAM: Choices = Choices {
    box_bytes: &[8 << 10, 12 << 10, 18 << 10, 26 << 10, 36 << 10, 50 << 10],
    run_bytes: &[128, 192, 256, 384, 512, 1024, 4096, 1 << 16],
    cuts: &[(SECTOR_BYTES, false), (PAIR_BYTES, false), (SECTOR_BYTES, true), (LINE_BYTES, true)],
    threads: &[256, 128, 384, 512],
    turns: &[Turn::AfterOneAxis, Turn::Never, Turn::AtOnce, Turn::Always],
    kept: MOST_KEPT,
};
/// The kernel is over so soon that a longer search would hardly pay.
const FOR_L2: Choices = Choices {
    box_bytes: &[5 << 10, 10 << 10, 18 << 10, 30 << 10, 48 << 10],
    run_bytes: &[64, 128, 256, 1024, 1 << 16],
    cuts: &[(SECTOR_BYTES, false), (LINE_BYTES, false), (SECTOR_BYTES, true)],
    threads: &[256, 128, 384, 512],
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
        let ways = pairs(self.cuts, &[false, true]);
        let ways = ways.filter(|&((_, trims), _)| !trims || may_cut_sectors(tensor));
        ways.flat_map(move |((cut_bytes, trims), folds)| {
            pairs(self.box_bytes, self.run_bytes).map(move |(box_bytes, run_bytes)| Recipe {
                box_bytes,
                run_bytes,
                cut_bytes,
                trims,
                folds,
                threads,
                turn,
            })
        })
    }

    /// All that the second round chooses among, for one shape.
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

    // The quickest few, the quickest first.
    let mut best = ArrayVec::<(f32, Recipe, BoxShape), MOST_KEPT>::new();
    // Many recipes make the same shape.
    let mut seen = ArrayVec::<u64, MOST_SEEN>::new();
    for recipe in choices.shapes(tensor) {
        let Some(shape) = recipe.shape(tensor) else { continue };
        let fingerprint = shape.fingerprint();
        if seen.contains(&fingerprint) || seen.try_push(fingerprint).is_err() {
            continue;
        }
        let Some(boxes) = Boxes::new(shape, recipe.threads, recipe.turn, card) else { continue };
        let time = boxes.first_guess(card);
        let place = best.partition_point(|(other, ..)| *other <= time);
        if place < choices.kept {
            best.truncate(choices.kept - 1);
            best.insert(place, (time, recipe, boxes.shape));
        }
    }
    if best.is_empty() {
        let small = |recipe| Recipe { box_bytes: ALWAYS_FITS, ..recipe };
        let recipe = choices.shapes(tensor).next().map(small);
        best.extend(recipe.and_then(|recipe| Some((0.0, recipe, recipe.shape(tensor)?))));
    }

    for (_, recipe, shape) in best {
        // The walk is for the memory and the threads are for the SM, so each is chosen by itself.
        let make = |threads, turn| Boxes::new(shape.clone(), threads, turn, card);
        let guess =
            |threads, turn| make(threads, turn).map_or(f32::MAX, |it| it.second_guess(card));
        let turn = quickest(choices.turns, |turn| guess(recipe.threads, turn));
        let threads = quickest(choices.threads, |threads| guess(threads, turn));
        make(threads, turn).into_iter().flat_map(|it| it.offers(card)).for_each(&mut consider);
    }
}

/// The first of those that take the least time.
fn quickest<T: Copy>(choices: &[T], time: impl Fn(T) -> f32) -> T {
    let timed = choices.iter().map(|&choice| (time(choice), choice));
    timed.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is always a choice").1
}

//! Chooses the launch for a tensor. Each family that can do the job makes an offer, and the one
//! that should be done soonest wins.

use super::cost::Effort;
use super::fold::Folded;
use super::{Kernel, Order, Plan, boxes, choose, direct};
use crate::Error;
use crate::card::Card;
use crate::problem::Problem;
use crate::tensor::Tensor;

/// The rules for matrices were measured on an H100 and an H200, and the prices only on the H200. So
/// with slower DRAM, another kernel must look this much quicker to be taken instead.
const TRUST_IN_RULES: f32 = 0.93;
/// To look for a good box takes longer than any kernel needs for fewer bytes than this.
const LEAST_BYTES_FOR_BOXES: usize = 256 << 10;

pub struct Offer {
    pub plan: Plan,
    pub effort: Effort,
    pub microseconds: f32,
}

impl Offer {
    pub fn new(plan: Plan, effort: Effort) -> Self {
        Self { plan, microseconds: effort.microseconds(), effort }
    }

    pub fn best(tensor: &Tensor, card: &Card) -> Result<Self, Error> {
        let mut best: Option<Offer> = None;
        let rank = |it: &Offer| (card.favourite != Some(it.plan.kernel.family), it.microseconds);
        for_each_offer(tensor, card, |offer| {
            if best.as_ref().is_none_or(|best| rank(&offer) < rank(best)) {
                best = Some(offer);
            }
        });
        // A family declines if it would need too many blocks.
        best.ok_or(Error::Overflow)
    }
}

impl Plan {
    /// The fastest launch from one buffer to another.
    pub fn of_tensor(tensor: &Tensor, card: &Card) -> Result<Self, Error> {
        Ok(Offer::best(tensor, card)?.plan)
    }
}

fn for_each_offer(tensor: &Tensor, card: &Card, mut consider: impl FnMut(Offer)) {
    if let Some(problem) = tensor.as_matrices()
        && let Some(kernel) = choose::between_buffers(&problem, card)
        && let Some(offer) = for_matrices(tensor, &problem, kernel, card)
    {
        let trust = if card.has_fast_dram() { 1.0 } else { TRUST_IN_RULES };
        consider(Offer { microseconds: offer.microseconds * trust, ..offer });
        if choose::is_hard_to_beat(&problem, kernel, card) && card.favourite.is_none() {
            if card.has_fast_dram() {
                for_each_tiling(tensor, card, consider);
            }
            return;
        }
    }
    for_each_tiling(tensor, card, &mut consider);
    let direct = direct::offer(tensor, card).filter(|_| has_price_for_direct(tensor, card));
    let is_tiny = direct.is_some() && tensor.bytes() < LEAST_BYTES_FOR_BOXES;
    direct.into_iter().for_each(&mut consider);
    if !is_tiny || card.favourite.is_some() {
        boxes::for_each_offer(tensor, card, consider);
    }
}

/// With narrow elements the direct kernel never waits for an H200's DRAM. So its prices say nothing
/// of a slower one, where it would look quicker than a copy.
fn has_price_for_direct(tensor: &Tensor, card: &Card) -> bool {
    tensor.element_bytes >= 8
        || card.has_fast_dram()
        || card.stays_in_l2(tensor.bytes())
        || card.favourite.is_some()
}

/// The offers of the kernels for matrices, real or folded.
pub fn for_each_tiling(tensor: &Tensor, card: &Card, mut consider: impl FnMut(Offer)) {
    if let Some(problem) = tensor.as_matrices() {
        let by_rule = choose::between_buffers(&problem, card);
        let others = choose::square_tiles(&problem).filter(|&kernel| Some(kernel) != by_rule);
        let offer = |kernel| for_matrices(tensor, &problem, kernel, card);
        by_rule.into_iter().chain(others).filter_map(offer).for_each(&mut consider);
    }
    if let Some(folded) = Folded::new(tensor) {
        let orders = [Order::Down { bands: 1 }, Order::Across { bands: 1 }];
        let offer = |order| for_folded(tensor, &folded, order, card);
        orders.into_iter().filter_map(offer).for_each(consider);
    }
}

fn for_matrices(tensor: &Tensor, problem: &Problem, kernel: Kernel, card: &Card) -> Option<Offer> {
    let order = Order::new(problem, kernel, card);
    let mut plan = Plan::tiled(problem, kernel, order).ok()?;
    // Pacing was measured to help walks down the source.
    if matches!(order, Order::Down { .. }) {
        plan = plan.paced(problem.bytes(), card);
    }
    Some(Offer::new(plan, Effort::of_tiles(tensor, problem, kernel, order, card)))
}

fn for_folded(tensor: &Tensor, folded: &Folded, order: Order, card: &Card) -> Option<Offer> {
    let (matrices, kernel) = (&folded.matrices, folded.kernel()?);
    let plan = Plan::folded(folded, kernel, order).ok()?.paced(matrices.bytes(), card);
    Some(Offer::new(plan, Effort::of_tiles(tensor, matrices, kernel, order, card)))
}

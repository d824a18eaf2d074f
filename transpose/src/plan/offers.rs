//! Chooses the launch for a tensor. Each family that can do the job makes an offer, and the one
//! that should be done soonest wins.

use super::cost::Effort;
use super::fold::Folded;
use super::{Family, Kernel, Order, Plan, boxes, choose, direct, pixels};
use crate::Error;
use crate::card::Card;
use crate::problem::Problem;
use crate::tensor::Tensor;

/// The rules for matrices were measured on two cards, and the prices only on one. So another
/// kernel must look this much quicker to be taken instead.
const TRUST_IN_RULES: f32 = 0.96;
/// To look for a good box takes longer than any kernel needs for fewer bytes than this.
const LEAST_BYTES_FOR_BOXES: usize = 256 << 10;

pub struct Offer {
    pub plan: Plan,
    pub microseconds: f32,
}

impl Plan {
    /// The fastest launch from one buffer to another.
    pub fn of_tensor(tensor: &Tensor, card: &Card) -> Result<Self, Error> {
        let mut best: Option<Offer> = None;
        let rank = |it: &Offer| (card.favourite != Some(it.plan.kernel.family), it.microseconds);
        for_each_offer(tensor, card, |offer| {
            if best.as_ref().is_none_or(|best| rank(&offer) < rank(best)) {
                best = Some(offer);
            }
        });
        // A family declines if it would need too many blocks.
        best.map(|offer| offer.plan).ok_or(Error::Overflow)
    }
}

pub fn for_each_offer(tensor: &Tensor, card: &Card, mut consider: impl FnMut(Offer)) {
    if let Some((images, kernel)) = pixels::choose(tensor, card)
        && let Ok(plan) = Plan::tiled(&images, kernel, Order::new(&images, kernel, card))
    {
        return consider(Offer { plan, microseconds: 0.0 });
    }
    if let Some(problem) = tensor.as_matrices() {
        let by_rule = choose::between_buffers(&problem, card);
        if let Some(offer) = by_rule.and_then(|kernel| for_matrices(&problem, kernel, card)) {
            let is_sure = choose::is_hard_to_beat(&problem, offer.plan.kernel, card);
            consider(Offer { microseconds: offer.microseconds * TRUST_IN_RULES, ..offer });
            if is_sure && card.favourite.is_none() {
                return;
            }
        }
        let others = choose::square_tiles(&problem).filter(|&kernel| Some(kernel) != by_rule);
        others.filter_map(|kernel| for_matrices(&problem, kernel, card)).for_each(&mut consider);
    }
    if let Some(folded) = Folded::new(tensor) {
        folded.kernels().filter_map(|it| for_folded(&folded, it, card)).for_each(&mut consider);
    }
    let direct = direct::offer(tensor, card);
    let is_tiny = direct.is_some() && tensor.bytes() < LEAST_BYTES_FOR_BOXES;
    direct.into_iter().for_each(&mut consider);
    if !is_tiny || card.favourite.is_some() {
        boxes::for_each_offer(tensor, card, consider);
    }
}

fn for_matrices(problem: &Problem, kernel: Kernel, card: &Card) -> Option<Offer> {
    let order = Order::new(problem, kernel, card);
    let mut plan = Plan::tiled(problem, kernel, order).ok()?;
    // Pacing was measured to help walks down the source.
    if matches!(order, Order::Down { .. }) {
        plan = plan.paced(problem.bytes(), card);
    }
    let microseconds = Effort::of_tiles(problem, kernel, 0, card).microseconds(card);
    Some(Offer { plan, microseconds })
}

fn for_folded(folded: &Folded, kernel: Kernel, card: &Card) -> Option<Offer> {
    let matrices = &folded.matrices;
    let mut plan = Plan::folded(folded, kernel, Order::new(matrices, kernel, card)).ok()?;
    // A folded ragged block works long before its first load, so it needs all its neighbours.
    if kernel.family == Family::FoldedAligned {
        plan = plan.paced(matrices.bytes(), card);
    }
    let microseconds = Effort::of_tiles(matrices, kernel, folded.rank(), card).microseconds(card);
    Some(Offer { plan, microseconds })
}

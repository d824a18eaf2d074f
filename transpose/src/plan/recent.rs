//! The plans of the last few permutations. To choose a box takes many times as long as a small
//! launch, and a program mostly permutes the same few shapes again and again.

use std::collections::VecDeque;
use std::sync::Mutex;

use super::{AnyJob, PAIR_BYTES, Plan};
use crate::Error;
use crate::card::Card;
use crate::tensor::Tensor;

const MOST_PLANS: usize = 256;

/// For one card. All its room is allocated at the start, because a call must not allocate.
pub struct RecentPlans(Mutex<VecDeque<(Tensor, Plan)>>);

impl RecentPlans {
    pub fn new() -> Self {
        Self(Mutex::new(VecDeque::with_capacity(MOST_PLANS)))
    }

    /// The same as [`Plan::of_tensor`], but quicker the second time.
    pub fn of_tensor(&self, tensor: &Tensor, card: &Card) -> Result<Plan, Error> {
        // A call must not wait either. If another thread has the list, this one does without.
        let Ok(mut plans) = self.0.try_lock() else { return Plan::of_tensor(tensor, card) };

        // A plan depends only on where in two lines each buffer starts, so it suits others too.
        // It also suits any scale, which a program may change with every call.
        let Tensor { src_address, dst_address, cast, .. } = *tensor;
        let key = Tensor {
            src_address: src_address % PAIR_BYTES as u64,
            dst_address: dst_address % PAIR_BYTES as u64,
            cast: cast.map(|cast| cast.scale(1.0)),
            ..tensor.clone()
        };
        if let Some((_, plan)) = plans.iter().find(|(known, _)| *known == key) {
            let mut plan = Plan { src_address, dst_address, ..plan.clone() };
            if let (AnyJob::Boxes(job), Some(cast)) = (&mut plan.job, cast) {
                job.cast = cast.into();
            }
            return Ok(plan);
        }

        let plan = Plan::of_tensor(tensor, card)?;
        plans.truncate(MOST_PLANS - 1);
        plans.push_front((key, plan.clone()));
        Ok(plan)
    }
}

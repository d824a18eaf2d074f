//! The output of another kernel, run on the same inputs.

mod compare;
mod like;

use std::fmt::{self, Display, Formatter};

use anyhow::{Context, Result, bail, ensure};
use launch::{Launch, Role};

use super::numbers::{is_float, number};
use super::{Data, Ran, Run, Workload};
use crate::validate::Mismatch;
use crate::{Arrays, Buffer, Plan, Subject};
pub(crate) use like::Twin;

/// A smaller output may be all the same by chance.
const FEWEST_TELLING_CELLS: u64 = 16;

/// A kernel that is known to be right.
#[derive(Clone)]
pub struct Reference {
    /// Its file.
    pub subject: Subject,
    /// Its launches, in order; most often one. What they leave open follows the kernel under test.
    pub launches: Vec<Launch>,
    /// The files that those launches name.
    pub arrays: Arrays,
    /// How far a value may be from the reference's, as a share of it. `None` suits the type.
    pub tolerance: Option<f64>,
}

/// The context of every error that is the reference's fault, and not the kernel's. Test for it
/// with `error.is::<BadReference>()`.
#[derive(Debug)]
pub struct BadReference(String);

/// The buffers before and after the reference ran, as the kernel under test has them.
struct Expected {
    before: Vec<Vec<u8>>,
    after: Vec<Vec<u8>>,
}

impl Reference {
    /// A reference with one launch, no files and the usual tolerance.
    pub fn new(subject: Subject, launch: Launch) -> Self {
        Self { subject, launches: vec![launch], arrays: Arrays::new(), tolerance: None }
    }

    pub(crate) fn blame(&self) -> BadReference {
        BadReference(self.subject.listing.name.clone())
    }

    /// What the reference makes of `data`. It fails if the reference has a fault.
    fn expected(&self, plan: &Plan, twin: &Twin, data: Data) -> Result<Expected> {
        twin.plan.ensure_it_fits()?;
        let (before, mut own) = (data.fill(plan), data.fill(&twin.plan));
        for &(kernels, references) in &twin.pairs {
            own[references].clone_from(&before[kernels]);
        }
        if let Some(fault) = twin.plan.run_once(&mut own)?.outcome.faults.first() {
            bail!("with {}, {fault}", twin.plan.options());
        }
        let mut after = before.clone();
        for &(kernels, references) in &twin.pairs {
            after[kernels] = std::mem::take(&mut own[references]);
        }
        Ok(Expected { before, after })
    }

    /// Refuses a reference that any idle kernel would agree with.
    fn ensure_it_tells(&self, plan: &Plan, twin: &Twin, plain: &Expected) -> Result<()> {
        let first = plain.results(plan).next().unwrap_or(0.0);
        let varies = |expected: &Expected| expected.results(plan).any(|result| result != first);
        let has_inputs = plan.buffers.iter().any(|buffer| buffer.role.is_input());
        let on_other_data = |data| self.expected(plan, twin, data).is_ok_and(|it| varies(&it));
        ensure!(
            varies(plain)
                || !has_inputs && first != 0.0
                || plan.budget.is_one_fill
                || plan.shape.cells() < FEWEST_TELLING_CELLS
                || Data::tried_on(plan).into_iter().skip(1).any(on_other_data),
            "it writes nothing, or the same value everywhere, whatever the input. If it reads \
             a `__constant__` array, fill that, as in --constant MASK=in"
        );
        Ok(())
    }
}

impl Workload for Reference {
    fn validate(&self, plan: &Plan, run: &mut Run) -> Result<Option<Mismatch>> {
        let (twin, plain) = self.like(plan).with_context(|| self.blame())?;
        self.ensure_it_tells(plan, &twin, &plain).with_context(|| self.blame())?;
        let usually_not_finite = plain.not_finite(plan);
        let has_integers =
            plan.buffers.iter().any(|it| it.role.is_input() && !is_float(it.element));

        // An input on which the reference itself fails is no test of the kernel.
        let usable = |data: Data| {
            let expected = self.expected(plan, &twin, data).ok();
            expected.filter(|expected| expected.not_finite(plan) <= usually_not_finite)
        };
        let others = Data::tried_on(plan).into_iter().skip(1).filter_map(|data| {
            let as_indices = || has_integers.then(|| usable(data.with_small_integers())).flatten();
            Some((data, usable(data).or_else(as_indices)?))
        });

        for (data, expected) in std::iter::once((Data::PLAIN, plain)).chain(others) {
            let Expected { before: mut found, after } = expected;
            let ran = run(&mut found)?;
            let mut judged = (0..found.len()).filter(|&it| plan.buffers[it].role.is_judged());
            let mismatch = judged.find_map(|index| {
                compare::difference(plan, index, data, self.tolerance, &found[index], &after[index])
            });
            if mismatch.is_some() || ran == Ran::WithFaults {
                return Ok(mismatch);
            }
        }
        Ok(None)
    }

    fn remark(&self) -> Option<&str> {
        Some("The output is compared with the reference's.")
    }

    fn reference(&self) -> Option<&Reference> {
        Some(self)
    }
}

impl Expected {
    fn changed_bytes(&self) -> usize {
        let bytes = self.before.iter().flatten().zip(self.after.iter().flatten());
        bytes.filter(|(before, after)| before != after).count()
    }

    /// Each number that the reference wrote, and each zero that it was given and left.
    fn results<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = f64> {
        plan.buffers.iter().enumerate().flat_map(|(index, buffer)| {
            let elements = |bytes: &'a Vec<u8>| bytes.chunks(buffer.element.lane_bytes);
            let pairs = elements(&self.before[index]).zip(elements(&self.after[index]));
            pairs
                .filter(|(old, new)| old != new || buffer.role == Role::Zeros)
                .map(|(_, new)| number(new, buffer.element))
        })
    }

    /// How many of the numbers that it wrote are infinite or NaN.
    fn not_finite(&self, plan: &Plan) -> usize {
        let count = |(index, Buffer { element, .. }): (usize, &Buffer)| {
            let lanes = |bytes| <[u8]>::chunks(bytes, element.lane_bytes);
            let pairs = lanes(&self.before[index]).zip(lanes(&self.after[index]));
            pairs.filter(|(old, new)| old != new && !number(new, *element).is_finite()).count()
        };
        plan.buffers.iter().enumerate().filter(|(_, it)| is_float(it.element)).map(count).sum()
    }
}

impl Display for BadReference {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "cannot use the reference {}", self.0)
    }
}

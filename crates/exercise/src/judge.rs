//! Judges a compiled file: whether it is sound at each size first, and then goal by goal.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use checker::{BadReference, Checked};
use diagnostic::{Listing, Verdict};
use launch::{Build, Launch, Rejection, Shape};

use super::attempt::OfTheReference;
use super::run::Run;
use super::sizes::Sizes;
use super::speed::Stopwatch;
use super::{Assignment, Attempt, Judgement, Quantity};

/// Up to this size, trying every input and order costs next to nothing.
const FEW_CELLS: u64 = 10_000;

impl Assignment {
    /// Judges `text`, which the compiler turned into `build`. An error is the rubric's fault.
    pub fn judge(&self, text: &str, build: Result<Build, Rejection>) -> Result<Judgement> {
        let listing = Listing::cuda(&self.exercise.file_name(), text);
        let judged = self.attempt(listing, build, &Launch::new()).and_then(|it| it.judge());
        judged.or_else(|why| {
            // A student's file can make a good reference unusable, as with a smaller array.
            if why.is::<BadReference>() || why.is::<OfTheReference>() {
                self.try_reference()?;
            }
            Ok(Judgement::refusal(&why))
        })
    }
}

impl Attempt<'_> {
    fn judge(&self) -> Result<Judgement> {
        let exercise = &self.assignment.exercise;
        let lists = exercise.goals.iter().map(|it| it.sizes.as_ref().unwrap_or(&exercise.sizes));
        let of_goals = lists.map(|list| self.sizes(list)).collect::<Result<Vec<_>>>()?;
        let of_exercise = self.sizes(&exercise.sizes)?;

        let (mut sound, mut faults) = (BTreeMap::<Shape, Checked>::new(), BTreeMap::new());
        for &shape in of_goals.iter().chain([&of_exercise]).flat_map(|sizes| &sizes.all) {
            if sound.contains_key(&shape) || faults.contains_key(&shape) {
                continue;
            }
            let is_measured = of_goals.iter().any(|sizes| sizes.measured == shape);
            let mut checked = self.check(shape, is_measured || shape.cells() <= FEW_CELLS)?;
            let Some(fault) = Judgement::of_fault(&mut checked)? else {
                sound.insert(shape, checked);
                continue;
            };
            if costs_everything(checked.verdict) || of_goals[0].all.contains(&shape) {
                return Ok(fault.showing(checked));
            }
            faults.insert(shape, fault.showing(checked));
        }

        let stopwatch = Stopwatch::new(self, sound.values());
        let is_moved = !exercise.has_reference() || exercise.is_variant();
        let runs: BTreeMap<_, _> = sound
            .iter()
            .map(|(&shape, it)| (shape, Run::new(it, self.workload(), is_moved)))
            .collect();
        let first_fault =
            |sizes: &Sizes| sizes.all.iter().copied().find(|it| faults.contains_key(it));
        let misses = exercise.goals.iter().zip(&of_goals).map(|(goal, sizes)| {
            if let Some(shape) = first_fault(sizes) {
                return faults[&shape].headline().map(String::from).into_iter().collect();
            }
            goal.misses(|quantity| match quantity {
                Quantity::Time => stopwatch.time(),
                Quantity::EstimatedSpeed => stopwatch.share_of_a_copy(),
                _ => runs[&sizes.measured].measure(quantity),
            })
        });
        let misses = misses.collect();

        if let Some(fault) = of_goals.iter().find_map(first_fault).and_then(|it| faults.remove(&it))
        {
            return Ok(Judgement { misses, ..fault });
        }
        let last = of_goals.last().context("the exercise has no goals")?;
        let speed = stopwatch.in_words();
        let measured = sound.remove(&last.measured).context("it was not measured")?;
        let judgement =
            Judgement { misses, view: measured.to_string(), speed, ..Default::default() };
        Ok(judgement.showing(measured))
    }
}

/// A race at one size is luck at the others. After a timeout, no race can be ruled out.
fn costs_everything(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::Race | Verdict::Timeout | Verdict::Unsupported)
}

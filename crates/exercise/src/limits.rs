//! Refuses a goal that no kernel can meet, before a class loses points to it.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use simulator::limits::{SHARED_BYTES, STATIC_SHARED_BYTES};

use super::{Exercise, Goal, Quantity};

const FIRST_WITH_CP_ASYNC: u32 = 80;
const FIRST_WITH_TMA: u32 = 90;

/// A goal counts only if those above it are met, so their limits bind it too.
pub(super) fn ensure_reachable(exercise: &Exercise) -> Result<()> {
    for quantity in exercise.goals.iter().flat_map(Goal::quantities) {
        ensure!(
            exercise.launches.is_empty() || quantity.over_launches().is_some(),
            "`{}` is a measure of one launch, and this exercise has several; take it out",
            quantity.key()
        );
    }
    let mut left = BTreeMap::new();
    for Goal { text, sizes, at_least, at_most, or_at_most, .. } in &exercise.goals {
        ensure!(
            [at_least, at_most, or_at_most]
                .iter()
                .flat_map(|it| it.values())
                .all(|it| it.is_finite()),
            "the limits of `{text}` must be ordinary numbers"
        );
        ensure!(
            or_at_most.is_empty() || !at_least.is_empty() || !at_most.is_empty(),
            "`or_at_most` is a second way to meet `{text}`, which has no first; write `at_most`"
        );
        // Limits at other sizes, or that a kernel can go round, do not bind the other goals.
        let mut own = BTreeMap::new();
        let left = if sizes.is_none() && or_at_most.is_empty() { &mut left } else { &mut own };
        let mut narrow = |measure: Quantity, low: f64, high: f64| {
            let (least, most) = left.entry(measure).or_insert(possible(measure, exercise));
            ensure!(
                low <= *most && high >= *least,
                "no kernel can meet `{text}`: with the other limits, `{}` can only be {}",
                measure.key(),
                if low > *most { format!("{most} or less") } else { format!("{least} or more") }
            );
            (*least, *most) = (least.max(low), most.min(high));
            Ok(())
        };
        for (&measure, &limit) in at_least {
            narrow(measure, limit, f64::INFINITY)?;
            if measure == Quantity::ThroughShared && limit > 0.0 {
                ensure!(
                    exercise.element_bytes.is_none_or(|bytes| bytes >= 4),
                    "`through_shared` cannot follow elements of less than 4 bytes; take it \
                     out of `{text}`"
                );
                narrow(Quantity::Wavefronts, limit, f64::INFINITY)?;
                narrow(Quantity::SharedBytes, 4.0, f64::INFINITY)?;
            }
        }
        for (&measure, &limit) in at_most {
            narrow(measure, f64::NEG_INFINITY, limit)?;
        }
    }
    Ok(())
}

/// The least and the most that a sound kernel can have.
fn possible(measure: Quantity, exercise: &Exercise) -> (f64, f64) {
    use Quantity::*;
    // Another operation may leave part of a buffer alone.
    let moves_every_cell = !exercise.has_reference() || exercise.is_variant();
    // What TMA moves is in no count of the threads' loads and stores.
    let threads_move_it = moves_every_cell && exercise.architecture().number() < FIRST_WITH_TMA;
    match measure {
        LoadSectors | StoreSectors | BetterSideSectors if threads_move_it => (1.0, f64::INFINITY),
        LoadWidth | StoreWidth => (f64::from(threads_move_it), 16.0),
        RegisterLoads
            if moves_every_cell && exercise.architecture().number() < FIRST_WITH_CP_ASYNC =>
        {
            (1.0, f64::INFINITY)
        }
        SharedBytes => (0.0, SHARED_BYTES as f64),
        StaticSharedBytes => (0.0, STATIC_SHARED_BYTES as f64),
        ParallelBlocks => (1.0, f64::INFINITY),
        ThroughShared | UnusedShared | BlocksAlongOutput | ActiveLanes | Occupancy
        | EstimatedSpeed => (0.0, 1.0),
        _ => (0.0, f64::INFINITY),
    }
}

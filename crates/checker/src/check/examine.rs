//! Tries one launch at every size that it claims to take.

use anyhow::{Result, ensure};
use diagnostic::{Diagnostic, Listing};
use launch::Shape;
use simulator::Problem;

use super::{Check, Checked};
use crate::findings::skipped_barriers;
use crate::settle::{Origin, Purpose, Reading, Size};
use crate::validate::Mismatch;
use crate::{BadReference, Plan, Simulation, Unjudged, warnings};

/// No side is a multiple of a warp. One matrix is wide, one tall, and one smaller than any tile.
const RAGGED_MATRICES: [Shape; 3] = [Shape::new(100, 75), Shape::new(75, 100), Shape::new(5, 3)];
const RAGGED_LENGTHS: [u64; 2] = [1000, 7];

pub(super) struct Examiner<'a> {
    pub listing: &'a Listing,
    pub check: &'a Check<'a>,
}

/// The run to report: the first that failed, or else the first of all.
pub(super) struct Examined {
    pub plan: Plan,
    pub simulation: Simulation,
    /// The sizes at which the kernel was sound.
    pub sound_at: Vec<Shape>,
    /// A ragged size at which it fails, if it has no guard and so never claimed such sizes.
    pub unguarded_at: Option<Shape>,
    /// The same, if it has a guard but the file never launches it at such a size.
    pub unlaunched_at: Option<Shape>,
    /// The size at which only some of the blocks were run.
    pub sampled_at: Option<Shape>,
}

/// How badly a reading fits a kernel that failed under it. A wrong reading fails at once, writes
/// the input, puts nearly every cell in the wrong place, leaves the buffers, or skips cells.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Misfit {
    is_a_guess: bool,
    fails_at_once: bool,
    changes_the_input: bool,
    tenths_misplaced: u64,
    leaves_the_buffers: bool,
    tenths_unwritten: u64,
}

impl Examiner<'_> {
    /// The report for the first reading under which the kernel is sound, or the one that fits best.
    pub fn best(&self, readings: Vec<Reading>) -> Result<Checked> {
        let (mut failures, mut refusal) = (Vec::new(), None);
        for reading in readings {
            match self.examine(&reading) {
                Ok(examined) if self.is_sound(&examined.simulation) => {
                    return Ok(self.report(&reading, examined));
                }
                Ok(examined) => failures.push((reading, examined)),
                Err(why) => refusal = refusal.or(Some(why)),
            }
        }
        // A kernel that fills the matrix of its pointers' own type was written for that type.
        let is_recast = |it: &Reading| it.launch.element_bytes != self.check.launch.element_bytes;
        if failures
            .iter()
            .any(|(it, examined)| !is_recast(it) && Misfit::of(examined, it).fills_it())
        {
            failures.retain(|(reading, _)| !is_recast(reading));
        }
        let best = failures.into_iter().min_by_key(|(it, examined)| Misfit::of(examined, it));
        let Some((reading, examined)) = best else { return Err(refusal.expect("one was tried")) };
        ensure!(
            reading.size != Size::Guessed || Misfit::of(&examined, &reading).fills_it(),
            "`{}` has the matrix's size compiled in, and it could not be found; \
             give it with --size",
            reading.program.name()
        );
        Ok(self.report(&reading, examined))
    }

    fn examine(&self, reading: &Reading) -> Result<Examined> {
        let plan = reading.plan(self.check, reading.shape)?;
        let is_files_grid = self.check.size.is_none() && matches!(reading.origin, Origin::File(_));
        match reading.size {
            Size::Files { .. } | Size::Guessed => self.at_the_files_size(reading, plan),
            Size::Only if is_files_grid => self.at_the_files_size(reading, plan),
            Size::Open => {
                let light = self.light_plan(reading)?;
                let examined = self.at_each_size(reading, light.shape, light)?;
                self.also_at_a_large_size(reading, examined)
            }
            Size::Only => self.at_each_size(reading, plan.shape, plan),
        }
    }

    /// Runs `first`, and then the other sizes that the reading allows. Those follow from `usual`,
    /// which is made of whole tiles.
    pub fn at_each_size(&self, reading: &Reading, usual: Shape, first: Plan) -> Result<Examined> {
        let mut examined = self.examined(first.simulate(self.check.workload)?, first);
        let is_open = match reading.size {
            Size::Open => true,
            Size::Files { is_open } => is_open,
            Size::Only | Size::Guessed => return Ok(examined),
        };
        if !self.is_sound(&examined.simulation) || reading.takes_no_size() {
            return Ok(examined);
        }
        let (whole, ragged) = other_sizes(reading, self.check, usual, examined.plan.shape);
        for &shape in whole.iter().filter(|_| is_open).chain(&ragged) {
            let Some((plan, simulation)) = self.at_another_size(reading, shape) else { continue };
            if self.is_sound(&simulation) {
                let still_unrun = &simulation.outcome.lines_never_run;
                examined.simulation.outcome.lines_never_run.retain(|it| still_unrun.contains(it));
                examined.sound_at.push(shape);
                continue;
            }
            if !whole.contains(&shape)
                && !super::guard::guards_its_edges(reading, self.check, usual, &ragged)
            {
                examined.unguarded_at = Some(shape);
            } else if is_open {
                (examined.plan, examined.simulation) = (plan, simulation);
            } else {
                examined.unlaunched_at = Some(shape);
            }
            break;
        }
        Ok(examined)
    }

    pub fn examined(&self, simulation: Simulation, plan: Plan) -> Examined {
        let sound_at = Vec::from_iter(self.is_sound(&simulation).then_some(plan.shape));
        Examined {
            plan,
            simulation,
            sound_at,
            unguarded_at: None,
            unlaunched_at: None,
            sampled_at: None,
        }
    }

    /// A barrier that some threads go around is a fault too, but only the source shows it.
    pub fn is_sound(&self, simulation: &Simulation) -> bool {
        simulation.is_sound()
            && skipped_barriers(&simulation.outcome, self.listing).next().is_none()
    }

    /// `None` if the launch cannot be made at this size.
    fn at_another_size(&self, reading: &Reading, shape: Shape) -> Option<(Plan, Simulation)> {
        let mut plan = reading.plan(self.check, shape).ok()?;
        // A large matrix is there for its indices, and more kinds of data would only take time.
        plan.budget.is_one_fill |= shape.rows > 1 && shape.rows >= RAGGED_MATRICES[0].rows;
        let simulation = match plan.simulate(self.check.workload) {
            // A reference may not take this size. The kernel must still be free of faults.
            Err(why) if why.is::<BadReference>() => plan.simulate(&Unjudged),
            simulation => simulation,
        };
        Some((plan, simulation.ok()?))
    }

    fn report(&self, reading: &Reading, examined: Examined) -> Checked {
        let Examined { plan, simulation, sound_at, unguarded_at, unlaunched_at, sampled_at } =
            examined;
        let is_sound = self.is_sound(&simulation);
        let shown = plan.shape;
        let mut checked =
            Checked::of_simulation(self.listing, plan, simulation, self.check.workload);
        checked.describe_the_launch(reading.origin);
        let size = |shape: &Shape| size_option(reading, *shape);
        let others: Vec<_> = sound_at.iter().filter(|&&it| it != shown).map(size).collect();
        if !others.is_empty() {
            let also = if is_sound { "also " } else { "" };
            checked.on_sizes.push(format!("It is {also}sound at --size {}.", others.join(", ")));
        }
        checked.remarks.extend(sampled_at.map(|shape| {
            let at = match reading.size {
                Size::Open => format!("--size {}", size(&shape)),
                _ => format!("the file's own size, {}", size(&shape)),
            };
            format!("At {at}, only its first and last blocks were run.")
        }));
        checked.on_sizes.extend(unguarded_at.map(|shape| {
            format!(
                "It is sound for whole tiles only: nothing takes care of the edges at --size {}.",
                size(&shape)
            )
        }));
        (checked.sound_at, checked.whole_tiles_only) = (sound_at, unguarded_at.is_some());

        if is_sound {
            checked.warnings.extend(warnings::of_outcome(checked.outcome(), self.listing));
            checked.warnings.extend(unlaunched_at.map(|shape| {
                let message = format!(
                    "the kernel is right at the file's size, but its guards fail at {shape}"
                );
                Diagnostic::warning("ragged", message)
                    .with_help(format!("see why with --size {}", size(&shape)))
            }));
            checked.for_speed = self.for_speed(reading);
        } else {
            self.advise(reading, &mut checked);
        }
        checked
    }

    /// The same launch at a size at which its speed means something.
    pub fn for_speed(&self, reading: &Reading) -> Option<Plan> {
        let shape = match reading.size {
            Size::Open => reading.usual_size(self.check, Purpose::Speed).ok()?,
            _ => reading.shape,
        };
        reading.plan(self.check, shape).ok()
    }
}

/// The value of `--size` that gives this shape.
pub(super) fn size_option(reading: &Reading, shape: Shape) -> String {
    if reading.is_vector() { shape.cols.to_string() } else { shape.as_option() }
}

/// Sizes of whole tiles, and ragged ones, that the launch takes besides `first`. `usual` is
/// made of whole tiles.
fn other_sizes(
    reading: &Reading,
    check: &Check,
    usual: Shape,
    first: Shape,
) -> (Vec<Shape>, Vec<Shape>) {
    let step = reading.step();
    let other = |side: u64| if (side / 2).is_multiple_of(step) { side / 2 } else { 2 * side };
    let (mut whole, mut ragged) = match reading.is_vector() {
        true => {
            let lengths = RAGGED_LENGTHS.into_iter().chain([usual.cols - 1]);
            (vec![Shape::new(1, other(usual.cols))], lengths.map(|it| Shape::new(1, it)).collect())
        }
        false => (vec![Shape::new(other(usual.rows), usual.cols)], RAGGED_MATRICES.to_vec()),
    };
    if !reading.is_vector() {
        // One edge is as thick as it can be, and the other is thin, whatever the tile.
        ragged.push(Shape::new(2 * step - 1, step + 3));
    }
    for shapes in [&mut whole, &mut ragged] {
        *shapes = shapes.iter().filter_map(|&shape| reading.accepts(check, shape)).collect();
        // A grid that never grows is not meant for more than it has threads for.
        shapes.retain(|&it| it != first && (reading.grid_grows() || it.cells() <= first.cells()));
    }
    (whole, ragged)
}

impl Misfit {
    fn fills_it(&self) -> bool {
        !self.leaves_the_buffers && self.tenths_unwritten == 0
    }

    fn of(examined: &Examined, reading: &Reading) -> Self {
        let Simulation { outcome, mismatch, .. } = &examined.simulation;
        let mismatch = mismatch.as_ref();
        let tenths_misplaced = |it: &Mismatch| {
            let written = it.shape.cells() - it.unwritten;
            (10 * (it.wrong - it.unwritten)).checked_div(written).unwrap_or(10)
        };
        Self {
            is_a_guess: reading.size == Size::Guessed,
            fails_at_once: examined.sound_at.is_empty(),
            changes_the_input: mismatch.is_some_and(|it| it.input_changed > 0),
            // Values that were changed on their way say nothing about where they went.
            tenths_misplaced: mismatch
                .filter(|it| !it.has_changed_values())
                .map_or(0, tenths_misplaced),
            leaves_the_buffers: outcome
                .faults
                .iter()
                .any(|it| matches!(it.problem, Problem::OutOfBounds(..))),
            tenths_unwritten: mismatch.map_or(0, |it| 10 * it.unwritten / it.shape.cells()),
        }
    }
}

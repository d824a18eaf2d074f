//! A real size may be far too large to simulate. Mistakes that need such a size, as an `int` that
//! overflows, show in the first and last blocks. So those run at the real size, and the whole
//! launch runs at a smaller one.

use anyhow::{Result, ensure};
use launch::Shape;
use simulator::{Fault, Problem, Space, limits};

use super::examine::{Examined, Examiner, size_option};
use crate::settle::{Purpose, Reading, Size};
use crate::validate::{Expected, Mismatch, Operation, Origin};
use crate::workload::show;
use crate::{Budget, Buffer, Data, Loaded, Plan, Simulation};

/// A launch within both of these takes well under a second.
const QUICK_BYTES: u64 = 9 << 20;
const QUICK_STEPS: u64 = 8_000_000;
/// A size that we choose ourselves is run many times, so it should take no more than this.
const LIGHT_STEPS: u64 = 4_000_000;
const SMALLEST_SIDE: u64 = 64;
/// With no smaller size to try, a launch within these is still run whole.
const BEARABLE_BYTES: u64 = 40 << 20;
const BEARABLE_STEPS: u64 = limits::LAUNCH_STEPS / 20;

/// A block that walks a whole row or matrix is stopped after this many, at a size that we choose.
const SAMPLED_BLOCK_STEPS: u64 = 100_000;

/// What some blocks of a launch did.
struct Sample {
    simulation: Simulation,
    /// The cells of the output that they wrote, if it is a matrix that is only moved.
    cells: u64,
}

/// Whether a block was stopped by the simulator's limits, which says nothing about the kernel.
fn is_cut_short(fault: &Fault) -> bool {
    matches!(fault.problem, Problem::Timeout(_) | Problem::Limit(_))
}

impl Examiner<'_> {
    pub(super) fn at_the_files_size(&self, reading: &Reading, plan: Plan) -> Result<Examined> {
        let workload = self.check.workload;
        let first = sample(&plan, workload.moves(), vec![0])?;
        let steps = first.simulation.outcome.steps.saturating_mul(plan.blocks());
        let light = self.light_plan(reading).ok();
        if plan.bytes() <= QUICK_BYTES && steps <= QUICK_STEPS {
            return self.at_each_size(reading, light.map_or(plan.shape, |it| it.shape), plan);
        }

        let mut outer = sample(&plan, workload.moves(), plan.outer_blocks())?.simulation;
        let is_whole = !outer.outcome.faults.iter().any(is_cut_short);
        outer.outcome.faults.retain(|fault| !is_cut_short(fault));
        // Lines that these few blocks skip may well run in others.
        outer.outcome.lines_never_run.clear();
        let sampled_at = Some(plan.shape);
        let sampled = Examined { sampled_at, ..self.examined(outer, plan.clone()) };
        if !self.is_sound(&sampled.simulation) {
            return Ok(sampled);
        }

        let mut advice = "give a smaller --size".to_string();
        if let Some(light) = light
            && let Some(smaller) = self.smaller(reading, plan.shape, light.shape)?
        {
            if let Some(mismatch) = stops_short(&plan, &smaller)? {
                let simulation = Simulation { mismatch: Some(mismatch), ..sampled.simulation };
                return Ok(Examined { sampled_at, ..self.examined(simulation, plan) });
            }
            let examined = self.at_each_size(reading, light.shape, smaller)?;
            // A kernel may rely on a size that the program never changes. If so, it is right at no
            // other, and only its own counts.
            if self.is_sound(&examined.simulation)
                || reading.size == (Size::Files { is_open: true })
                || light.simulate(workload).is_ok_and(|whole_tiles| self.is_sound(&whole_tiles))
            {
                return Ok(Examined { sampled_at, ..examined });
            }
            let size = size_option(reading, examined.plan.shape);
            advice = format!("the kernel fails at a smaller one; see why with --size {size}");
        }

        let is_bearable = plan.bytes() <= BEARABLE_BYTES && steps <= BEARABLE_STEPS;
        let covers = first.cells.saturating_mul(plan.blocks()) >= plan.shape.cells();
        let is_enough = match workload.moves() {
            Some(_) => covers,
            None => workload.reference().is_none(),
        };
        if is_whole && is_enough && !is_bearable {
            return Ok(sampled);
        }
        ensure!(
            steps <= limits::LAUNCH_STEPS / 4 && plan.ensure_it_fits().is_ok(),
            "the file's own size, {}, is too large to simulate whole; {advice}",
            plan.shape
        );
        Ok(self.examined(plan.simulate(workload)?, plan))
    }

    /// A transpose or a copy that takes any size must also take the one that its speed is given for.
    pub(super) fn also_at_a_large_size(
        &self,
        reading: &Reading,
        small: Examined,
    ) -> Result<Examined> {
        let moves = self.check.workload.moves().filter(|_| self.is_sound(&small.simulation));
        let Some(mut plan) = moves.and_then(|_| self.for_speed(reading)) else { return Ok(small) };
        plan.budget = Budget { block_steps: SAMPLED_BLOCK_STEPS, ..plan.budget };
        let outer = sample(&plan, moves, plan.outer_blocks())?.simulation;
        // A shared array of a fixed length, or an `assert`, is a limit that the author chose. And
        // a block that we stopped may not have stored its last values yet.
        let is_global = |it: &Fault| it.place.as_ref().is_some_and(|it| it.space == Space::Global);
        if outer.is_sound() || !outer.outcome.faults.iter().all(is_global) {
            return Ok(small);
        }
        Ok(Examined { sampled_at: Some(plan.shape), plan, simulation: outer, ..small })
    }

    /// The same launch on a small matrix that has the same ragged edges as `own`.
    fn smaller(&self, reading: &Reading, own: Shape, usual: Shape) -> Result<Option<Plan>> {
        let shrink = |own: u64, usual: u64| own.min(usual + own % usual);
        let shape = Shape::new(shrink(own.rows, usual.rows), shrink(own.cols, usual.cols));
        // An oblong matrix stays one.
        let shape = match shape.rows == shape.cols && own.rows != own.cols {
            true if own.rows > own.cols => Shape::new(shape.rows + usual.rows, shape.cols),
            true => Shape::new(shape.rows, shape.cols + usual.cols),
            false => shape,
        };
        let shape = reading.accepts(self.check, shape).filter(|it| it.cells() < own.cells());
        shape
            .filter(|_| !reading.takes_no_size())
            .map(|it| reading.plan(self.check, it))
            .transpose()
    }

    /// The launch at the usual size. That is halved for a kernel that does much work for each cell,
    /// as a product does.
    pub(super) fn light_plan(&self, reading: &Reading) -> Result<Plan> {
        let mut plan =
            reading.plan(self.check, reading.usual_size(self.check, Purpose::Faults)?)?;
        let is_whole = |side: u64| side >= SMALLEST_SIDE && side.is_multiple_of(2 * reading.step());
        while is_whole(plan.shape.cols / 2) && reading.grid_grows() {
            let steps = sample(&plan, None, vec![0])?.simulation.outcome.steps;
            let half = Shape::new(plan.shape.rows.div_ceil(2), plan.shape.cols / 2);
            match reading.accepts(self.check, half) {
                Some(half)
                    if half != plan.shape && steps.saturating_mul(plan.blocks()) > LIGHT_STEPS =>
                {
                    plan = reading.plan(self.check, half)?;
                }
                _ => break,
            }
        }
        Ok(plan)
    }
}

/// An unsigned index that overflows stays inside its buffer, but never gets to the end. That shows
/// in an output whose last element is written at a smaller size, and not at the real one.
fn stops_short(own: &Plan, smaller: &Plan) -> Result<Option<Mismatch>> {
    let is_long = |buffer: &Buffer| buffer.elements > 1 << 32;
    if !own.buffers.iter().any(is_long) {
        return Ok(None);
    }
    let (large, small) =
        (own.survey(&own.outer_blocks())?, smaller.survey(&smaller.outer_blocks())?);
    let is_short = |&index: &usize| {
        let buffer = &own.buffers[index];
        let is_written =
            small[index].is_written && small[index].reach() == smaller.buffers[index].elements;
        is_long(buffer) && is_written && !large[index].is_partial && large[index].reach() <= 1 << 32
    };
    Ok((0..own.buffers.len()).find(is_short).map(|index| {
        let Buffer { name, elements, .. } = &own.buffers[index];
        let mut mismatch = Mismatch::none(name, Data::PLAIN.name(), Shape::new(1, *elements));
        let anything = Expected::Value(Some("a value".into()));
        mismatch.add(elements - 1, true, || (anything, Origin::Unwritten));
        mismatch
    }))
}

/// Runs these blocks alone.
fn sample(plan: &Plan, operation: Option<Operation>, blocks: Vec<u32>) -> Result<Sample> {
    let Loaded { mut memory, buffers, launch } = plan.load_lazily();
    let outcome = plan.program.kernel().run(&launch.only_blocks(blocks), &mut memory)?;
    let mut sample =
        Sample { simulation: Simulation { outcome, ..Simulation::default() }, cells: 0 };
    let Some(operation) = operation else { return Ok(sample) };

    let (input, output) = operation.matrices(plan)?;
    let (element, data) = (plan.buffers[input].element, Data::plain(input, &plan.buffers[input]));
    let mut mismatch = Mismatch::none("out", Data::PLAIN.name(), operation.result(plan.shape));
    let (mut expected, width) = (vec![0; element.bytes], element.bytes as u64);
    for (offset, bytes) in memory.stored(buffers[output]) {
        let skipped = (offset.next_multiple_of(width) - offset) as usize;
        let elements = bytes.get(skipped..).unwrap_or_default().chunks_exact(element.bytes);
        for (cell, found) in (offset.div_ceil(width)..plan.shape.cells()).zip(elements) {
            let source = operation.source_of(cell, plan.shape);
            data(source * width, &mut expected);
            sample.cells += 1;
            if found != expected {
                let from = Expected::Input((source / plan.shape.cols, source % plan.shape.cols));
                mismatch.add(cell, false, || (from, Origin::Value(show(found, element))));
            }
        }
    }
    let changed = memory.stored(buffers[input]).iter().map(|(_, bytes)| bytes.len()).sum::<usize>();
    mismatch.input_changed = changed.div_ceil(element.bytes) as u64;
    sample.simulation.mismatch = (mismatch.wrong > 0 || changed > 0).then_some(mismatch);
    Ok(sample)
}

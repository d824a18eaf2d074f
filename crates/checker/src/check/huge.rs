//! The file's own size may be far too large to simulate. Mistakes that need such a size, as an
//! `int` that overflows, show in the first and last blocks. So those run at the real size, and the
//! whole launch runs at a smaller one.

use anyhow::{Result, ensure};
use simulator::{Fault, Problem, limits};

use super::examine::{Examined, Examiner};
use crate::settle::{Purpose, Reading, Size};
use crate::validate::{Expected, Mismatch, Operation, Origin};
use crate::workload::show;
use crate::{Data, Loaded, Plan, Simulation};

/// A launch within both of these takes well under a second.
const QUICK_BYTES: usize = 9 << 20;
const QUICK_STEPS: u64 = 8_000_000;
/// With no smaller size to try, a launch within these is still run whole.
const BEARABLE_BYTES: usize = 40 << 20;
const BEARABLE_STEPS: u64 = limits::LAUNCH_STEPS / 20;

/// What some blocks of a launch did.
struct Sample {
    simulation: Simulation,
    /// The cells of the output that they wrote, if it is a matrix that is only moved.
    cells: usize,
}

/// Whether a block was stopped by the simulator's limits, which says nothing about the kernel.
pub(super) fn is_cut_short(fault: &Fault) -> bool {
    matches!(fault.problem, Problem::Timeout(_) | Problem::Limit(_))
}

impl Examiner<'_> {
    pub(super) fn at_the_files_size(&self, reading: &Reading, plan: Plan) -> Result<Examined> {
        let workload = self.check.workload;
        let first = sample(&plan, workload.moves(), vec![0])?;
        let steps = first.simulation.outcome.steps.saturating_mul(plan.blocks());
        if plan.bytes() <= QUICK_BYTES && steps <= QUICK_STEPS {
            return self.at_each_size(reading, plan);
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

        let smaller = reading.usual_size(self.check, Purpose::Faults).ok();
        let smaller =
            smaller.filter(|it| it.cells() < plan.shape.cells() && !reading.takes_no_size());
        if let Some(shape) = smaller {
            let examined = self.at_each_size(reading, reading.plan(self.check, shape)?)?;
            // A size that is not open may be compiled into the kernel too. Then only it counts.
            if self.is_sound(&examined.simulation)
                || reading.size == (Size::Files { is_open: true })
            {
                return Ok(Examined { sampled_at, ..examined });
            }
        }

        let is_bearable = plan.bytes() <= BEARABLE_BYTES && steps <= BEARABLE_STEPS;
        let covers = first.cells.saturating_mul(plan.blocks() as usize) >= plan.shape.cells();
        let is_enough = match workload.moves() {
            Some(_) => covers,
            None => workload.reference().is_none(),
        };
        if is_whole && is_enough && !is_bearable {
            return Ok(sampled);
        }
        ensure!(
            steps <= limits::LAUNCH_STEPS / 4 && plan.ensure_it_fits().is_ok(),
            "the file's own size, {}, is too large to simulate whole, and its launch cannot be made \
             smaller; give a smaller --size",
            plan.shape
        );
        Ok(self.examined(plan.simulate(workload)?, plan))
    }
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
    let mut expected = vec![0; element.bytes];
    for (offset, bytes) in memory.stored(buffers[output]) {
        let skipped = offset.next_multiple_of(element.bytes) - offset;
        let elements = bytes.get(skipped..).unwrap_or_default().chunks_exact(element.bytes);
        for (cell, found) in (offset.div_ceil(element.bytes)..plan.shape.cells()).zip(elements) {
            let source = operation.source_of(cell, plan.shape);
            data(source * element.bytes, &mut expected);
            sample.cells += 1;
            if found != expected {
                let from = Expected::Input((source / plan.shape.cols, source % plan.shape.cols));
                mismatch.add(cell, false, || (from, Origin::Value(show(found, element))));
            }
        }
    }
    let changed = memory.stored(buffers[input]).iter().map(|(_, bytes)| bytes.len()).sum::<usize>();
    mismatch.input_changed = changed.div_ceil(element.bytes);
    sample.simulation.mismatch = (mismatch.wrong + changed > 0).then_some(mismatch);
    Ok(sample)
}

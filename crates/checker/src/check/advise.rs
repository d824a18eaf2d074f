//! Looks for a launch that works when the given one fails. This only feeds the advice.

use diagnostic::Verdict;
use launch::{Formula, Launch, Shape};

use super::Checked;
use super::examine::Examiner;
use crate::settle::{Origin, Reading};
use crate::{Budget, Plan};

/// Advice is not worth more simulation than this.
const MOST_CELLS: u64 = 512 * 512;
const MOST_STEPS: u64 = 30_000_000;
/// Blocks, each with the side of its tile, that transposes are often written for.
const USUAL_LAUNCHES: [([u32; 2], u64); 8] = [
    ([32, 8], 32),
    ([32, 32], 32),
    ([16, 16], 16),
    ([32, 16], 32),
    ([32, 4], 32),
    ([8, 8], 8),
    ([64, 8], 64),
    ([16, 16], 64),
];

impl Examiner<'_> {
    /// Adds to the help of a kernel that failed.
    pub(super) fn advise(&self, reading: &Reading, checked: &mut Checked) {
        let Some(plan) = checked.plan().filter(|_| self.check.workload.moves().is_some()) else {
            return;
        };
        let may_be_the_launch = matches!(
            checked.verdict,
            Verdict::Wrong | Verdict::Uninitialized | Verdict::OutOfBounds | Verdict::Race
        );
        // A launch that works on whole tiles is the right one.
        let is_worth_it =
            may_be_the_launch && checked.sound_at.is_empty() && plan.shape.cells() <= MOST_CELLS;
        let works = is_worth_it.then(|| self.launch_that_works(plan)).flatten();
        let Shape { rows, cols } = plan.shape;
        let is_whole = [rows, cols].iter().all(|side| side.is_multiple_of(reading.step()));
        let needs_a_square = rows != cols && is_whole && !checked.sound_at.is_empty();
        let needs_a_large_size = plan.shape.cells() > MOST_CELLS && !checked.sound_at.is_empty();
        let may_be_no_transpose = self.check.launch.expected().is_none()
            && checked.sound_at.is_empty()
            && !plan.program.is_called_a_transpose();
        let mut help = checked.findings[0].help.take().unwrap_or_default();
        match (works, reading.origin) {
            (Some(options), Origin::File(_)) => {
                help = format!(
                    "the file's launch does not suit the kernel, which is sound with {options}"
                );
            }
            (Some(options), _) => {
                help = format!(
                    "it is sound with {options}; if that is how it is launched, give those \
                     options\notherwise, {help}"
                );
            }
            (None, _) if needs_a_square => {
                help = "it is right on a square, so rows and columns are mixed up: in an index, \
                         where a row of the output has `rows` cells, or in the grid"
                    .into();
            }
            (None, _) if needs_a_large_size => {
                help = "it is right on small matrices; look for an index in a type that cannot \
                        hold it, such as `short` or `float`, and for a fixed limit"
                    .into();
            }
            (None, _) if may_be_no_transpose && checked.verdict == Verdict::Wrong => {
                help += "\nif it is not meant to be a transpose, give `--expect copy`, \
                          `--expect nothing` or `--expect REFERENCE.cu`";
            }
            (None, _) => {}
        }
        checked.findings[0].help = Some(help.trim().into()).filter(|it: &String| !it.is_empty());
    }

    /// The options of another usual launch, if the kernel is sound with one.
    fn launch_that_works(&self, plan: &Plan) -> Option<String> {
        let (mut tried, mut steps) = (vec![(plan.grid, plan.block)], 0);
        for launch in other_launches(plan) {
            let (grid, block) = (launch.grid_over(plan.shape), launch.block());
            // A grid of one block would hide a race between blocks instead of mending it.
            if tried.contains(&(grid, block)) || grid == [1; 3] {
                continue;
            }
            tried.push((grid, block));
            let budget = Budget { spare_steps: 0, ..plan.budget };
            let other = Plan { launch, grid, block, budget, ..plan.clone() };
            let Ok(simulation) = other.simulate(self.check.workload) else { continue };
            if self.is_sound(&simulation) {
                return Some(other.options());
            }
            // Filling and comparing the matrices is work too.
            steps += simulation.outcome.steps + plan.shape.cells();
            if steps > MOST_STEPS {
                break;
            }
        }
        None
    }
}

/// The same block over the matrix in other usual ways, and then other blocks.
fn other_launches(plan: &Plan) -> Vec<Launch> {
    let tiled = |block, tile| Launch {
        block: Some(block),
        tile: Some(tile),
        grid: None,
        ..plan.launch.clone()
    };
    let with_grid = |grid: [u32; 3]| Launch {
        grid: Some(grid.map(|blocks| Formula::Number(blocks.into()))),
        ..plan.launch.clone()
    };
    let [x, y, _] = plan.block.map(u64::from);
    let mut launches = Vec::new();
    if y == 1 {
        // A thread for each row, or for each cell.
        let threads = [plan.shape.rows, plan.shape.cells()];
        launches
            .extend(threads.map(|threads| with_grid([threads.div_ceil(x.max(1)) as u32, 1, 1])));
    }
    let tiles = [(x, x), (y, x), (x, y), (y, 2 * x), (y, 4 * x), (2 * x, 2 * x), (4 * y, 4 * x)];
    launches.extend(tiles.map(|(rows, cols)| tiled(plan.block, Shape::new(rows, cols))));
    launches.push(with_grid([plan.grid[1], plan.grid[0], plan.grid[2]]));
    launches.extend(USUAL_LAUNCHES.map(|([x, y], side)| tiled([x, y, 1], Shape::square(side))));
    launches
}

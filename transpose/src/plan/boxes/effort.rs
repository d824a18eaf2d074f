//! What it takes to move a tensor in boxes.

use super::Boxes;
use super::banks::Gathers;
use super::slices::Slices;
use crate::Operand::{self, Destination, Source};
use crate::card::Card;
use crate::plan::cost::{Blocks, Effort, Item, Strips, WARP};
use crate::plan::{LINE_BYTES, SECTOR_BYTES, VECTOR_BYTES};

impl Boxes<'_> {
    pub(super) fn effort(&self, gathers: Gathers, card: &Card) -> Effort {
        let Self { ref shape, kernel, threads, ref walk, ref stage, .. } = *self;
        let (tensor, count) = (shape.tensor, shape.boxes() as f32);
        let blocks = Blocks { count, threads, shared_bytes: stage.shared_bytes };
        let mut effort = Effort::new(tensor, kernel, blocks, card);

        let untrimmed_bytes = shape.overlap.map_or(0, |(axis, _)| {
            tensor.axes[axis].len * tensor.axes[axis].dst * tensor.size(Destination)
        });
        for strips in self.strips(Source, count) {
            effort.read(strips);
        }
        let mut partial_sectors = 0.0;
        for strips in self.strips(Destination, count) {
            partial_sectors += effort.write(strips, untrimmed_bytes);
            self.count_pieces(&mut effort, strips, gathers.teams);
        }
        effort.sweep(|boxes| walk.patch(shape, boxes), untrimmed_bytes);
        self.count_preparation(&mut effort);
        self.count_stores(&mut effort, gathers, partial_sectors / count);
        effort
    }

    /// About how many sectors of the source belong to two rows in shared memory.
    pub(super) fn sectors_between_rows(&self) -> f32 {
        let (rows, size) = (self.stage.rows, self.shape.tensor.element_bytes);
        let are_whole = ((rows.steps | rows.length) * size).is_multiple_of(SECTOR_BYTES);
        if are_whole { 0.0 } else { rows.count as f32 * self.shape.boxes() as f32 }
    }

    /// The runs of all boxes in one buffer: of most, and of those that moved back.
    fn strips(&self, operand: Operand, boxes: f32) -> [Strips; 2] {
        let (shape, size) = (&self.shape, self.shape.tensor.size(operand));
        let runs = shape.runs(operand);
        let steps = shape.tensor.address(operand) as usize | (runs.steps * size);
        let (share, last_start) = runs.next_axis.map_or((0.0, 0), |axis| {
            let last_start = shape.last_start(axis) * shape.tensor.axes[axis].stride(operand);
            (1.0 / shape.boxes_along(axis) as f32, last_start * size)
        });
        let (count, bytes) = (boxes * runs.count as f32, runs.length * size);
        [(1.0 - share, steps), (share, steps | last_start)]
            .map(|(share, steps)| Strips::new(share * count, bytes, steps))
    }

    /// A team writes one piece of a run at a time, and each line of a piece is a request to L2.
    fn count_pieces(&self, effort: &mut Effort, strips: Strips, teams: usize) {
        let vectors = self.slices.vectors_per_run;
        let bytes = vectors.clamp(1, WARP / teams) * VECTOR_BYTES;
        let mut steps = strips.alignment.max(SECTOR_BYTES);
        if vectors * VECTOR_BYTES > SECTOR_BYTES {
            steps |= vectors * VECTOR_BYTES;
        }
        let pieces = Strips::new(strips.count * strips.bytes as f32 / bytes as f32, bytes, steps);
        effort.add_to_memory(Item::WrittenPiece, pieces.touch(LINE_BYTES));
    }

    fn count_preparation(&self, effort: &mut Effort) {
        let Self { ref shape, threads, ref walk, ref stage, .. } = *self;
        let warps = |lanes: usize| lanes.div_ceil(WARP) as f32;
        let rounds = |lanes: usize| lanes.div_ceil(threads) as f32;
        let row_axes = shape.long(shape.order(Source).skip(stage.rows.axes)).count() as f32;
        let cell_axes = shape.long(0..stage.runs.axes).count() as f32;
        let (rows, cells, loads) = (stage.rows.count, stage.listed_cells, stage.rows.vectors());

        effort.add(Item::OuterAxis, warps(threads) * walk.axes.len() as f32);
        effort.add(Item::ListedRow, warps(rows));
        effort.add(Item::ListedAxis, warps(rows) * row_axes + warps(cells) * cell_axes);
        effort.add(Item::Load, warps(loads));
        effort.add(Item::WaitForAxis, walk.axes.len() as f32 + rounds(rows) * (1.0 + row_axes));
        effort.add(Item::WaitForCells, rounds(cells) * (1.0 + cell_axes));
        effort.add(Item::WaitForLoad, rounds(loads));
    }

    /// `partial_sectors` is for one box.
    fn count_stores(&self, effort: &mut Effort, gathers: Gathers, partial_sectors: f32) {
        let Self { ref shape, threads, ref stage, slices, .. } = *self;
        let elements = (VECTOR_BYTES / shape.tensor.size(Destination)) as f32;
        let lanes = slices.stores(gathers.teams);
        let (warps, rounds) = ((lanes / WARP) as f32, lanes.div_ceil(threads) as f32);
        let (stores, turns) = (warps * slices.count as f32, rounds * slices.count as f32);
        effort.add(Item::Vector, stores);
        effort.add(Item::Finding, warps);
        effort.add(Item::Lookup, warps * elements);
        effort.add(Item::LookupWavefront, warps * elements);
        effort.add(Item::Gather, stores * elements * gathers.wavefronts);
        effort.add(Item::WaitForFinding, rounds * (8.0 + elements));
        effort.add(Item::WaitForStore, turns * (4.0 + elements));
        effort.add(Item::WaitForGather, turns * elements * gathers.wavefronts);

        // Only a box with some partial sectors looks for loose cells.
        let loose_lanes = (slices.runs * Slices::loose_per_run(shape, stage)) as f32;
        let share = (partial_sectors / stage.runs.count as f32).min(1.0);
        let loose_turns = share * loose_lanes * (4 + slices.count) as f32;
        effort.add(Item::Loose, loose_turns / WARP as f32);
        effort.add(Item::WaitForLoose, loose_turns / threads as f32);
    }
}

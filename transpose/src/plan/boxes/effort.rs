//! What it takes to move a tensor in boxes.

use super::banks::Gathers;
use super::slices::Slices;
use super::{Boxes, Fetching};
use crate::Operand::{self, Destination, Source};
use crate::card::Card;
use crate::plan::cost::{Blocks, Effort, Item, Strips, WARP};
use crate::plan::{LINE_BYTES, SECTOR_BYTES, VECTOR_BYTES};

impl Boxes<'_> {
    pub(super) fn effort(&self, gathers: Gathers, fetching: Fetching, card: &Card) -> Effort {
        let Self { ref shape, kernel, threads, ref walk, ref stage, .. } = *self;
        let (tensor, count) = (shape.tensor, shape.boxes() as f32);
        let blocks = Blocks {
            count,
            threads,
            shared_bytes: stage.shared_bytes,
            most_resident: self.most_resident(fetching, card),
        };
        let mut effort = Effort::new(tensor, kernel, blocks, card);

        let bytes_along = |axis: usize| tensor.axes[axis].dst * tensor.size(Destination);
        let [untrimmed_bytes, overlap_bytes] = shape.overlap.map_or([0; 2], |(axis, overlap)| {
            [shape.side(axis), overlap].map(|indices| indices * bytes_along(axis))
        });
        for strips in self.strips(Source, count) {
            effort.read(strips);
        }
        let mut partial_sectors = 0.0;
        for strips in self.strips(Destination, count) {
            let kept = if overlap_bytes > 0 { strips.trimmed(overlap_bytes) } else { strips };
            effort.write(kept, strips.partial_sectors(untrimmed_bytes));
            self.count_pieces(&mut effort, kept, gathers.teams.count);
            partial_sectors += strips.partial_sectors(untrimmed_bytes);
        }
        effort.sweep(|boxes| walk.patch(shape, boxes), untrimmed_bytes);
        self.count_preparation(&mut effort);
        self.count_stores(&mut effort, gathers, partial_sectors / count);
        match fetching {
            Fetching::Lines => {}
            Fetching::Pairs => effort.fetch_pairs(),
            Fetching::PastL1 => effort.skip_l1(self.sectors_between_rows()),
        }
        effort
    }

    /// About how many sectors of the source belong to two rows in shared memory.
    fn sectors_between_rows(&self) -> f32 {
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
        let row_axes = shape.long(shape.order(Source).skip(stage.rows.axes)).count();
        let cell_axes = shape.long(0..stage.runs.axes).count();
        let (row_axes, cell_axes) = (row_axes.max(shape.folded_axes) as f32, cell_axes as f32);
        let corner_axes = (walk.axes.len() + shape.folded_axes) as f32;
        let (rows, cells, loads) = (stage.rows.count, stage.listed_cells, stage.rows.vectors());
        let cells = if shape.folded_axes > 0 { 0 } else { cells };

        effort.add(Item::OuterAxis, warps(threads) * corner_axes);
        effort.add(Item::ListedRow, warps(rows));
        effort.add(Item::ListedAxis, warps(rows) * row_axes + warps(cells) * cell_axes);
        effort.add(Item::Load, warps(loads));
        effort.add(Item::WaitForAxis, corner_axes + rounds(rows) * (1.0 + row_axes));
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
        let run_axes = shape.long(stage.runs.axes..shape.tensor.axes.len()).count() as f32;
        effort.add(Item::Finding, warps);
        effort.add(Item::Stagger, if gathers.are_staggered { stores * elements } else { 0.0 });
        effort.add(Item::ListedAxis, warps * run_axes);
        effort.add(Item::Lookup, warps * elements);
        effort.add(Item::LookupWavefront, warps * elements * gathers.lookup_wavefronts);
        effort.add(Item::Gather, stores * elements * gathers.wavefronts);
        effort.add(Item::WaitForFinding, rounds * (8.0 + elements));
        effort.add(Item::WaitForStore, turns * (4.0 + elements));
        effort.add(Item::WaitForGather, turns * elements * gathers.wavefronts);

        // Only a box with some partial sectors looks for loose cells. That takes it much longer.
        let sector = SECTOR_BYTES / shape.tensor.size(Destination);
        let per_run =
            if shape.overlap.is_some() { sector } else { Slices::loose_per_run(shape, stage) };
        let share = (partial_sectors / stage.runs.count as f32).min(1.0);
        let loose_turns = (slices.runs * per_run * (4 + slices.count)) as f32;
        effort.add(Item::Loose, share * loose_turns / WARP as f32);
        effort.add(Item::WaitForLoose, share * loose_turns / threads as f32);
        effort.add(Item::LastLoose, share.ceil() * loose_turns / threads as f32);
    }
}

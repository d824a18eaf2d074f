//! What it takes to move a tensor in boxes.

use super::banks::Gathers;
use super::shape::Runs;
use super::walk::Walk;
use super::{Boxes, STAGES, stage_bytes};
use crate::Operand::{Destination, Source};
use crate::card::Card;
use crate::plan::cost::prices::*;
use crate::plan::cost::{Effort, Traffic, WARP, resident_blocks};
use crate::plan::{LINE_BYTES, VECTOR_BYTES};

/// A block takes at most 16 boxes: see `kernels/packed.cuh`.
const BOXES_PER_BLOCK: [usize; 7] = [1, 2, 3, 4, 6, 8, 16];
/// A line is still in L2 after this part of L2's size has been read.
const L2_KEEPS: f32 = 0.25;

impl Boxes<'_> {
    /// Gives each block the best number of boxes, and returns the microseconds that it then takes.
    /// More boxes pay for finding the places, but DRAM prefers blocks that are soon done.
    pub fn share_out(&mut self, gathers: Gathers, card: &Card) -> f32 {
        let (shape, walk) = (&self.shape, Walk::new(&self.shape));
        let runs = [Source, Destination].map(|operand| shape.runs(operand));
        let traffic = self.traffic(&runs, &walk, card);
        let times = BOXES_PER_BLOCK.map(|per_block| {
            let effort = self.effort(&runs, &walk, traffic, gathers, per_block, card);
            (per_block, effort.microseconds(card))
        });
        let best = times.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are several");
        self.per_block = best.0;
        best.1
    }

    fn traffic(&self, [src, dst]: &[Runs; 2], walk: &Walk, card: &Card) -> Traffic {
        let (shape, tensor) = (&self.shape, self.shape.tensor);
        let boxes = shape.boxes() as f32;
        let (reads, writes) =
            (shape.strips(src, Source, boxes), shape.strips(dst, Destination, boxes));
        let strips_per_end = shape.overlap.map_or(1, |(axis, _)| shape.boxes_along(axis));
        let mut traffic = Traffic::new(tensor.bytes(), reads, writes, strips_per_end);

        // The later the box that continues a run, the less is left in L2 of what the two share.
        let box_bytes = tensor.bytes() as f32 / tensor.cells() as f32 * shape.cells() as f32;
        let lost = |runs: &Runs| {
            let bytes_between = walk.distance(runs.next_axis) as f32 * box_bytes;
            (bytes_between / (L2_KEEPS * card.l2_bytes as f32 + 1.0)).min(1.0)
        };
        let needed = tensor.cells() as f32 * tensor.element_bytes as f32;
        let shared_bytes = (traffic.read_lines * LINE_BYTES as f32 - needed).max(0.0);
        traffic.wasted = DRAM_BYTE_AGAIN * shared_bytes * lost(src)
            + DRAM_SECTOR_AGAIN * traffic.partial_sectors * lost(dst);
        traffic
    }

    fn effort(
        &self,
        [src, dst]: &[Runs; 2],
        walk: &Walk,
        traffic: Traffic,
        gathers: Gathers,
        per_block: usize,
        card: &Card,
    ) -> Effort {
        let Self { ref shape, kernel, threads, .. } = *self;
        let boxes = walk.legs.iter().map(|leg| leg.boxes).product::<usize>() as f32;
        let (warps, loads) = ((threads / WARP) as f32, kernel.loads() as f32);
        // A box's stores, counted once for each warp, and the elements that a lane has in each.
        let stores = dst.vectors().div_ceil(WARP) as f32;
        let elements = (VECTOR_BYTES / shape.tensor.size(Destination)) as f32;

        let findings = 1.0 + walk.blocks_abreast(per_block).changes * (per_block - 1) as f32;
        let axes = src.axes_between as f32 + findings * dst.axes_between as f32;
        let per_place = PACKED_PLACE + PACKED_JUMP * dst.axes_within.saturating_sub(1) as f32;
        let preparation = warps * (PACKED_THREAD + PACKED_AXIS * loads * axes)
            + findings * stores * elements * per_place;

        let casting = if shape.tensor.cast.is_some() { CAST_ELEMENT } else { 0.0 };
        let partial_stores = stores.min(traffic.partial_vectors / boxes);
        let instructions = warps * PACKED_BOX
            + elements * stores * (PACKED_ELEMENT + casting)
            + elements * partial_stores * ELEMENT_OF_PARTIAL_VECTOR;
        let per_store =
            GATHER * elements * gathers.wavefronts + FURTHER_TEAM * (gathers.teams - 1) as f32;

        let shared_bytes = per_block.min(STAGES) * stage_bytes(src.vectors());
        Effort {
            blocks: (boxes / per_block as f32).ceil(),
            threads,
            resident: resident_blocks(kernel, threads, shared_bytes, card),
            tiles_per_block: per_block,
            preparation,
            instructions: per_block as f32 * instructions,
            wavefronts: per_block as f32 * stores * per_store,
            traffic,
        }
    }
}

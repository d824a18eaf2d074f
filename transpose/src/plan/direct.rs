//! The launch of the direct kernel. `kernels/direct.cu` holds the same structs, and explains them.

use super::boxes::{BoxShape, wavefronts};
use super::cost::{Blocks, Effort, Item, WARP};
use super::divisor::{Divisor, MOST};
use super::offers::Offer;
use super::{AnyJob, Family, Kernel, LINE_BYTES, Plan};
use crate::Operand::{Destination, Source};
use crate::card::Card;
use crate::tensor::{Axis, MAX_RANK, Tensor};

#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct DirectJob {
    cells: u32,
    steps: [u32; 2],
    jump_count: u32,
    jumps: [Jump; MAX_RANK - 1],
}

#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
struct Jump {
    length: Divisor,
    distances: [u32; 2],
}

/// `None` if the kernel cannot do it: its offsets have 32 bits, and start from 0.
pub fn offer(tensor: &Tensor, card: &Card) -> Option<Offer> {
    let extent = tensor.extent(Source).max(tensor.extent(Destination));
    if !tensor.only_moves_forwards() || extent > MOST / 2 {
        return None;
    }
    let kernel = Family::Direct.kernel(tensor.element_bytes)?;
    let blocks = tensor.cells().div_ceil(kernel.loads_per_block());
    let plan = Plan {
        kernel,
        grid: [blocks as u32, 1, 1],
        threads: kernel.threads,
        shared_bytes: 0,
        most_resident: None,
        dst_address: tensor.dst_address,
        src_address: tensor.src_address,
        job: AnyJob::Direct(job(tensor)),
    };
    Some(Offer::new(plan, effort(tensor, kernel, blocks, card)))
}

fn job(tensor: &Tensor) -> DirectJob {
    let strides = |axis: &Axis| [axis.src as u32, axis.dst as u32];
    let mut job = DirectJob {
        cells: tensor.cells() as u32,
        steps: strides(tensor.axes.first().unwrap_or(&Axis::ONCE)),
        jump_count: tensor.axes.len().saturating_sub(1) as u32,
        ..DirectJob::default()
    };
    // At the end of an axis, a jump undoes all the steps along it and takes one along the next.
    for (jump, pair) in job.jumps.iter_mut().zip(tensor.axes.windows(2)) {
        let (len, ended, next) = (pair[0].len, strides(&pair[0]), strides(&pair[1]));
        let distances = [0, 1].map(|side| next[side].wrapping_sub(ended[side] * len as u32));
        *jump = Jump { length: Divisor::new(len), distances };
    }
    job
}

/// The cells of a block, and those of a warp, lie about as they would in a box.
fn effort(tensor: &Tensor, kernel: Kernel, blocks: usize, card: &Card) -> Effort {
    let leading = |cells: usize| BoxShape::new(tensor).covering(Destination, cells as f32);
    let (cells, warps) = (kernel.loads_per_block(), kernel.threads / WARP);
    let blocks = Blocks {
        count: blocks as f32,
        threads: kernel.threads,
        shared_bytes: 0,
        most_resident: None,
    };
    let mut effort = Effort::new(tensor, kernel, blocks, card);
    effort.read(leading(cells).strips(Source));
    // Each store is of one element, and the next block fills up the last sector at once.
    effort.write(leading(cells).strips(Destination), 0.0);
    effort.sweep(|blocks| leading((blocks * cells as f32) as usize), usize::MAX);
    effort.add(Item::DirectAxis, (warps * kernel.loads() * tensor.axes.len()) as f32);

    // One warp's load stands for all. L1 has banks as shared memory has.
    let (warps, offsets) = ((tensor.cells() / WARP) as f32, first_offsets(tensor));
    let line = |lane: usize| offsets[lane] as usize / LINE_BYTES;
    let lines = (0..WARP).filter(|&lane| (0..lane).all(|other| line(other) != line(lane))).count();
    effort.add(Item::DirectLine, warps * lines as f32 / blocks.count);
    effort.add(Item::DirectConflict, warps * wavefronts(&offsets) as f32 / blocks.count);
    effort.add_to_memory(Item::DirectRequest, warps * lines as f32);
    effort
}

/// Where in the source the first warp's cells lie, in bytes.
fn first_offsets(tensor: &Tensor) -> [u32; WARP] {
    std::array::from_fn(|mut cell| {
        let mut offset = 0;
        for axis in &tensor.axes {
            offset += cell % axis.len * axis.src;
            cell /= axis.len;
        }
        (offset * tensor.element_bytes) as u32
    })
}

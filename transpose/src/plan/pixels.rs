//! Sees a permutation as the turning of images, whose pixels have three elements that stay
//! together. No wider element holds such a pixel, as it does one of two or four.

use super::{Family, Kernel, SECTOR_BYTES};
use crate::card::Card;
use crate::problem::Problem;
use crate::tensor::{Axis, Tensor};

pub const CHANNELS: usize = 3;
/// How full the tiles must be on average, in percent, to beat the packed kernel. That one is slow
/// only if the destination's rows start anywhere. With fast DRAM it wins whenever they do not.
const LEAST_FULL: usize = 60;
const LEAST_FULL_IF_ALIGNED: usize = 90;

/// The images and their kernel, if that suits them. The problem's rows and columns count pixels,
/// and its pitches and strides count elements.
pub fn choose(tensor: &Tensor, card: &Card) -> Option<(Problem, Kernel)> {
    let [Axis { len: CHANNELS, src: 1, dst: 1, .. }, rows, cols, batch @ ..] = &tensor.axes[..]
    else {
        return None;
    };
    let are_images = rows.dst == CHANNELS && cols.src == CHANNELS && batch.len() <= 1;
    if !are_images || !tensor.only_moves_forwards() || card.stays_in_l2(tensor.bytes()) {
        return None;
    }
    let images = tensor.matrices(*rows, *cols, *batch.first().unwrap_or(&Axis::ONCE));
    let kernel = Family::Pixels.kernel(tensor.element_bytes)?;
    let is_aligned = images.misalignment(images.dst, SECTOR_BYTES) == 0;
    if is_aligned && card.has_fast_dram() {
        return None;
    }
    let least_full = if is_aligned { LEAST_FULL_IF_ALIGNED } else { LEAST_FULL };
    (kernel.percent_full(&images)? >= least_full).then_some((images, kernel))
}

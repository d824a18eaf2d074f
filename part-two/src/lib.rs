//! Part two: from a sum to attention, one change at a time.
//!
//! Each episode is a folder with its kernels, an `episode.rs` that says how they are launched, and
//! a bench. The [`workloads`] say what the kernels must give.

pub mod workloads;

#[path = "../attention/episode.rs"]
pub mod attention;
#[path = "../product/episode.rs"]
pub mod product;
#[path = "../registers/episode.rs"]
pub mod registers;
#[path = "../scan/episode.rs"]
pub mod scan;
#[path = "../softmax/episode.rs"]
pub mod softmax;
#[path = "../sum/episode.rs"]
pub mod sum;
#[path = "../tensor/episode.rs"]
pub mod tensor;
#[path = "../warpgroup/episode.rs"]
pub mod warpgroup;

use common::Episode;

/// Every episode of this part, in reading order.
#[rustfmt::skip]
pub static EPISODES: &[&Episode] = &[
    &sum::EPISODE,
    &scan::EPISODE,
    &softmax::EPISODE,
    &product::EPISODE,
    &registers::EPISODE,
    &tensor::EPISODE,
    &warpgroup::EPISODE,
    &attention::EPISODE,
];

//! What a goal can set a limit on, and how a miss is put into words.
//!
//! Traffic is a total divided by what the data needs, never an average over requests. So no extra
//! access, idle lane or choice of block can flatter it.

use serde::{Deserialize, Serialize};

/// One number about a launch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Quantity {
    /// Sectors loaded, over those that the input fills.
    LoadSectors,
    /// Sectors stored, over those that the output fills.
    StoreSectors,
    /// The lower of those two.
    BetterSideSectors,
    /// Bytes a lane in the narrowest global load.
    LoadWidth,
    /// Bytes a lane in the narrowest global store.
    StoreWidth,
    /// Bytes that global loads bring into registers, over those of the input.
    RegisterLoads,
    /// The share of the output that one thread put in shared memory and another took from there.
    ThroughShared,
    /// Wavefronts of the shared loads or stores, whichever are more, over those the input fills.
    Wavefronts,
    /// A block's shared memory, static and dynamic.
    SharedBytes,
    /// The part of it whose size is fixed in the source.
    StaticSharedBytes,
    /// A block's shared memory, over its threads.
    SharedBytesPerThread,
    /// The share of a block's shared memory that it never writes.
    UnusedShared,
    /// A thread's local memory.
    LocalBytes,
    /// Block-wide barriers that a block passes.
    Barriers,
    /// Of the blocks that return to an output row, the share that directly follow another in it.
    BlocksAlongOutput,
    /// How many blocks share the work: the global traffic of all, over that of the busiest.
    ParallelBlocks,
    /// The share of a warp's lanes that take part in an instruction, on average.
    ActiveLanes,
    /// Warp-wide atomic operations on global memory, for every 32 cells.
    GlobalAtomics,
    /// The most instructions that any one warp runs.
    LongestWarp,
    /// The share of an H100's places for warps that the kernel can fill.
    Occupancy,
    /// The speed estimated for an H100, as a share of a perfect copy's.
    EstimatedSpeed,
    /// The time estimated for an H100 at a real size, over that of a stated kernel.
    Time,
}

impl Quantity {
    /// How the values of two launches make one, if they can.
    pub(super) fn over_launches(self) -> Option<fn(f64, f64) -> f64> {
        use Quantity::*;
        match self {
            LoadSectors | StoreSectors | Wavefronts | GlobalAtomics | Time => {
                Some(|first, second| first + second)
            }
            SharedBytes | StaticSharedBytes | SharedBytesPerThread | UnusedShared | LocalBytes
            | Barriers => Some(f64::max),
            _ => None,
        }
    }

    /// Its name in a rubric.
    pub(super) fn key(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }

    /// What was found, and the limit that it misses, as one sentence.
    pub(super) fn complaint(self, found: f64, bound: &str, limit: f64) -> String {
        let (before, unit, after) = match self {
            Self::LoadSectors => ("the loads touch", "x", " the sectors that the matrix fills"),
            Self::StoreSectors => ("the stores touch", "x", " the sectors that the matrix fills"),
            Self::BetterSideSectors => {
                ("even the better side touches", "x", " the sectors that the matrix fills")
            }
            Self::LoadWidth => ("the narrowest global load moves", " bytes", " a lane"),
            Self::StoreWidth => ("the narrowest global store moves", " bytes", " a lane"),
            Self::RegisterLoads => ("the threads load", "%", " of the matrix into registers"),
            Self::ThroughShared => ("shared memory carries", "%", " of the matrix"),
            Self::Wavefronts => {
                ("shared memory takes", "x", " the wavefronts that the matrix fills")
            }
            Self::SharedBytes => ("a block has", " bytes", " of shared memory"),
            Self::StaticSharedBytes => ("the source fixes", " bytes", " of shared memory"),
            Self::SharedBytesPerThread => ("a block has", " bytes", " of shared memory a thread"),
            Self::UnusedShared => ("a block never writes", "%", " of its shared memory"),
            Self::LocalBytes => {
                ("a thread keeps", " bytes", " in local memory, for an indexed array or a printf")
            }
            Self::Barriers => ("the count of barriers in a block is", "", ""),
            Self::BlocksAlongOutput => {
                ("the next block goes on along the same output rows", "%", " of the time")
            }
            Self::ParallelBlocks => ("the number of blocks that share the work is", "", ""),
            Self::ActiveLanes => ("on average", "%", " of a warp's lanes are active"),
            Self::GlobalAtomics => ("the count of global atomics for every 32 cells is", "", ""),
            Self::LongestWarp => ("the busiest warp runs", " instructions", ""),
            Self::Occupancy => ("an H100 would hold", "%", " of the warps that it can"),
            Self::EstimatedSpeed => {
                ("its speed on an H100 is estimated at", "%", " of a perfect copy's")
            }
            Self::Time => ("on an H100 it would take an estimated", "x", " the time to match"),
        };
        let scale = if unit == "%" { 100.0 } else { 1.0 };
        let (found, limit) = (found * scale, (limit * scale * 1e6).round() / 1e6);
        // Rounding away from the limit keeps a near miss from looking like a hit.
        let away = if found > limit { f64::ceil } else { f64::floor };
        let found = away(found * 100.0) / 100.0;
        format!("{before} {found}{unit}{after}; the goal is {bound} {limit}{unit}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_miss_does_not_read_as_a_hit() {
        assert_eq!(
            Quantity::StoreSectors.complaint(1.0001, "at most", 1.0),
            "the stores touch 1.01x the sectors that the matrix fills; the goal is at most 1x"
        );
        assert_eq!(
            Quantity::ThroughShared.complaint(0.899_999, "at least", 0.9),
            "shared memory carries 89.99% of the matrix; the goal is at least 90%"
        );
    }
}

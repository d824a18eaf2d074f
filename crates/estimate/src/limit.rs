//! The things that can set a kernel's time.

use std::fmt::{self, Display, Formatter};

use serde::{Serialize, Serializer};

/// Something that can set a kernel's time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// The bytes that DRAM moves in a second.
    Dram,
    /// The sectors that L2 takes and gives in a second.
    L2,
    /// The SM's loads and shared memory, which go through the same banks.
    SmMemory,
    /// The instructions that the SMs issue in a second.
    Issue,
    /// The products that the tensor cores do in a second.
    TensorCores,
    /// Latency: the warps wait, and there are too few others to fill the time.
    BytesInFlight,
    /// The rate at which blocks start.
    BlockStarts,
    /// The grid does not fill the card.
    TooFewBlocks,
    /// The launch itself.
    Launch,
}

/// For each limit, the microseconds that the launch would take if that were the only one.
#[derive(Debug, Clone, PartialEq)]
pub struct Limits(pub(crate) Vec<(Limit, f64)>);

impl Limits {
    /// Each limit with its microseconds, always in the same order.
    pub fn iter(&self) -> impl Iterator<Item = (Limit, f64)> {
        self.0.iter().copied()
    }

    /// Whether a table should leave a limit out, since few kernels use that part of the card.
    pub(crate) fn is_beside_the_point(&self, limit: Limit) -> bool {
        limit == Limit::TensorCores && self.get(limit) == 0.0
    }

    /// One limit's microseconds.
    pub fn get(&self, wanted: Limit) -> f64 {
        self.iter().find(|&(limit, _)| limit == wanted).map_or(0.0, |(_, time)| time)
    }

    pub(crate) fn largest(&self) -> Limit {
        self.iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(Limit::Launch, |(limit, _)| limit)
    }
}

impl Serialize for Limits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl Display for Limit {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Dram => "DRAM",
            Self::L2 => "L2",
            Self::SmMemory => "the SM's loads and shared memory",
            Self::Issue => "instruction issue",
            Self::TensorCores => "the tensor cores",
            Self::BytesInFlight => "bytes in flight",
            Self::BlockStarts => "the rate at which blocks start",
            Self::TooFewBlocks => "too few blocks",
            Self::Launch => "the launch itself",
        })
    }
}

//! What one SM holds, on each generation of GPU.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

const KIB: u32 = 1024;

/// What one SM holds. NVIDIA also calls it a multiprocessor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sm {
    /// The threads of all its blocks together.
    #[serde(rename = "threads_per_sm")]
    pub threads: u32,
    /// Its blocks, however small they are.
    #[serde(rename = "blocks_per_sm")]
    pub blocks: u32,
    /// Its 32-bit registers.
    #[serde(rename = "registers_per_sm")]
    pub registers: u32,
    /// Its shared memory.
    #[serde(rename = "shared_bytes_per_sm")]
    pub shared_bytes: u32,
    /// The shared memory that the driver takes for each block.
    pub reserved_shared_bytes: u32,
}

impl Sm {
    /// The shared memory that a block can have if the program asks for it.
    pub fn most_shared_bytes(&self) -> usize {
        self.shared_bytes.saturating_sub(self.reserved_shared_bytes) as usize
    }
}

/// A compute capability, which is NVIDIA's number for a generation of GPU. It prints as `sm_90`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Capability {
    /// 90 stands for 9.0.
    pub number: u32,
    /// What each of its SMs holds.
    pub sm: Sm,
}

const TURING: Sm = Sm {
    threads: 1024,
    blocks: 16,
    registers: 65_536,
    shared_bytes: 64 * KIB,
    reserved_shared_bytes: 0,
};
const A100: Sm =
    Sm { threads: 2048, blocks: 32, shared_bytes: 164 * KIB, reserved_shared_bytes: KIB, ..TURING };
const AMPERE: Sm = Sm { threads: 1536, blocks: 16, shared_bytes: 100 * KIB, ..A100 };
const ORIN: Sm = Sm { shared_bytes: 164 * KIB, ..AMPERE };
const ADA: Sm = Sm { blocks: 24, ..AMPERE };
const HOPPER: Sm = Sm { shared_bytes: 228 * KIB, ..A100 };

impl Capability {
    /// Each that is known, the oldest first.
    pub const ALL: [Self; 8] = [
        Self { number: 75, sm: TURING },
        Self { number: 80, sm: A100 },
        Self { number: 86, sm: AMPERE },
        Self { number: 87, sm: ORIN },
        Self { number: 89, sm: ADA },
        Self { number: 90, sm: HOPPER },
        Self { number: 100, sm: HOPPER },
        Self { number: 120, sm: ADA },
    ];

    /// The one with this number, if it is known.
    pub fn of(number: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|capability| capability.number == number)
    }

    /// The 8 of 8.6.
    pub fn major(self) -> u32 {
        self.number / 10
    }

    /// The 6 of 8.6.
    pub fn minor(self) -> u32 {
        self.number % 10
    }
}

impl Display for Capability {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "sm_{}", self.number)
    }
}

//! What a GPU holds and how fast it is, and how many blocks fit on one of its SMs.
//!
//! ```
//! use card::{Block, Cap, Card};
//!
//! let block = Block { threads: 256, registers: 40, shared_bytes: 0 };
//! let occupancy = Card::h100().hardware.sm.occupancy(block);
//!
//! assert_eq!((occupancy.blocks_per_sm, occupancy.capped_by), (6, Cap::Registers));
//! ```

#![forbid(unsafe_code)]

mod file;
pub mod limits;
mod measured;
mod occupancy;
mod sm;

pub use file::{Card, Error, Hardware};
pub use measured::{Measured, rounded};
pub use occupancy::{Block, Cap, Occupancy};
pub use sm::{Capability, Sm};

//! Cards to plan for.

use crate::card::Card;

pub const H200: Card = Card::H200;
pub const H100: Card = Card::H100;
pub const T4: Card = Card {
    l2_bytes: 4 << 20,
    sms: 40,
    threads_per_sm: 1024,
    shared_bytes_per_sm: 64 << 10,
    shared_bytes_per_block: 64 << 10,
    dram_gbs: 320,
    favourite: None,
};

/// To this one every problem is large, so small tests reach the kernels for DRAM.
pub const NO_CACHE: Card = Card { l2_bytes: 0, sms: 1, threads_per_sm: 1, dram_gbs: 25, ..H100 };
/// To this one every problem is many waves of blocks, and yet stays in L2.
pub const ALL_CACHE: Card = Card { l2_bytes: 1 << 40, ..NO_CACHE };

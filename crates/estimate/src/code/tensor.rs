//! What a product on the tensor cores asks of one warp.

use simulator::action::Product;
use simulator::cost::{BANKS, WORD_BYTES};

/// A tensor core works in steps. One step multiplies 16 rows by 8 columns, each 256 bits long: so
/// it does twice as many operations on bytes as on halves, and half as many on tf32.
const STEP: [u32; 3] = [16, 8, 256];
/// The warps that share the work of a `wgmma`.
const WARPS_OF_A_GROUP: f64 = 4.0;

/// The operations in one step on numbers of this many bits. A multiply-add is two.
pub(crate) fn operations_in_a_step(bits: u32) -> f64 {
    f64::from(2 * STEP[0] * STEP[1] * STEP[2] / bits)
}

/// `None` for doubles and for less than a byte, which go at rates of their own.
pub(super) fn steps(product: Product) -> Option<f64> {
    let ([m, n, k], bits) = (product.shape, product.input.bits);
    let operations = 2.0 * f64::from(m * n * k) * share_of_a_warp(product);
    (8..=32).contains(&bits).then(|| operations / operations_in_a_step(bits))
}

/// The passes through the banks in which a `wgmma` reads its tiles, if they have no conflicts.
pub(super) fn passes(product: Product) -> f64 {
    let [m, n, k] = product.shape;
    let rows = u32::from(product.a_in_shared) * m + u32::from(product.is_async) * n;
    let bytes = f64::from(rows * k * product.input.bits / u8::BITS);
    bytes * share_of_a_warp(product) / (BANKS as u64 * WORD_BYTES) as f64
}

fn share_of_a_warp(product: Product) -> f64 {
    if product.is_async { WARPS_OF_A_GROUP.recip() } else { 1.0 }
}

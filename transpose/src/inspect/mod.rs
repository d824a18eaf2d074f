//! For the repository's scoreboards, which record the code that each figure was measured with, and
//! for the command that fits the prices.

mod trials;

pub use trials::{Count, Shape, Trial, Trials};

pub use crate::plan::cost::{Resource, SHARPNESS};

use crate::cast::Elements;
use crate::plan::{Family, Kernel, Plan};
use crate::problem::{Buffer, Problem};
use crate::tensor::Tensor;
use crate::{Cast, Error, Layout, Permutation, Transposer, ptx};

/// Buffers that do not exist, aligned as the driver's allocations are.
const SRC: Buffer = Buffer { address: 1 << 60, len: usize::MAX };
const DST: Buffer = Buffer { address: 1 << 61, len: usize::MAX };

/// The PTX of one family by itself, as the newest cards run it. `None` if none has that name.
pub fn ptx_of_family(name: &str) -> Option<String> {
    let family = Family::all().find(|family| family.name() == name)?;
    let symbols: Vec<_> = family.kernels().map(Kernel::symbol).collect();
    let own = ptx::keeping(family.ptx(), |entry| symbols.iter().any(|symbol| symbol == entry));
    Some(ptx::fitted(&own, ptx::HOPPER))
}

/// The name of the family that does a permutation, or `None` if there is nothing to move.
pub fn family_for(
    transposer: &Transposer,
    permutation: Permutation,
    element_bytes: usize,
    cast: Option<Cast>,
) -> Result<Option<&'static str>, Error> {
    let elements = cast.map_or(Elements::Bytes(element_bytes), Elements::Cast);
    let Some(tensor) = Tensor::new(SRC, DST, permutation, elements)? else { return Ok(None) };
    Ok(Some(Plan::of_tensor(&tensor, &transposer.card)?.kernel.family.name()))
}

/// The same for a transpose in place.
pub fn family_in_place(
    transposer: &Transposer,
    layout: Layout,
    element_bytes: usize,
) -> Result<Option<&'static str>, Error> {
    let Some(problem) = Problem::within(SRC, layout, element_bytes)? else { return Ok(None) };
    Ok(Some(Plan::in_place(&problem, &transposer.card)?.kernel.family.name()))
}

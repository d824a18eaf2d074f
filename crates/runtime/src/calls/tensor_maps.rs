//! Tensor maps, which tell the tensor memory accelerator the shape of an array and of a tile.

use simulator::TensorMap;

use super::Gpu;
use super::table::{Address, In, Table};
use crate::errors::{Code, Result};
use crate::host::Host;

/// The bytes of each `CUtensorMapDataType`, and of each `CUtensorMapSwizzle`.
const ELEMENT_BYTES: [usize; 13] = [1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4];
const SWIZZLE_BYTES: [usize; 4] = [0, 32, 64, 128];
const MOST_DIMENSIONS: usize = 5;

pub(super) fn add_calls(table: &mut Table) {
    table.add("cuTensorMapEncodeTiled", encode);
}

fn encode(
    _: &mut Gpu,
    host: &mut Host,
    out: Address,
    (element, rank, address): (u32, u32, Address),
    (sizes, strides): (In<u64>, In<u64>),
    (tile, steps): (In<u32>, In<u32>),
    [interleave, swizzle, _l2_promotion, fill]: [u32; 4],
) -> Result {
    let rank = rank as usize;
    Code::INVALID_VALUE.unless((1..=MOST_DIMENSIONS).contains(&rank))?;
    let (sizes, strides) = (sizes.list(host, rank)?, strides.list(host, rank - 1)?);
    let (tile, steps) = (tile.list(host, rank)?, steps.list(host, rank)?);

    let is_plain = interleave == 0 && fill == 0 && steps.iter().all(|&step| step == 1);
    let known = ELEMENT_BYTES.get(element as usize).zip(SWIZZLE_BYTES.get(swizzle as usize));
    let Some((&element_bytes, &swizzle_bytes)) = known.filter(|_| is_plain) else {
        let what = "a tensor map that interleaves, skips or packs elements, or fills with NaN,";
        return Err(host.unsupported(what));
    };
    let map = TensorMap::new(address, element_bytes, &sizes, &strides, &tile);
    match map.swizzle(swizzle_bytes).encode() {
        Ok(bytes) => host.program.write(out, &bytes[..]),
        Err(why) => {
            host.warn(format!("`{}` fails: {why}", host.origin.name), "correct the map");
            Err(Code::INVALID_VALUE.into())
        }
    }
}

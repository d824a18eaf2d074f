//! Every form of `memcpy` and `memset`.

use zerocopy::{FromBytes, IntoBytes};

use super::table::{Address, Argument, In, Table, TheDevice, Words, stream_of};
use super::{Gpu, modules};
use crate::errors::{Code, Result};
use crate::host::Host;
use crate::queue::StreamId;
use crate::work::{Copy, Direction, Extent, Fill, Side, Work};

/// A `CUmemorytype`.
const ON_THE_HOST: u32 = 1;

pub(super) fn add_calls(table: &mut Table) {
    table.add("cudaMemcpy cudaMemcpyAsync", copy);
    for (names, direction) in [
        ("cuMemcpy cuMemcpyAsync", Direction::Any),
        ("cuMemcpyHtoD cuMemcpyHtoDAsync", Direction::ToDevice),
        ("cuMemcpyDtoH cuMemcpyDtoHAsync", Direction::FromDevice),
        ("cuMemcpyDtoD cuMemcpyDtoDAsync", Direction::WithinDevice),
    ] {
        table.add(names, move |gpu: &mut Gpu, host: &mut Host, to, from, bytes, when| {
            copy(gpu, host, to, from, bytes, direction, when)
        });
    }
    table.add("cudaMemcpyPeer cudaMemcpyPeerAsync", copy_between_devices);
    table.add("cuMemcpyPeer cuMemcpyPeerAsync", copy_between_contexts);
    table.add("cudaMemcpyToSymbol cudaMemcpyToSymbolAsync", copy_with_symbol);
    table.add("cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync", copy_with_symbol);
    table.add("cudaMemcpy2D cudaMemcpy2DAsync", copy_2d);
    table.add("cuMemcpy2D cuMemcpy2DAsync cuMemcpy2DUnaligned", drivers_copy_2d);
    table.add("cudaMemcpy3D cudaMemcpy3DAsync", copy_3d);

    table.add("cudaMemset cudaMemsetAsync cuMemsetD8 cuMemsetD8Async", fill::<1>);
    table.add("cuMemsetD16 cuMemsetD16Async", fill::<2>);
    table.add("cuMemsetD32 cuMemsetD32Async", fill::<4>);
    table.add("cudaMemset2D cudaMemset2DAsync cuMemsetD2D8 cuMemsetD2D8Async", fill_2d::<1>);
    table.add("cuMemsetD2D16 cuMemsetD2D16Async", fill_2d::<2>);
    table.add("cuMemsetD2D32 cuMemsetD2D32Async", fill_2d::<4>);
    table.add("cudaMemset3D cudaMemset3DAsync", fill_3d);
}

/// The last argument of a call whose name ends in `Async`. The other forms use the default stream.
pub(super) struct When {
    stream: StreamId,
    is_async: bool,
}

impl Argument for When {
    fn take(words: &mut Words) -> Result<Self> {
        let is_async = words.host.origin.name.ends_with("Async");
        let stream = if is_async { StreamId::take(words)? } else { stream_of(words.host, 0) };
        Ok(Self { stream, is_async })
    }
}

fn direction_of(kind: u32) -> Result<Direction> {
    use Direction::{Any, FromDevice, ToDevice, WithinDevice};
    let [host_to_host, default] = [Any, Any];
    let by_number = [host_to_host, ToDevice, FromDevice, WithinDevice, default];
    Ok(*by_number.get(kind as usize).ok_or(Code::INVALID_DIRECTION)?)
}

impl Argument for Direction {
    fn take(words: &mut Words) -> Result<Self> {
        direction_of(u32::take(words)?)
    }
}

/// An address and a pitch.
impl Argument for Side {
    fn take(words: &mut Words) -> Result<Self> {
        Ok(Self::rows(Address::take(words)?, u64::take(words)?))
    }
}

/// A width and a height.
impl Argument for Extent {
    fn take(words: &mut Words) -> Result<Self> {
        Ok(Self::flat(u64::take(words)?, u64::take(words)?))
    }
}

pub(super) fn submit(
    gpu: &mut Gpu,
    host: &mut Host,
    copy: Copy,
    way: Direction,
    when: When,
) -> Result {
    copy.check(host, gpu.memory(), way)?;
    gpu.queue.transfer(host, when.stream, Work::Copy(copy), when.is_async)
}

fn copy(
    gpu: &mut Gpu,
    host: &mut Host,
    to: Address,
    from: Address,
    bytes: u64,
    direction: Direction,
    when: When,
) -> Result {
    submit(gpu, host, Copy::linear(to, from, bytes), direction, when)
}

fn copy_between_devices(
    gpu: &mut Gpu,
    host: &mut Host,
    (to, _): (Address, TheDevice),
    (from, _): (Address, TheDevice),
    bytes: u64,
    when: When,
) -> Result {
    copy(gpu, host, to, from, bytes, Direction::WithinDevice, when)
}

fn copy_between_contexts(
    gpu: &mut Gpu,
    host: &mut Host,
    [to, _to_context, from, _from_context]: [Address; 4],
    bytes: u64,
    when: When,
) -> Result {
    copy(gpu, host, to, from, bytes, Direction::WithinDevice, when)
}

fn copy_with_symbol(
    gpu: &mut Gpu,
    host: &mut Host,
    [mut to, mut from]: [Address; 2],
    (bytes, offset): (u64, u64),
    direction: Direction,
    when: When,
) -> Result {
    let (twin, wrong_way) = match host.origin.name.contains("ToSymbol") {
        true => (&mut to, Direction::FromDevice),
        false => (&mut from, Direction::ToDevice),
    };
    Code::INVALID_DIRECTION.unless(direction != wrong_way)?;
    *twin = modules::variable_of(gpu, host, *twin)?.address().wrapping_add(offset);
    copy(gpu, host, to, from, bytes, direction, when)
}

fn copy_2d(
    gpu: &mut Gpu,
    host: &mut Host,
    to: Side,
    from: Side,
    extent: Extent,
    direction: Direction,
    when: When,
) -> Result {
    submit(gpu, host, Copy { to, from, extent }, direction, when)
}

/// One end of a `CUDA_MEMCPY2D`.
#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct End2d {
    byte: u64,
    row: u64,
    memory_type: u32,
    _padding: u32,
    on_host: Address,
    on_device: Address,
    _array: u64,
    pitch: u64,
}

#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct Copy2d {
    from: End2d,
    to: End2d,
    row_bytes: u64,
    rows: u64,
}

fn drivers_copy_2d(gpu: &mut Gpu, host: &mut Host, parameters: In<Copy2d>, when: When) -> Result {
    let Copy2d { from, to, row_bytes, rows } = parameters.get(host)?;
    let [from, to] = [from, to].map(|end| {
        let address = if end.memory_type == ON_THE_HOST { end.on_host } else { end.on_device };
        let position = Extent { row_bytes: end.byte, rows: end.row, slices: 0 };
        Side::rows(address, end.pitch).starting_at(position)
    });
    copy_2d(gpu, host, to, from, Extent::flat(row_bytes, rows), Direction::Any, when)
}

/// A `cudaPitchedPtr`.
#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct Pitched {
    address: Address,
    pitch: u64,
    _width: u64,
    slice_rows: u64,
}

impl From<Pitched> for Side {
    fn from(Pitched { address, pitch, slice_rows, .. }: Pitched) -> Self {
        Self { address, pitch, slice_rows }
    }
}

#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct End3d {
    _array: u64,
    position: Extent,
    memory: Pitched,
}

/// A `cudaMemcpy3DParms`.
#[derive(FromBytes, IntoBytes)]
#[repr(C)]
pub(super) struct Copy3d {
    from: End3d,
    to: End3d,
    extent: Extent,
    kind: u32,
    _padding: u32,
}

impl Copy3d {
    pub fn decode(self) -> Result<(Copy, Direction)> {
        let [from, to] =
            [self.from, self.to].map(|it| Side::from(it.memory).starting_at(it.position));
        Ok((Copy { to, from, extent: self.extent }, direction_of(self.kind)?))
    }
}

fn copy_3d(gpu: &mut Gpu, host: &mut Host, parameters: In<Copy3d>, when: When) -> Result {
    let (copy, direction) = parameters.get(host)?.decode()?;
    submit(gpu, host, copy, direction, when)
}

fn fill<const ELEMENT_BYTES: usize>(
    gpu: &mut Gpu,
    host: &mut Host,
    to: Address,
    value: u32,
    count: u64,
    when: When,
) -> Result {
    fill_2d::<ELEMENT_BYTES>(gpu, host, Side::rows(to, 0), value, Extent::flat(count, 1), when)
}

fn fill_2d<const ELEMENT_BYTES: usize>(
    gpu: &mut Gpu,
    host: &mut Host,
    to: Side,
    value: u32,
    elements: Extent,
    when: When,
) -> Result {
    let fill = Fill::new(to, value, ELEMENT_BYTES, elements);
    fill.check(host, gpu.memory())?;
    gpu.queue.transfer(host, when.stream, Work::Fill(fill), when.is_async)
}

fn fill_3d(
    gpu: &mut Gpu,
    host: &mut Host,
    to: In<Pitched>,
    value: u32,
    extent: In<Extent>,
    when: When,
) -> Result {
    let (to, extent) = (to.get(host)?.into(), extent.get(host)?);
    fill_2d::<1>(gpu, host, to, value, extent, when)
}

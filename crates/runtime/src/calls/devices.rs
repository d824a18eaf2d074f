//! The one device. It is an H100, with the limits of the architecture that was asked for.

use card::Capability;

use super::Gpu;
use super::table::{Address, Needs, Out, Table, TheDevice, always};
use crate::errors::{Code, Result};
use crate::host::Host;
use crate::memory::TOTAL_BYTES;

const DRIVER_VERSION: i32 = 13_000;

pub(super) fn add_calls(table: &mut Table) {
    table.needs = Needs::Driver;
    table.add("cudaGetDeviceCount cuDeviceGetCount", always::<1>);
    table.add("cudaGetDevice cudaChooseDevice cudaGetDeviceFlags", always::<0>);
    table.add("cudaSetDevice cudaInitDevice", choose);
    table.add("cuDeviceGet", get);
    table.add("cudaDeviceGetAttribute cuDeviceGetAttribute", get_attribute);
    table.add("cudaGetDeviceProperties", get_properties);
    table.add("cuDeviceGetName", get_name);
    table.add("cudaDeviceGetPCIBusId cuDeviceGetPCIBusId", get_bus);
    table.add("cuDeviceGetUuid", get_uuid);
    table.add("cuDeviceTotalMem", get_memory);
    table.add("cuDeviceComputeCapability", get_capability);
    table.add("cudaDeviceCanAccessPeer cuDeviceCanAccessPeer", can_access_peer);
    table.add("cudaDeviceEnablePeerAccess cudaDeviceDisablePeerAccess", access_peer);

    table.needs = Needs::Nothing;
    table.add("cudaDriverGetVersion cuDriverGetVersion", always::<DRIVER_VERSION>);
    table.add("cudaRuntimeGetVersion", get_runtime_version);
}

/// Programs can tell from the word "simulated" that it gives no real times.
fn name(capability: Capability) -> String {
    format!("simulated GPU ({capability})")
}

/// Each `cudaDeviceAttr`, from number 1 on.
fn attributes(capability: Capability) -> impl Iterator<Item = i32> {
    let sm = capability.sm;
    let lines = include_str!("attributes.txt").lines().filter(|line| !line.starts_with('#'));
    lines.map(move |line| {
        let mut columns = line.split(' ').skip(1);
        let own = match columns.next().unwrap_or_default() {
            "ComputeCapabilityMajor" => capability.major(),
            "ComputeCapabilityMinor" => capability.minor(),
            "MaxThreadsPerMultiProcessor" => sm.threads,
            "MaxBlocksPerMultiprocessor" => sm.blocks,
            "MaxSharedMemoryPerMultiprocessor" => sm.shared_bytes,
            "MaxSharedMemoryPerBlockOptin" => sm.most_shared_bytes() as u32,
            "ReservedSharedMemoryPerBlock" => sm.reserved_shared_bytes,
            _ => return columns.next().and_then(|it| it.parse().ok()).unwrap_or_default(),
        };
        own as i32
    })
}

pub(super) fn choose(_: &mut Gpu, _: &mut Host, _: TheDevice) -> Result {
    Ok(())
}

fn get(_: &mut Gpu, host: &mut Host, out: Out<i32>, _: TheDevice) -> Result {
    out.set(host, 0)
}

fn get_runtime_version(_: &mut Gpu, host: &mut Host, out: Out<u32>) -> Result {
    out.set(host, host.runtime_version.unwrap_or(DRIVER_VERSION as u32))
}

fn get_attribute(
    gpu: &mut Gpu,
    host: &mut Host,
    out: Out<i32>,
    which: u32,
    _: TheDevice,
) -> Result {
    let value = which.checked_sub(1).and_then(|it| attributes(gpu.capability).nth(it as usize));
    out.set(host, value.ok_or(Code::INVALID_VALUE)?)
}

/// `shim/runtime.c` turns these into the fields of the structure.
fn get_properties(
    gpu: &mut Gpu,
    host: &mut Host,
    by_number: Address,
    _: TheDevice,
    name_out: Address,
    memory: Out<u64>,
) -> Result {
    let all: Vec<_> = [0].into_iter().chain(attributes(gpu.capability)).collect();
    host.program.write(by_number, &all[..])?;
    host.program.write(name_out, name(gpu.capability).as_bytes())?;
    memory.set(host, TOTAL_BYTES)
}

fn get_name(gpu: &mut Gpu, host: &mut Host, out: Address, room: i32, _: TheDevice) -> Result {
    write_text(host, out, room, name(gpu.capability))
}

fn get_bus(_: &mut Gpu, host: &mut Host, out: Address, room: i32, _: TheDevice) -> Result {
    write_text(host, out, room, "0000:00:06.0".into())
}

fn write_text(host: &mut Host, out: Address, room: i32, mut text: String) -> Result {
    Code::INVALID_VALUE.unless(room > 0)?;
    text.truncate(room as usize - 1);
    host.program.write(out, (text + "\0").as_bytes())
}

fn get_uuid(_: &mut Gpu, host: &mut Host, out: Out<[u8; 16]>, _: TheDevice) -> Result {
    out.set(host, *b"a simulated GPU.")
}

fn get_memory(_: &mut Gpu, host: &mut Host, out: Out<u64>, _: TheDevice) -> Result {
    out.set(host, TOTAL_BYTES)
}

fn get_capability(
    gpu: &mut Gpu,
    host: &mut Host,
    major: Out<u32>,
    minor: Out<u32>,
    _: TheDevice,
) -> Result {
    major.set(host, gpu.capability.major())?;
    minor.set(host, gpu.capability.minor())
}

fn can_access_peer(
    _: &mut Gpu,
    host: &mut Host,
    out: Out<i32>,
    _: TheDevice,
    _: TheDevice,
) -> Result {
    out.set(host, 0)
}

fn access_peer(_: &mut Gpu, _: &mut Host, _: TheDevice) -> Result {
    Err(Code::PEER_ACCESS_UNSUPPORTED.into())
}

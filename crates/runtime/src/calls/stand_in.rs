//! The calls that the stand-in makes by itself.

use super::Gpu;
use super::table::{Address, Argument, Needs, Out, Table, Words, ignore};
use crate::errors::Result;
use crate::host::{Host, HostFunction};
use crate::memory::Touch;

/// The calls that open pages. One instruction or system call may need several.
pub(super) const OPEN_PAGES: [&str; 2] = ["hostFault", "hostTouches"];

pub(super) fn add_calls(table: &mut Table) {
    table.needs = Needs::Nothing;
    table.add("hostStarts", host_starts);
    table.add("hostFault", host_fault);
    table.add("hostTouches", host_touches);
    // Like any call, this one ends with the pages protected again.
    table.add("hostStepped", ignore);
    table.add("callbackIsQueued", |gpu: &mut Gpu, _: &mut Host| gpu.queue.callbacks.let_catch_up());
    table.add("callbackBegins", callback_begins);
    table.add("callbackEnds", callback_ends);
}

impl Argument for Touch {
    fn take(words: &mut Words) -> Result<Self> {
        let number = u32::take(words)?;
        let known = [Self::Reads, Self::Writes, Self::Updates, Self::Swaps]
            .into_iter()
            .find(|&it| it as u32 == number);
        Ok(known.unwrap_or(Self::Unknown))
    }
}

fn host_starts(_: &mut Gpu, host: &mut Host, runtime_version: u32) -> Result {
    host.runtime_version = Some(runtime_version);
    Ok(())
}

fn host_fault(
    gpu: &mut Gpu,
    host: &mut Host,
    address: Address,
    touch: Touch,
    instruction_and_registers: (Address, Address),
) -> Result<u64> {
    gpu.memory().host_fault(host, address, touch, instruction_and_registers)
}

fn host_touches(gpu: &mut Gpu, host: &mut Host, start: Address, len: u64, touch: Touch) -> Result {
    gpu.memory().host_touches(host, start..start.saturating_add(len), touch, None)
}

fn callback_begins(gpu: &mut Gpu, host: &mut Host, out: Out<HostFunction>) -> Result {
    let function = gpu.queue.begin_callback(host)?;
    out.set(host, function)
}

fn callback_ends(gpu: &mut Gpu, host: &mut Host) -> Result {
    gpu.queue.callbacks.end(host.call.thread);
    Ok(())
}

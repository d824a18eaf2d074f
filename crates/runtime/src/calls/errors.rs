//! The last error, and the names of errors.

use super::Gpu;
use super::table::{Address, Needs, Out, Table};
use crate::errors::{Code, Result};
use crate::host::Host;

pub(super) fn add_calls(table: &mut Table) {
    table.needs = Needs::Nothing;
    table.add("cudaPeekAtLastError", peek_at_last);
    table.add("cudaGetLastError", take_last);
    table.add("cudaGetErrorName cudaGetErrorString", runtimes_text);
    table.add("cuGetErrorName cuGetErrorString", drivers_text);
}

fn peek_at_last(gpu: &mut Gpu, host: &mut Host) -> Result<u64> {
    gpu.refusals.error_was_read(host.call.thread);
    Ok(gpu.thread(host).last_error.unwrap_or(Code::SUCCESS).0.into())
}

fn take_last(gpu: &mut Gpu, host: &mut Host) -> Result<u64> {
    peek_at_last(gpu, host).inspect(|_| gpu.thread(host).last_error = None)
}

fn runtimes_text(gpu: &mut Gpu, host: &mut Host, number: u32) -> Result<Address> {
    // A program that launches with `cudaLaunchKernel` gets the error without asking.
    if gpu.thread(host).last_error == Some(Code(number)) {
        gpu.refusals.error_was_read(host.call.thread);
    }
    let names = Code(number).names();
    let text = names.runtime.map(|name| if wants_name(host) { name } else { names.meaning });
    gpu.lasting_text(host, text.unwrap_or("unrecognized error code"))
}

fn drivers_text(gpu: &mut Gpu, host: &mut Host, number: u32, out: Out<Address>) -> Result {
    let names = Code(number).names();
    let name = names.driver.ok_or(Code::INVALID_VALUE)?;
    let address = gpu.lasting_text(host, if wants_name(host) { name } else { names.meaning })?;
    out.set(host, address)
}

pub(super) fn wants_name(host: &Host) -> bool {
    host.origin.name.ends_with("Name")
}

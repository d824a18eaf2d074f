//! Device code: as nvcc registers it before `main`, and as a program loads it through the driver.

use std::fs;

use simulator::Buffer;

use super::Gpu;
use super::table::{Address, Handle, Needs, Out, Table, ignore};
use crate::code::{Function, Module, Symbol, images};
use crate::errors::{Code, Result};
use crate::host::Host;

pub(super) fn add_calls(table: &mut Table) {
    table.add(
        "cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary cuLibraryLoadData",
        load_image,
    );
    table.add("cuModuleLoad cuLibraryLoadFromFile", load_file);
    table.add("cuModuleUnload cuLibraryUnload", unload);
    table.add("cuModuleGetFunction cuLibraryGetKernel", get_function);
    table.add("cuModuleGetGlobal cuLibraryGetGlobal", get_global);
    table.add("cudaGetSymbolAddress", get_symbol_address);
    table.add("cudaGetSymbolSize", get_symbol_size);

    table.needs = Needs::Nothing;
    // With one device, a library is a module, and a kernel is a function and its own twin.
    table.add(
        "cuLibraryGetModule cuKernelGetFunction __cudaGetKernel cudaGetKernel cudaGetFuncBySymbol",
        |_: &mut Gpu, host: &mut Host, out: Out<Handle>, same: Handle| out.set(host, same),
    );
    table.add("__cudaRegisterFatBinary", register_image);
    table.add("__cudaRegisterFunction __cudaRegisterVar", register_twin);
    table.add("__cudaRegisterManagedVar", register_managed_variable);
    table.add("__cudaInitModule", initialize_module);
    table.add("__cudaRegisterFatBinaryEnd __cudaUnregisterFatBinary", ignore);
}

fn add_module(gpu: &mut Gpu, ptx: String) -> Handle {
    let handle = gpu.queue.new_handle();
    gpu.queue.engine.modules.modules.insert(handle, Module::new(ptx));
    handle
}

fn register_image(gpu: &mut Gpu, host: &mut Host, image: Address) -> Result<Handle> {
    // It may be in a library that was only just opened.
    host.process.look_at_loaded_files();
    Ok(add_module(gpu, images::read(host, image)?))
}

fn register_twin(
    gpu: &mut Gpu,
    host: &mut Host,
    module: Handle,
    twin: Address,
    (_, name): (Address, Address),
) -> Result {
    let symbol = Symbol { module, name: host.program.read_text(name)? };
    let modules = &mut gpu.queue.engine.modules;
    if host.origin.name.ends_with("Function") {
        modules.functions.insert(twin, Function::new(symbol));
    } else {
        modules.variables.insert(twin, symbol);
    }
    Ok(())
}

/// The host reaches a managed variable through a pointer, which is set here.
fn register_managed_variable(
    gpu: &mut Gpu,
    host: &mut Host,
    module: Handle,
    pointer: Out<Address>,
    (_, name): (Address, Address),
    _is_extern: i32,
    bytes: usize,
) -> Result {
    let (name, address) = (host.program.read_text(name)?, host.program.map(bytes)?);
    let modules = &mut gpu.queue.engine.modules;
    modules.variables.insert(address, Symbol { module, name: name.clone() });
    modules.modules.get_mut(&module).ok_or(Code::INVALID_HANDLE)?.managed.insert(name, address);
    pointer.set(host, address)
}

fn initialize_module(gpu: &mut Gpu, host: &mut Host, module: Handle) -> Result<u64> {
    let engine = &mut gpu.queue.engine;
    engine.modules.load(host, &mut engine.memory, module).map(|_| true.into())
}

fn load(gpu: &mut Gpu, host: &mut Host, out: Out<Handle>, ptx: String) -> Result {
    let module = add_module(gpu, ptx);
    initialize_module(gpu, host, module)?;
    out.set(host, module)
}

fn load_image(gpu: &mut Gpu, host: &mut Host, out: Out<Handle>, image: Address) -> Result {
    let ptx = images::read(host, image)?;
    load(gpu, host, out, ptx)
}

fn load_file(gpu: &mut Gpu, host: &mut Host, out: Out<Handle>, path: Address) -> Result {
    let path = host.process.folder().join(host.program.read_text(path)?);
    let file = fs::read(path).map_err(|_| Code::FILE_NOT_FOUND)?;
    let ptx = images::ptx_in(&file).ok_or_else(|| images::machine_code(host))?;
    load(gpu, host, out, ptx)
}

fn unload(gpu: &mut Gpu, host: &mut Host, module: Handle) -> Result {
    gpu.queue.wait_for_all(host)?;
    let modules = &mut gpu.queue.engine.modules;
    modules.functions.retain(|_, function| function.symbol.module != module);
    Code::INVALID_HANDLE.unless(modules.modules.remove(&module).is_some())
}

fn get_function(
    gpu: &mut Gpu,
    host: &mut Host,
    out: Out<Handle>,
    module: Handle,
    name: Address,
) -> Result {
    let symbol = Symbol { module, name: host.program.read_text(name)? };
    // Programs ask for a kernel to see whether it is there, so this earns no warning.
    host.call.is_explained = true;
    let (new_handle, engine) = (gpu.queue.new_handle(), &mut gpu.queue.engine);
    let loaded = engine.modules.load(host, &mut engine.memory, module)?;
    Code::NOT_FOUND.unless(loaded.kernels().iter().any(|(known, _)| *known == symbol.name))?;
    let functions = &mut engine.modules.functions;
    let known = functions.iter().find(|(_, function)| function.symbol == symbol);
    let handle = known.map_or(new_handle, |(&handle, _)| handle);
    functions.entry(handle).or_insert(Function::new(symbol));
    out.set(host, handle)
}

fn get_global(
    gpu: &mut Gpu,
    host: &mut Host,
    address: Out<Address>,
    len: Out<usize>,
    module: Handle,
    name: Address,
) -> Result {
    let symbol = Symbol { module, name: host.program.read_text(name)? };
    let engine = &mut gpu.queue.engine;
    let buffer = engine.modules.variable(host, &mut engine.memory, &symbol)?;
    address.offer(host, buffer.address())?;
    len.offer(host, engine.memory.contents.len(buffer))
}

pub(super) fn variable_of(gpu: &mut Gpu, host: &mut Host, twin: Address) -> Result<Buffer> {
    let engine = &mut gpu.queue.engine;
    engine.modules.twin(host, &mut engine.memory, twin)
}

fn get_symbol_address(gpu: &mut Gpu, host: &mut Host, out: Out<Address>, twin: Address) -> Result {
    let buffer = variable_of(gpu, host, twin)?;
    out.set(host, buffer.address())
}

fn get_symbol_size(gpu: &mut Gpu, host: &mut Host, out: Out<usize>, twin: Address) -> Result {
    let buffer = variable_of(gpu, host, twin)?;
    out.set(host, gpu.memory().contents.len(buffer))
}

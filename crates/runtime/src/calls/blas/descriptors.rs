//! cuBLASLt's descriptors: of a product, of a matrix's layout, and of the wishes for an algorithm.
//! Each is only a list of numbered attributes.

use std::collections::HashMap;

use super::{INVALID_VALUE, refuse};
use crate::calls::Gpu;
use crate::calls::table::{Address, Handle, Out, Table};
use crate::errors::Result;
use crate::host::Host;

/// Numbers of a `cublasLtMatrixLayoutAttribute_t`.
pub(super) mod layout {
    pub const TYPE: u32 = 0;
    pub const ORDER: u32 = 1;
    pub const ROWS: u32 = 2;
    pub const COLS: u32 = 3;
    pub const LEADING: u32 = 4;
    pub const BATCH: u32 = 5;
    pub const STRIDE: u32 = 6;
}

/// Numbers of a `cublasLtMatmulDescAttributes_t`.
pub(super) mod product {
    pub const COMPUTE_TYPE: u32 = 0;
    pub const SCALE_TYPE: u32 = 1;
    pub const POINTER_MODE: u32 = 2;
    pub const TRANSPOSE_A: u32 = 3;
    pub const TRANSPOSE_B: u32 = 4;
    pub const EPILOGUE: u32 = 7;
    pub const BIAS: u32 = 8;
    pub const BIAS_STRIDE: u32 = 10;
    pub const MULTIPROCESSORS: u32 = 15;
    pub const FAST_SUMS: u32 = 25;
    pub const BIAS_TYPE: u32 = 26;
}

#[derive(Clone, Default)]
pub(in crate::calls) struct Descriptor(HashMap<u32, u64>);

pub(super) fn add_calls(table: &mut Table) {
    table.add("cublasLtMatrixLayoutCreate", create_layout);
    table.add("cublasLtMatmulDescCreate", create_product);
    table.add("cublasLtMatmulPreferenceCreate", |gpu: &mut Gpu, host: &mut Host, out| {
        create(gpu, host, out, &[])
    });
    table.add(
        "cublasLtMatrixLayoutSetAttribute cublasLtMatmulDescSetAttribute
         cublasLtMatmulPreferenceSetAttribute",
        set,
    );
    table.add(
        "cublasLtMatrixLayoutDestroy cublasLtMatmulDescDestroy cublasLtMatmulPreferenceDestroy",
        |gpu: &mut Gpu, _: &mut Host, handle: Handle| -> Result {
            gpu.blas_descriptors.remove(&handle);
            Ok(())
        },
    );
}

impl Descriptor {
    pub(super) fn of<'a>(
        gpu: &'a mut Gpu,
        host: &mut Host,
        handle: Handle,
    ) -> Result<&'a mut Self> {
        let why = "a descriptor was never made, or was destroyed";
        let missing = || refuse(host, INVALID_VALUE, why, "create it first");
        gpu.blas_descriptors.get_mut(&handle).ok_or_else(missing)
    }

    /// `None` if the program has not set it.
    pub(super) fn find(&self, attribute: u32) -> Option<u64> {
        self.0.get(&attribute).copied()
    }

    pub(super) fn get(&self, attribute: u32) -> u64 {
        self.find(attribute).unwrap_or_default()
    }

    /// The lowest attribute that is set to something but 0, and is none of these.
    pub(super) fn first_besides(&self, known: &[u32]) -> Option<u32> {
        let is_other = |attribute: &u32| !known.contains(attribute) && self.get(*attribute) != 0;
        self.0.keys().copied().filter(is_other).min()
    }
}

fn create(gpu: &mut Gpu, host: &mut Host, out: Out<Handle>, attributes: &[(u32, u64)]) -> Result {
    let handle = gpu.queue.new_handle();
    gpu.blas_descriptors.insert(handle, Descriptor(attributes.iter().copied().collect()));
    out.set(host, handle)
}

fn create_layout(
    gpu: &mut Gpu,
    host: &mut Host,
    out: Out<Handle>,
    element: u32,
    [rows, cols, leading]: [u64; 3],
) -> Result {
    use layout::{BATCH, COLS, LEADING, ROWS, TYPE};
    let all = [(TYPE, element.into()), (ROWS, rows), (COLS, cols), (LEADING, leading), (BATCH, 1)];
    create(gpu, host, out, &all)
}

fn create_product(gpu: &mut Gpu, host: &mut Host, out: Out<Handle>, types: [u32; 2]) -> Result {
    let [compute, scale] = types.map(u64::from);
    create(gpu, host, out, &[(product::COMPUTE_TYPE, compute), (product::SCALE_TYPE, scale)])
}

fn set(
    gpu: &mut Gpu,
    host: &mut Host,
    (handle, attribute): (Handle, u32),
    (value, len): (Address, usize),
) -> Result {
    let expected = bytes_of(&host.origin.name, attribute);
    if value == 0 || !expected.map_or((1..=size_of::<u64>()).contains(&len), |it| it == len) {
        let why =
            format!("attribute {attribute} does not have {len} bytes, or its address is null");
        let help = "pass the address and the size of a variable of the type that the manual names";
        return Err(refuse(host, INVALID_VALUE, &why, help));
    }
    let mut bytes = [0; size_of::<u64>()];
    bytes[..len].copy_from_slice(&host.program.read_bytes(value, len)?);
    Descriptor::of(gpu, host, handle)?.0.insert(attribute, u64::from_le_bytes(bytes));
    Ok(())
}

/// The size of an attribute that can change a result.
fn bytes_of(call: &str, attribute: u32) -> Option<usize> {
    use layout::{BATCH, COLS, LEADING, ORDER, ROWS, STRIDE, TYPE};
    use product::{BIAS, BIAS_STRIDE, BIAS_TYPE, COMPUTE_TYPE, EPILOGUE};
    match (call, attribute) {
        ("cublasLtMatrixLayoutSetAttribute", TYPE | ORDER | BATCH)
        | ("cublasLtMatmulDescSetAttribute", COMPUTE_TYPE..=EPILOGUE | BIAS_TYPE) => Some(4),
        ("cublasLtMatrixLayoutSetAttribute", ROWS | COLS | LEADING | STRIDE)
        | ("cublasLtMatmulDescSetAttribute", BIAS | BIAS_STRIDE) => Some(8),
        _ => None,
    }
}

//! The many forms of `gemm`, and `geam`.

use super::request::{Factor, Operand, Request};
use super::request::{compute_type, data_type, sizes, transposes, type_in_name};
use super::route;
use crate::blas::{Element, Epilogue, Next};
use crate::calls::Gpu;
use crate::calls::table::{Address, Argument, Handle, Table, Words};
use crate::errors::Result;
use crate::host::Host;

pub(super) fn add_calls(table: &mut Table) {
    table.add(
        "cublasSgemm cublasSgemmBatched cublasSgemmStridedBatched cublasSgemmEx
         cublasDgemm cublasDgemmBatched cublasDgemmStridedBatched
         cublasHgemm cublasHgemmBatched cublasHgemmStridedBatched
         cublasGemmEx cublasGemmBatchedEx cublasGemmStridedBatchedEx",
        multiply,
    );
    table.add("cublasSgeam cublasDgeam", add);
}

/// The call's name tells which arguments follow a matrix's address.
impl Argument for Operand {
    fn take(words: &mut Words) -> Result<Self> {
        let name = words.host.origin.name.clone();
        let address = Address::take(words)?;
        let element =
            if name.ends_with("Ex") { data_type(u32::take(words)?) } else { type_in_name(&name) };
        let leading = i32::take(words)?.into();
        let next = match (name.contains("Strided"), name.contains("Batched")) {
            (true, _) => Next::Stride(i64::take(words)?),
            (false, true) => Next::Listed,
            (false, false) => Next::Stride(0),
        };
        Ok(Self { role: "matrix C", address, element, leading, next, is_transposed: false })
    }
}

/// The last arguments of a product, which only some forms have.
struct Ending {
    batch: i32,
    compute: Option<Element>,
}

impl Argument for Ending {
    fn take(words: &mut Words) -> Result<Self> {
        let name = words.host.origin.name.clone();
        let batch = if name.contains("Batched") { i32::take(words)? } else { 1 };
        let compute = if name.contains("Gemm") {
            compute_type(u32::take(words)?)
        } else {
            type_in_name(&name)
        };
        Ok(Self { batch, compute })
    }
}

/// Gives the two inputs their names, and the `cublasOperation_t` of each.
fn a_and_b(host: &mut Host, [a, b]: [Operand; 2], operations: [u32; 2]) -> Result<[Operand; 2]> {
    let mut prepare = |operand, role, operation| -> Result<Operand> {
        Ok(Operand { role, is_transposed: transposes(host, role, operation)?, ..operand })
    };
    Ok([prepare(a, "matrix A", operations[0])?, prepare(b, "matrix B", operations[1])?])
}

/// `C = alpha A B + beta C`.
fn multiply(
    gpu: &mut Gpu,
    host: &mut Host,
    (handle, operations, [m, n, k]): (Handle, [u32; 2], [i32; 3]),
    (alpha, a, b): (Address, Operand, Operand),
    (beta, c): (Address, Operand),
    Ending { batch, compute }: Ending,
) -> Result {
    let route = route(gpu, host, handle)?;
    let [m, n, k, batch] =
        sizes(host, [("m", m), ("n", n), ("k", k), ("the size of the batch", batch)])?;
    let [a, b] = a_and_b(host, [a, b], operations)?;
    let request = Request {
        route,
        m_and_n: [m, n],
        factors: [alpha, beta].map(Factor::At),
        a,
        b: Some((b, k)),
        addend: c,
        result: c,
        batch,
        compute,
        epilogue: Epilogue::default(),
    };
    request.submit(gpu, host)
}

/// `C = alpha A + beta B`.
fn add(
    gpu: &mut Gpu,
    host: &mut Host,
    (handle, operations, [m, n]): (Handle, [u32; 2], [i32; 2]),
    (alpha, a): (Address, Operand),
    (beta, b): (Address, Operand),
    c: Operand,
) -> Result {
    let route = route(gpu, host, handle)?;
    let m_and_n = sizes(host, [("m", m), ("n", n)])?;
    let [a, b] = a_and_b(host, [a, b], operations)?;
    let request = Request {
        route,
        m_and_n,
        factors: [alpha, beta].map(Factor::At),
        a,
        b: None,
        addend: b,
        result: c,
        batch: 1,
        compute: c.element,
        epilogue: Epilogue::default(),
    };
    request.submit(gpu, host)
}

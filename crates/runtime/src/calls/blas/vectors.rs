//! `gemv`, `axpy`, `scal` and `copy`. A vector is taken as a matrix of one row, so the step from
//! one of its elements to the next is its leading dimension.

use super::request::{Factor, Operand, Request, sizes, transposes};
use super::route;
use crate::blas::Epilogue;
use crate::calls::Gpu;
use crate::calls::table::{Address, Handle, Table};
use crate::errors::Result;
use crate::host::Host;

pub(super) fn add_calls(table: &mut Table) {
    use Factor::{At, Fixed};
    table.add("cublasSgemv cublasDgemv", multiply);
    table.add("cublasSaxpy cublasDaxpy", |gpu: &mut Gpu, host: &mut Host, start, alpha, x, y| {
        add(gpu, host, start, [At(alpha), Fixed(1.0)], [x, y])
    });
    table.add("cublasSscal cublasDscal", |gpu: &mut Gpu, host: &mut Host, start, alpha, x| {
        add(gpu, host, start, [At(alpha), Fixed(0.0)], [x, x])
    });
    table.add("cublasScopy cublasDcopy", |gpu: &mut Gpu, host: &mut Host, start, x, y| {
        add(gpu, host, start, [Fixed(1.0), Fixed(0.0)], [x, y])
    });
}

fn x_and_y(host: &mut Host, [x, y]: [Operand; 2]) -> Result<[Operand; 2]> {
    if x.leading < 1 || y.leading < 1 {
        return Err(host.unsupported(&format!("`{}` with a step below 1", host.origin.name)));
    }
    Ok([Operand { role: "vector x", ..x }, Operand { role: "vector y", ..y }])
}

/// `y = alpha A x + beta y`. For rows, that is a product of x and the transpose of A.
fn multiply(
    gpu: &mut Gpu,
    host: &mut Host,
    (handle, operation, m, n): (Handle, u32, i32, i32),
    (alpha, a, x): (Address, Operand, Operand),
    (beta, y): (Address, Operand),
) -> Result {
    let route = route(gpu, host, handle)?;
    let [x, y] = x_and_y(host, [x, y])?;
    let [m, n] = sizes(host, [("m", m), ("n", n)])?;
    let is_transposed = transposes(host, "matrix A", operation)?;
    let [len_of_x, len_of_y] = if is_transposed { [m, n] } else { [n, m] };
    let request = Request {
        route,
        m_and_n: [1, len_of_y],
        factors: [alpha, beta].map(Factor::At),
        a: x,
        b: Some((Operand { role: "matrix A", is_transposed: !is_transposed, ..a }, len_of_x)),
        addend: y,
        result: y,
        // An empty matrix leaves y as it is.
        batch: (m != 0 && n != 0).into(),
        compute: y.element,
        epilogue: Epilogue::default(),
    };
    request.submit(gpu, host)
}

/// `y = alpha x + beta y`. These calls take a negative length as 0.
fn add(
    gpu: &mut Gpu,
    host: &mut Host,
    (handle, len): (Handle, i32),
    factors: [Factor; 2],
    vectors: [Operand; 2],
) -> Result {
    let route = route(gpu, host, handle)?;
    let [x, y] = x_and_y(host, vectors)?;
    let request = Request {
        route,
        m_and_n: [1, len.max(0) as usize],
        factors,
        a: x,
        b: None,
        addend: y,
        result: y,
        batch: 1,
        compute: y.element,
        epilogue: Epilogue::default(),
    };
    request.submit(gpu, host)
}

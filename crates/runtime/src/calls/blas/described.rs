//! `cublasLtMatmul`, the product whose sizes and types are in descriptors.

use super::descriptors::{Descriptor, layout, product};
use super::request::{Factor, Operand, Request, Route, compute_type, data_type, transposes};
use super::{INVALID_VALUE, refuse, settings};
use crate::blas::{Activation, Epilogue, Matrix, Next};
use crate::calls::Gpu;
use crate::calls::table::{Address, Handle, Out, Table};
use crate::errors::Result;
use crate::host::Host;
use crate::queue::StreamId;

/// Numbers of a `cublasLtOrder_t`, and of a `cublasLtPointerMode_t`.
const BY_ROWS: u64 = 1;
const ON_DEVICE: u64 = 1;
/// The bits of a `cublasLtEpilogue_t`.
const PLAIN: u64 = 1;
const RELU: u64 = 2;
const BIAS: u64 = 4;
const GELU: u64 = 32;
/// A `cublasLtMatmulHeuristicResult_t` of zeros means success, with no workspace.
type Algorithm = [u64; 12];

pub(super) fn add_calls(table: &mut Table) {
    table.add("cublasLtMatmul", multiply);
    table.add("cublasLtMatmulAlgoGetHeuristic", offer_one_algorithm);
}

/// The product itself checks the descriptors.
fn offer_one_algorithm(
    _: &mut Gpu,
    host: &mut Host,
    _handle_and_descriptors: [Handle; 7],
    (wanted, algorithms, count): (i32, Out<Algorithm>, Out<i32>),
) -> Result {
    if wanted < 1 {
        let why = format!("{wanted} algorithms are asked for");
        return Err(refuse(host, INVALID_VALUE, &why, "ask for at least one"));
    }
    algorithms.set(host, Algorithm::default())?;
    count.set(host, 1)
}

/// A matrix with its layout.
struct Described {
    operand: Operand,
    /// Its rows and columns as the product takes it.
    shape: [usize; 2],
    batch: usize,
}

/// `D = alpha A B + beta C`, and then the epilogue. Each matrix is an address and a layout.
fn multiply(
    gpu: &mut Gpu,
    host: &mut Host,
    (handle, descriptor): (Handle, Handle),
    (alpha, a, b): (Address, [u64; 2], [u64; 2]),
    (beta, c, d): (Address, [u64; 2], [u64; 2]),
    (_algorithm_and_workspace, stream): ([u64; 3], StreamId),
) -> Result {
    use product::*;
    settings(gpu, host, handle)?;
    let how = Descriptor::of(gpu, host, descriptor)?.clone();
    let known = [COMPUTE_TYPE, SCALE_TYPE, POINTER_MODE, TRANSPOSE_A, TRANSPOSE_B, EPILOGUE];
    let more = [product::BIAS, BIAS_STRIDE, BIAS_TYPE, MULTIPROCESSORS, FAST_SUMS];
    let other_mode = (how.get(POINTER_MODE) > ON_DEVICE).then_some(POINTER_MODE);
    if let Some(other) = how.first_besides(&[&known[..], &more].concat()).or(other_mode) {
        return Err(host.unsupported(&format!("`cublasLtMatmul` with its attribute {other}")));
    }
    let a = Described::new(gpu, host, "matrix A", a, how.get(TRANSPOSE_A))?;
    let b = Described::new(gpu, host, "matrix B", b, how.get(TRANSPOSE_B))?;
    let c = Described::new(gpu, host, "matrix C", c, 0)?;
    let d = Described::new(gpu, host, "matrix D", d, 0)?;

    let ([m, n], [_, k]) = (d.shape, a.shape);
    for (matrix, shape) in [(&a, [m, k]), (&b, [k, n]), (&c, [m, n])] {
        if (matrix.shape, matrix.batch) != (shape, d.batch) {
            let (given, needed) = (spelled(matrix.shape, matrix.batch), spelled(shape, d.batch));
            let why = format!("{} is {given}, but must be {needed}", matrix.operand.role);
            let help = "a layout has the sizes of the matrix before it is transposed";
            return Err(refuse(host, INVALID_VALUE, &why, help));
        }
    }
    let compute = compute_type(how.get(COMPUTE_TYPE) as u32);
    if compute.is_some() && data_type(how.get(SCALE_TYPE) as u32) != compute {
        let why = "alpha and beta do not have the type that it computes in";
        return Err(refuse(host, INVALID_VALUE, why, "`CUBLAS_COMPUTE_32F` takes `CUDA_R_32F`"));
    }
    let request = Request {
        route: Route { stream, has_factors_on_device: how.get(POINTER_MODE) == ON_DEVICE },
        m_and_n: [m, n],
        factors: [alpha, beta].map(Factor::At),
        a: a.operand,
        b: Some((b.operand, k)),
        addend: c.operand,
        result: d.operand,
        batch: d.batch,
        compute,
        epilogue: epilogue(host, &how, &d)?,
    };
    request.submit(gpu, host)
}

fn spelled([rows, cols]: [usize; 2], batch: usize) -> String {
    if batch == 1 { format!("{rows} x {cols}") } else { format!("{batch} times {rows} x {cols}") }
}

impl Described {
    fn new(
        gpu: &mut Gpu,
        host: &mut Host,
        role: &'static str,
        [address, descriptor]: [u64; 2],
        operation: u64,
    ) -> Result<Self> {
        use layout::*;
        let it = Descriptor::of(gpu, host, descriptor)?;
        let other = it.first_besides(&[TYPE, ORDER, ROWS, COLS, LEADING, BATCH, STRIDE]);
        let [rows, cols, batch] = [ROWS, COLS, BATCH].map(|size| it.get(size) as usize);
        let is_huge = [ROWS, COLS, LEADING, BATCH].iter().any(|&size| it.get(size) >> 31 != 0);
        if other.is_some() || it.get(ORDER) > BY_ROWS || is_huge {
            return Err(host.unsupported(&format!("`cublasLtMatmul` with this layout of {role}")));
        }
        let is_transposed = transposes(host, role, operation as u32)?;
        let operand = Operand {
            role,
            address,
            element: data_type(it.get(TYPE) as u32),
            leading: it.get(LEADING) as i64,
            next: Next::Stride(it.get(STRIDE) as i64),
            // A matrix that lies row by row is the transpose of one that lies column by column.
            is_transposed: is_transposed != (it.get(ORDER) == BY_ROWS),
        };
        Ok(Self { operand, shape: if is_transposed { [cols, rows] } else { [rows, cols] }, batch })
    }
}

fn epilogue(host: &mut Host, how: &Descriptor, result: &Described) -> Result<Epilogue> {
    let bits = how.find(product::EPILOGUE).unwrap_or(PLAIN);
    let activation = match bits & !BIAS {
        0 | PLAIN => None,
        RELU => Some(Activation::Relu),
        GELU => Some(Activation::Gelu),
        _ => return Err(host.unsupported(&format!("`cublasLtMatmul` with the epilogue {bits}"))),
    };
    let element = match how.find(product::BIAS_TYPE) {
        Some(number) => data_type(number as u32),
        None => result.operand.element,
    };
    let bias = match element {
        _ if bits & BIAS == 0 => None,
        Some(element) if !result.operand.is_transposed => Some(Matrix {
            next: Next::Stride(how.get(product::BIAS_STRIDE) as i64),
            ..Matrix::column("bias", how.get(product::BIAS), element, result.shape[0])
        }),
        _ => return Err(host.unsupported("`cublasLtMatmul` with a bias of this type or order")),
    };
    Ok(Epilogue { bias, activation })
}

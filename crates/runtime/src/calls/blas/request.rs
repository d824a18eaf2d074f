//! Every call that computes is put in one form. It gets cuBLAS's checks, and goes into its stream.

use std::rc::Rc;

use super::{INVALID_VALUE, NOT_SUPPORTED, refuse};
use crate::blas::Element::{self, Bfloat16, Double, Float, Half};
use crate::blas::{Epilogue, Matrix, Next, Operation, Scale};
use crate::calls::Gpu;
use crate::calls::table::Address;
use crate::errors::Result;
use crate::host::Host;
use crate::queue::StreamId;
use crate::work::Work;

/// Numbers of a `cudaDataType`.
const DATA_TYPES: [(u32, Element); 4] = [(0, Float), (1, Double), (2, Half), (14, Bfloat16)];
/// Numbers of a `cublasComputeType_t`. Those that trade precision for speed count as `Float`.
const COMPUTE_TYPES: [(&[u32], Element); 3] =
    [(&[64, 65], Half), (&[68, 69, 74, 75, 77, 78], Float), (&[70, 71], Double)];
/// `CUBLAS_OP_N`, `_T` and `_C`. For real numbers the last two are the same.
const TRANSPOSES: [bool; 3] = [false, true, true];

pub(super) fn data_type(number: u32) -> Option<Element> {
    DATA_TYPES.iter().find(|it| it.0 == number).map(|it| it.1)
}

/// Older programs give a `cudaDataType` here.
pub(super) fn compute_type(number: u32) -> Option<Element> {
    COMPUTE_TYPES.iter().find(|it| it.0.contains(&number)).map(|it| it.1).or(data_type(number))
}

/// The letter in a name such as `cublasSgemm` tells the type.
pub(super) fn type_in_name(call: &str) -> Option<Element> {
    let by_letter = [("cublasS", Float), ("cublasD", Double), ("cublasH", Half)];
    by_letter.into_iter().find(|it| call.starts_with(it.0)).map(|it| it.1)
}

/// Whether a `cublasOperation_t` transposes its matrix.
pub(super) fn transposes(host: &mut Host, role: &str, operation: u32) -> Result<bool> {
    TRANSPOSES.get(operation as usize).copied().ok_or_else(|| {
        let why = format!("the operation on {role} is {operation}, which is none");
        refuse(host, INVALID_VALUE, &why, "pass `CUBLAS_OP_N` or `CUBLAS_OP_T`")
    })
}

/// Each size comes with the name that cuBLAS's manual gives it.
pub(super) fn sizes<const N: usize>(host: &mut Host, all: [(&str, i32); N]) -> Result<[usize; N]> {
    if let Some((name, size)) = all.iter().find(|(_, size)| *size < 0) {
        let help = "look at the order of the arguments";
        return Err(refuse(host, INVALID_VALUE, &format!("{name} is {size}"), help));
    }
    Ok(all.map(|(_, size)| size as usize))
}

/// A matrix as a call gives it.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    /// What cuBLAS's manual calls it.
    pub role: &'static str,
    pub address: Address,
    /// `None` for a type that is not simulated.
    pub element: Option<Element>,
    pub leading: i64,
    pub next: Next,
    pub is_transposed: bool,
}

/// Alpha or beta, as a call gives it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Factor {
    At(Address),
    Fixed(f64),
}

/// Where a call's work goes, and where its alpha and beta are.
#[derive(Clone, Copy)]
pub(super) struct Route {
    pub stream: StreamId,
    pub has_factors_on_device: bool,
}

/// `result = alpha A B + beta addend`, which has m rows and n columns. A sum has no B.
pub(super) struct Request {
    pub route: Route,
    pub m_and_n: [usize; 2],
    /// Alpha and beta.
    pub factors: [Factor; 2],
    pub a: Operand,
    /// With k, which is its number of rows.
    pub b: Option<(Operand, usize)>,
    pub addend: Operand,
    pub result: Operand,
    pub batch: usize,
    /// The type of alpha and beta.
    pub compute: Option<Element>,
    pub epilogue: Epilogue,
}

impl Request {
    pub fn submit(self, gpu: &mut Gpu, host: &mut Host) -> Result {
        let Self { route, m_and_n: [m, n], factors, batch, epilogue, .. } = self;
        let [compute, input, output] = self.types(host)?;
        let a = self.a.matrix(host, input, [m, self.b.map_or(n, |(_, k)| k)])?;
        let b = self.b.map(|(b, k)| b.matrix(host, input, [k, n])).transpose()?;
        let addend = self.addend.matrix(host, output, [m, n])?;
        let result = self.result.matrix(host, output, [m, n])?;
        if factors.contains(&Factor::At(0)) {
            let help = "pass the address of each number";
            return Err(refuse(host, INVALID_VALUE, "alpha or beta is a null pointer", help));
        }
        let is_moved = |it: &Matrix| {
            it.address == result.address && (it.is_transposed || it.leading != result.leading)
        };
        if host.origin.name.ends_with("geam") && [a, addend].iter().any(is_moved) {
            let why = "C is also A or B, which is transposed or has another leading dimension";
            return Err(refuse(host, INVALID_VALUE, why, "give C memory of its own"));
        }
        if m == 0 || n == 0 || batch == 0 {
            return Ok(());
        }

        let [alpha, beta] = factors.map(|factor| factor.scale(host, route, compute));
        let (alpha, beta, batch) = (alpha?, beta?, batch as u64);
        let operation = Operation { alpha, beta, a, b, addend, result, batch, epilogue };
        host.log().used_blas = true;
        gpu.queue.submit(host, route.stream, Work::Blas(Rc::new(operation)))
    }

    /// What to compute in, the elements of A and B, and those of the result.
    fn types(&self, host: &mut Host) -> Result<[Element; 3]> {
        let b = self.b.map_or(self.a, |(b, _)| b);
        let all = [self.a, b, self.addend, self.result].map(|it| it.element);
        let (Some(compute), [Some(a), Some(b), Some(c), Some(result)]) = (self.compute, all) else {
            let what = format!("`{}` on integers, 8-bit or complex numbers", host.origin.name);
            return Err(host.unsupported(&what));
        };
        let goes_together = match compute {
            Float => a != Double && (c == a || c == Float),
            Half | Double => a == compute && c == compute,
            Bfloat16 => false,
        };
        if a != b || c != result || !goes_together {
            let why = format!("it has no {a:?} times {b:?} into {c:?}, computed in {compute:?}");
            let help = "give A and B one type, and the other matrices that type or float";
            return Err(refuse(host, NOT_SUPPORTED, &why, help));
        }
        Ok([compute, a, c])
    }
}

impl Operand {
    /// `shape` is the rows and the columns that it has once it is transposed.
    fn matrix(self, host: &mut Host, element: Element, shape: [usize; 2]) -> Result<Matrix> {
        let Self { role, address, leading, next, is_transposed, .. } = self;
        let [rows, cols] = if is_transposed { [shape[1], shape[0]] } else { shape };
        if leading < rows.max(1) as i64 {
            let why = format!("{role} has {rows} rows, and its leading dimension is {leading}");
            let help = "cuBLAS keeps a matrix column by column, so its leading dimension is at \
                        least its number of rows";
            return Err(refuse(host, INVALID_VALUE, &why, help));
        }
        let leading = leading as usize;
        Ok(Matrix { role, address, next, element, rows, cols, leading, is_transposed })
    }
}

impl Factor {
    fn scale(self, host: &mut Host, route: Route, element: Element) -> Result<Scale> {
        match self {
            Self::Fixed(value) => Ok(Scale::Known(value)),
            Self::At(address) if route.has_factors_on_device => {
                Ok(Scale::OnDevice(address, element))
            }
            Self::At(address) => {
                let bytes = host.program.read_bytes(address, element.bytes()).map_err(|_| {
                    let help = "pass numbers of the host, or call `cublasSetPointerMode`";
                    host.refuse("is given an alpha or a beta that the host cannot read", help)
                })?;
                Ok(Scale::Known(element.decode(&bytes)))
            }
        }
    }
}

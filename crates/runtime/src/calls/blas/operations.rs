//! The many forms of `gemm`, and `gemv` and `geam`, with cuBLAS's checks of their arguments.

use std::rc::Rc;

use super::{INVALID_VALUE, NOT_SUPPORTED, POINTER_MODE, refuse, settings};
use crate::blas::Element::{self, Bfloat16, Double, Float, Half};
use crate::blas::{Matrix, Next, Operation, Scale};
use crate::calls::Gpu;
use crate::calls::table::{Address, Argument, Handle, Table, Words, stream_of};
use crate::errors::Result;
use crate::host::Host;
use crate::work::Work;

/// Numbers of a `cudaDataType`.
const DATA_TYPES: [(u32, Element); 4] = [(0, Float), (1, Double), (2, Half), (14, Bfloat16)];
/// Numbers of a `cublasComputeType_t`. Those that trade precision for speed count as `Float`.
const COMPUTE_TYPES: [(&[u32], Element); 3] =
    [(&[64, 65], Half), (&[68, 69, 74, 75, 77, 78], Float), (&[70, 71], Double)];
/// `CUBLAS_OP_N`, `_T` and `_C`. For real numbers the last two are the same.
const TRANSPOSES: [bool; 3] = [false, true, true];

pub(super) fn add_calls(table: &mut Table) {
    table.add(
        "cublasSgemm cublasSgemmBatched cublasSgemmStridedBatched cublasSgemmEx
         cublasDgemm cublasDgemmBatched cublasDgemmStridedBatched
         cublasHgemm cublasHgemmBatched cublasHgemmStridedBatched
         cublasGemmEx cublasGemmBatchedEx cublasGemmStridedBatchedEx
         cublasSgeam cublasDgeam",
        submit,
    );
    table.add("cublasSgemv cublasDgemv", multiply_vector);
}

/// A matrix as a call gives it.
struct Operand {
    address: Address,
    /// `None` for a type that is not simulated.
    element: Option<Element>,
    leading: i32,
    next: Next,
}

/// The arguments of any of these calls. Its name tells which it has.
struct Arguments {
    handle: Handle,
    is_product: bool,
    transposes: [u32; 2],
    /// m, n and k. A sum has no k.
    sizes: [i32; 3],
    scales: [Address; 2],
    matrices: [Operand; 3],
    /// What cuBLAS's manual calls the sizes and the matrices.
    size_names: [&'static str; 3],
    roles: [&'static str; 3],
    batch: i32,
    /// The type of alpha and beta.
    compute: Option<Element>,
}

fn data_type(number: u32) -> Option<Element> {
    DATA_TYPES.iter().find(|it| it.0 == number).map(|it| it.1)
}

/// Older programs give a `cudaDataType` here.
fn compute_type(number: u32) -> Option<Element> {
    COMPUTE_TYPES.iter().find(|it| it.0.contains(&number)).map(|it| it.1).or(data_type(number))
}

impl Argument for Arguments {
    fn take(words: &mut Words) -> Result<Self> {
        let name = words.host.origin.name.clone();
        let has = |part| name.contains(part);
        let by_letter = [("cublasS", Float), ("cublasD", Double), ("cublasH", Half)];
        let named_type = by_letter.into_iter().find(|it| has(it.0)).map(|it| it.1);
        let operand = |words: &mut Words| -> Result<Operand> {
            Ok(Operand {
                address: Address::take(words)?,
                element: if has("Ex") { data_type(u32::take(words)?) } else { named_type },
                leading: i32::take(words)?,
                next: match (has("Strided"), has("Batched")) {
                    (true, _) => Next::Stride(i64::take(words)?),
                    (false, true) => Next::Listed,
                    (false, false) => Next::Stride(0),
                },
            })
        };

        let is_product = !has("geam");
        let (handle, transposes, m, n) = Argument::take(words)?;
        let k = if is_product { i32::take(words)? } else { 0 };
        let (alpha, a) = (Address::take(words)?, operand(words)?);
        let (b, beta) = if is_product {
            (operand(words)?, Address::take(words)?)
        } else {
            let beta = Address::take(words)?;
            (operand(words)?, beta)
        };
        let matrices = [a, b, operand(words)?];
        let batch = if has("Batched") { i32::take(words)? } else { 1 };
        let compute = if has("Gemm") { compute_type(u32::take(words)?) } else { named_type };
        Ok(Self {
            handle,
            is_product,
            transposes,
            sizes: [m, n, k],
            scales: [alpha, beta],
            matrices,
            size_names: ["m", "n", "k"],
            roles: ["matrix A", "matrix B", "matrix C"],
            batch,
            compute,
        })
    }
}

/// `y = alpha A x + beta y`. With both vectors taken as rows, that is a product of x and the
/// transpose of A, and a vector's step is its leading dimension.
fn multiply_vector(
    gpu: &mut Gpu,
    host: &mut Host,
    (handle, operation, m, n): (Handle, u32, i32, i32),
    (alpha, a, x): (Address, (Address, i32), (Address, i32)),
    (beta, y): (Address, (Address, i32)),
) -> Result {
    if x.1 < 1 || y.1 < 1 {
        return Err(host.unsupported(&format!("`{}` with a step below 1", host.origin.name)));
    }
    let element = Some(if host.origin.name.contains('D') { Double } else { Float });
    let operand = |(address, leading)| Operand { address, element, leading, next: Next::Stride(0) };
    let (opposite, sizes, size_names) = match TRANSPOSES.get(operation as usize) {
        Some(false) => (1, [1, m, n], ["", "m", "n"]),
        Some(true) => (0, [1, n, m], ["", "n", "m"]),
        None => (operation, [1, m, n], ["", "m", "n"]),
    };
    let arguments = Arguments {
        handle,
        is_product: true,
        transposes: [0, opposite],
        sizes,
        scales: [alpha, beta],
        matrices: [x, a, y].map(operand),
        size_names,
        roles: ["vector x", "matrix A", "vector y"],
        // An empty matrix leaves y as it is.
        batch: (m != 0 && n != 0).into(),
        compute: element,
    };
    submit(gpu, host, arguments)
}

fn submit(gpu: &mut Gpu, host: &mut Host, arguments: Arguments) -> Result {
    let settings = settings(gpu, host, arguments.handle)?;
    let stream = stream_of(host, settings.stream);
    let scales_are_on_device = settings.modes.get(POINTER_MODE) == Some(&1);

    let (compute, elements) = arguments.types(host)?;
    let [a, b, c] = arguments.matrices(elements).map_err(|why| {
        let help = "cuBLAS keeps a matrix column by column, so its leading dimension is at least \
                    its number of rows";
        refuse(host, INVALID_VALUE, &why, help)
    })?;
    if arguments.scales.contains(&0) {
        let help = "pass the address of each number";
        return Err(refuse(host, INVALID_VALUE, "alpha or beta is a null pointer", help));
    }
    let is_moved =
        |it: &Matrix| it.address == c.address && (it.is_transposed || it.leading != c.leading);
    if !arguments.is_product && [a, b].iter().any(is_moved) {
        let why = "C is also A or B, which is transposed or has another leading dimension";
        return Err(refuse(host, INVALID_VALUE, why, "give C memory of its own"));
    }
    if c.rows == 0 || c.cols == 0 || arguments.batch == 0 {
        return Ok(());
    }

    let [alpha, beta] = arguments.scales.map(|address| -> Result<Scale> {
        if scales_are_on_device {
            return Ok(Scale::OnDevice(address, compute));
        }
        let bytes = host.program.read_bytes(address, compute.bytes()).map_err(|_| {
            let help = "pass numbers of the host, or call `cublasSetPointerMode`";
            host.refuse("is given an alpha or a beta that the host cannot read", help)
        })?;
        Ok(Scale::Known(compute.decode(&bytes)))
    });
    let Arguments { is_product, batch, .. } = arguments;
    let operation =
        Operation { is_product, alpha: alpha?, beta: beta?, a, b, c, batch: batch as u64 };
    host.log().used_blas = true;
    gpu.queue.submit(host, stream, Work::Blas(Rc::new(operation)))
}

impl Arguments {
    /// What to compute in, and the elements of A, B and C.
    fn types(&self, host: &mut Host) -> Result<(Element, [Element; 3])> {
        let [a, b, c] = self.matrices.each_ref().map(|matrix| matrix.element);
        let (Some(compute), Some(a), Some(b), Some(c)) = (self.compute, a, b, c) else {
            let what = format!("`{}` on integers, 8-bit or complex numbers", host.origin.name);
            return Err(host.unsupported(&what));
        };
        let goes_together = match compute {
            Float => a != Double && (c == a || c == Float),
            Half | Double => a == compute && c == compute,
            Bfloat16 => false,
        };
        if a != b || !goes_together {
            let why = format!("it has no {a:?} times {b:?} into {c:?}, computed in {compute:?}");
            let help = "give A and B one type, and C that type or float";
            return Err(refuse(host, NOT_SUPPORTED, &why, help));
        }
        Ok((compute, [a, b, c]))
    }

    /// A, B and C, or else what is wrong with them.
    fn matrices(&self, elements: [Element; 3]) -> std::result::Result<[Matrix; 3], String> {
        let [m, n, k] = self.sizes;
        let batch = ("the size of the batch", self.batch);
        let mut counts = self.size_names.into_iter().zip(self.sizes).chain([batch]);
        if let Some((name, count)) = counts.find(|(_, count)| *count < 0) {
            return Err(format!("{name} is {count}"));
        }
        let shapes = if self.is_product { [[m, k], [k, n], [m, n]] } else { [[m, n]; 3] };
        let matrix = |index: usize| {
            let role = self.roles[index];
            let operation = self.transposes.get(index).copied().unwrap_or_default();
            let is_transposed = *TRANSPOSES
                .get(operation as usize)
                .ok_or(format!("the operation on {role} is {operation}, which is none"))?;
            let [rows, cols] = shapes[index];
            let [rows, cols] = if is_transposed { [cols, rows] } else { [rows, cols] };
            let Operand { address, leading, next, .. } = self.matrices[index];
            if leading < rows.max(1) {
                return Err(format!(
                    "{role} has {rows} rows, and its leading dimension is {leading}"
                ));
            }
            let [rows, cols, leading] = [rows, cols, leading].map(|count| count as usize);
            let element = elements[index];
            Ok(Matrix { role, address, next, element, rows, cols, leading, is_transposed })
        };
        Ok([matrix(0)?, matrix(1)?, matrix(2)?])
    }
}

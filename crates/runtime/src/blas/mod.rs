//! cuBLAS's products and sums, computed on the host. Its matrices lie column by column.

mod numbers;

use std::ops::Range;
use std::rc::Rc;

use diagnostic::Verdict;
use simulator::{Access, Buffer};

pub(crate) use numbers::{Activation, Element};
use numbers::{Dense, Real};

use crate::errors::{Failure, Result};
use crate::host::Host;
use crate::memory::Memory;
use crate::order::{Bytes, Turn, Use};

/// `result = alpha A B + beta addend`. A sum has no B.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Operation {
    pub alpha: Scale,
    pub beta: Scale,
    pub a: Matrix,
    pub b: Option<Matrix>,
    pub addend: Matrix,
    pub result: Matrix,
    /// How many times, each with the next matrices.
    pub batch: u64,
    pub epilogue: Epilogue,
}

/// What cuBLASLt does to a result before it is stored.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Epilogue {
    /// A column that is added to each of the result's.
    pub bias: Option<Matrix>,
    pub activation: Option<Activation>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scale {
    Known(f64),
    OnDevice(u64, Element),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Matrix {
    /// What cuBLAS's manual calls it.
    pub role: &'static str,
    pub address: u64,
    pub next: Next,
    pub element: Element,
    /// As it is stored, before it is transposed.
    pub rows: usize,
    pub cols: usize,
    /// The leading dimension: elements from one column to the next.
    pub leading: usize,
    pub is_transposed: bool,
}

/// Where the other matrices of a batch are.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Next {
    /// This many elements further on.
    Stride(i64),
    /// The address is that of a list of pointers, on the device.
    Listed,
}

impl Matrix {
    pub fn column(role: &'static str, address: u64, element: Element, rows: usize) -> Self {
        let next = Next::Stride(0);
        Self { role, address, next, element, rows, cols: 1, leading: rows, is_transposed: false }
    }

    /// The bytes of each column, for a matrix that starts at `offset`.
    fn columns(self, offset: usize) -> impl Iterator<Item = Range<usize>> {
        let starts =
            (0..self.cols).map(move |col| offset + col * self.leading * self.element.bytes());
        starts.map(move |start| start..start + self.rows * self.element.bytes())
    }
}

/// Remembers the last operation, since a timing loop asks for the same one many times.
#[derive(Clone, Default)]
pub(crate) struct Computer {
    last: Option<(Rc<Operation>, Versions)>,
}

/// The version of each buffer that an operation touched, once it had ended.
type Versions = Vec<(Buffer, u64)>;

/// One operation under way.
struct Task<'a> {
    host: &'a mut Host,
    memory: &'a mut Memory,
    turn: &'a Turn,
    touched: Vec<(Buffer, Access)>,
}

impl Computer {
    pub fn perform(
        &mut self,
        host: &mut Host,
        memory: &mut Memory,
        turn: &Turn,
        operation: &Rc<Operation>,
    ) -> Result {
        let mut task = Task { host, memory, turn, touched: Vec::new() };
        let (alpha, beta) = (task.scale(operation.alpha)?, task.scale(operation.beta)?);
        // A matrix that is multiplied by 0 is not read.
        let has_product = alpha != 0.0 && operation.a.rows * operation.a.cols > 0;
        let Operation { a, b, addend, result, epilogue, .. } = **operation;
        let mut steps = Vec::new();
        for index in 0..operation.batch {
            let mut input = |matrix: Option<Matrix>| {
                matrix.map(|matrix| task.place(matrix, index, Access::Read)).transpose()
            };
            steps.push(Step {
                a: input(has_product.then_some(a))?,
                b: input(b.filter(|_| has_product))?,
                addend: input((beta != 0.0).then_some(addend))?,
                bias: input(epilogue.bias)?,
                activation: epilogue.activation,
                result: task.place(result, index, Access::Write)?,
            });
        }

        let Task { host, memory, touched, .. } = task;
        let state = |memory: &Memory| {
            let versions = touched.iter().map(|&(it, _)| (it, memory.contents.version(it)));
            Some((operation.clone(), versions.collect()))
        };
        let reads_its_result = (touched.iter())
            .any(|&(it, access)| access == Access::Write && touched.contains(&(it, Access::Read)));
        if !reads_its_result && self.last == state(memory) {
            return Ok(());
        }
        for step in steps {
            if host.tools.host_computes(&host.origin.name).is_break() {
                return Err(Failure::Stop);
            }
            match result.element {
                Element::Double => step.compute::<f64>(host, memory, alpha, beta)?,
                _ => step.compute::<f32>(host, memory, alpha, beta)?,
            }
        }
        self.last = state(memory);
        Ok(())
    }
}

/// One matrix, found in memory.
#[derive(Clone, Copy)]
struct Placed {
    matrix: Matrix,
    buffer: Buffer,
    offset: usize,
}

impl Task<'_> {
    fn scale(&mut self, scale: Scale) -> Result<f64> {
        match scale {
            Scale::Known(value) => Ok(value),
            Scale::OnDevice(address, element) => {
                Ok(element.decode(&self.read(Matrix::column("scale", address, element, 1))?))
            }
        }
    }

    fn read(&mut self, single: Matrix) -> Result<Vec<u8>> {
        let Placed { buffer, offset, .. } = self.place(single, 0, Access::Read)?;
        Ok(self.memory.contents.bytes(buffer)[offset..][..single.element.bytes()].to_vec())
    }

    /// Finds one matrix of a batch, checks it, and notes its use.
    fn place(&mut self, matrix: Matrix, index: u64, access: Access) -> Result<Placed> {
        let Matrix { role, rows, cols, leading, element, .. } = matrix;
        let address = match matrix.next {
            Next::Stride(elements) => {
                let step = (elements as u64).wrapping_mul(element.bytes() as u64);
                matrix.address.wrapping_add(index.wrapping_mul(step))
            }
            Next::Listed => {
                let entry = matrix.address.wrapping_add(8 * index);
                let pointer =
                    self.read(Matrix::column("list of matrices", entry, Element::Double, 1))?;
                u64::from_le_bytes(pointer.as_chunks().0[0])
            }
        };
        let span = (((cols - 1) * leading + rows) as u64).saturating_mul(element.bytes() as u64);
        self.memory.check_bounds(self.host, role, address, span)?;
        let Some((buffer, offset)) = self.memory.locate(address) else {
            let help = "allocate it with `cudaMalloc`, and copy it with `cudaMemcpy`";
            return Err(self
                .host
                .refuse(&format!("is given the host's memory as its {role}"), help));
        };
        self.memory.fetch_from_host(self.host, buffer, offset..offset + span as usize)?;
        let bytes = Bytes::exactly(matrix.columns(offset));
        let contents = &self.memory.contents;
        let mut holes =
            bytes.sure.iter().filter_map(|it| contents.first_unwritten(buffer, it.clone()));
        if let Some(byte) = holes.next().filter(|_| access == Access::Read) {
            let (call, name) = (&self.host.origin.name, contents.name(buffer));
            let message = format!(
                "`{call}` reads byte {byte} of its {role} `{name}`, which nothing has written"
            );
            let help = "fill the matrix first; C is read too, unless beta is 0";
            self.host.fault(Verdict::Uninitialized, message, help);
        }
        let new = Use::new(self.turn, &self.host.origin, access, bytes);
        self.memory.note_use(self.host, self.turn, buffer, new);
        if !self.touched.contains(&(buffer, access)) {
            self.touched.push((buffer, access));
        }
        Ok(Placed { matrix, buffer, offset })
    }
}

/// `result = activation(alpha a b + beta addend + bias)`, without the parts that are `None`.
struct Step {
    a: Option<Placed>,
    b: Option<Placed>,
    addend: Option<Placed>,
    bias: Option<Placed>,
    activation: Option<Activation>,
    result: Placed,
}

impl Step {
    fn compute<T: Real>(
        self,
        host: &mut Host,
        memory: &mut Memory,
        alpha: f64,
        beta: f64,
    ) -> Result {
        let [a, b, addend, bias] =
            [self.a, self.b, self.addend, self.bias].map(|it| Some(it?.load::<T>(memory)));
        let first = a.map(|a| b.map(|b| a.times(&b)).unwrap_or(a).scaled(T::round(alpha)));
        let second = addend.map(|addend| addend.scaled(T::round(beta)));
        let Placed { matrix, buffer, offset } = self.result;
        let sum = first.into_iter().chain(second).reduce(Dense::plus);
        let sum = sum.map(|sum| if matrix.is_transposed { sum.transposed() } else { sum });
        let sum = sum.unwrap_or_else(|| Dense::zeros(matrix.rows, matrix.cols));
        let sum = bias.into_iter().fold(sum, Dense::plus);
        let activate = |cell: T| self.activation.map_or(cell.into(), |it| it.of(cell.into()));

        let (mut bytes, mut end) = (Vec::new(), offset);
        for (place, column) in matrix.columns(offset).zip(sum.cells.chunks(matrix.rows)) {
            bytes.clear();
            column.iter().for_each(|&cell| matrix.element.encode(activate(cell), &mut bytes));
            memory.contents.write(buffer, place.start, &bytes);
            end = place.end;
        }
        memory.send_to_host(host, buffer, offset..end)
    }
}

impl Placed {
    fn load<T: Real>(self, memory: &Memory) -> Dense<T> {
        let Matrix { rows, cols, element, is_transposed, .. } = self.matrix;
        let bytes = memory.contents.bytes(self.buffer);
        let cells =
            self.matrix.columns(self.offset).flat_map(|it| bytes[it].chunks(element.bytes()));
        let cells = cells.map(|cell| T::round(element.decode(cell))).collect();
        let stored = Dense { rows, cols, cells };
        if is_transposed { stored.transposed() } else { stored }
    }
}

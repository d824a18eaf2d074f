//! Reads an array's description from a DLPack capsule.
//!
//! The capsule is only borrowed, not consumed, so it still releases its array when Python drops it.

use std::ffi::c_void;

use cuda_transpose::RawBuffer;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

/// The values of `DLDeviceType` whose memory a kernel can use.
const CUDA: i32 = 2;
const CUDA_MANAGED: i32 = 13;

/// `DLTensor` of `dlpack.h`. A capsule named `dltensor` points to a struct that starts with one.
#[repr(C)]
struct DlTensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    ndim: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// Null for a dense array.
    strides: *const i64,
    byte_offset: u64,
}

/// An array on a GPU. Its strides are in elements.
pub struct Array {
    pub device: usize,
    pub element_bytes: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    /// Of the element whose indices are all 0.
    address: u64,
}

impl Array {
    /// `name` is what errors call it.
    pub fn of(capsule: &Bound<PyCapsule>, name: &str) -> PyResult<Self> {
        let pointer = capsule.pointer_checked(Some(c"dltensor"))?;
        // SAFETY: DLPack promises this of a capsule with that name, as long as it lives.
        let tensor = unsafe { pointer.cast::<DlTensor>().as_ref() };
        if ![CUDA, CUDA_MANAGED].contains(&tensor.device_type) {
            return Err(PyValueError::new_err(format!(
                "{name} is not on a CUDA device; move it from the CPU to a GPU first"
            )));
        }
        let bits = usize::from(tensor.bits) * usize::from(tensor.lanes);
        if bits == 0 || !bits.is_multiple_of(8) {
            return Err(PyTypeError::new_err(format!(
                "{name} has elements of {bits} bits; use a dtype of whole bytes"
            )));
        }

        let list = |numbers: *const i64| {
            // SAFETY: the shape has `ndim` numbers, and so have the strides if there are any.
            (0..tensor.ndim as usize).map(move |axis| unsafe { *numbers.add(axis) })
        };
        let shape: Vec<_> = list(tensor.shape).map(|side| side as usize).collect();
        let size = bits as isize / 8;
        let strides = match tensor.strides.is_null() {
            true => dense_strides(&shape),
            // CuPy divides a stride in bytes as if it had no sign. This gets a negative one back.
            false => list(tensor.strides)
                .map(|stride| (stride as isize).wrapping_mul(size) / size)
                .collect(),
        };
        if tensor.data.is_null() && !shape.contains(&0) {
            return Err(PyValueError::new_err(format!(
                "{name} has no memory behind it; pass an array that holds its values"
            )));
        }
        let address = (tensor.data as u64).wrapping_add(tensor.byte_offset);
        Ok(Self {
            device: tensor.device_id as usize,
            element_bytes: bits / 8,
            shape,
            strides,
            address,
        })
    }

    /// Whether it is row-major with no gaps. An axis of length 1 may have any stride.
    pub fn is_dense(&self) -> bool {
        let mut axes = self.shape.iter().zip(&self.strides).zip(dense_strides(&self.shape));
        self.shape.contains(&0)
            || axes.all(|((&side, &stride), dense)| side == 1 || stride == dense)
    }

    /// Its memory, from its lowest element to its highest.
    pub fn buffer(&self) -> RawBuffer {
        let (mut lowest, mut len) = (self.address, 1usize);
        for (side, &stride) in self.shape.iter().zip(&self.strides) {
            let span = side.saturating_sub(1).saturating_mul(stride.unsigned_abs());
            len = len.saturating_add(span);
            if stride < 0 {
                lowest = lowest.wrapping_sub(span.wrapping_mul(self.element_bytes) as u64);
            }
        }
        RawBuffer::new(lowest, len)
    }
}

fn dense_strides(shape: &[usize]) -> Vec<isize> {
    let mut strides = vec![1isize; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis].saturating_mul(shape[axis] as isize);
    }
    strides
}

//! Reads an array's description from a DLPack capsule.
//!
//! The capsule is only borrowed, not consumed, so it still releases its array when Python drops it.

use cuda_transpose::RawBuffer;
use dlpark::TensorRef;
use dlpark::ffi::{DLDeviceType, DLManagedTensor};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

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
        let unreadable = |why| PyValueError::new_err(format!("{name} is no sound array: {why}"));
        // SAFETY: DLPack promises this of a capsule with that name, as long as it lives.
        let tensor =
            unsafe { TensorRef::from_raw(&pointer.cast::<DLManagedTensor>().as_ref().dl_tensor) };
        let tensor = tensor.map_err(unreadable)?;
        if !matches!(tensor.device().device_type, DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED) {
            return Err(PyValueError::new_err(format!(
                "{name} is not on a CUDA device; move it from the CPU to a GPU first"
            )));
        }
        let bits = usize::from(tensor.dtype().bits) * usize::from(tensor.dtype().lanes);
        if !bits.is_multiple_of(8) {
            return Err(PyTypeError::new_err(format!(
                "{name} has elements of {bits} bits; use a dtype of whole bytes"
            )));
        }

        let shape: Vec<_> = tensor.shape().iter().map(|&side| side as usize).collect();
        let size = bits as isize / 8;
        // CuPy divides a stride in bytes as if it had no sign. This gets a negative one back.
        let signed = |&stride: &i64| (stride as isize).wrapping_mul(size) / size;
        let strides = tensor.strides_or_compact().map_err(unreadable)?.iter().map(signed).collect();
        if tensor.data_ptr().is_null() && !shape.contains(&0) {
            return Err(PyValueError::new_err(format!(
                "{name} has no memory behind it; pass an array that holds its values"
            )));
        }
        let address = (tensor.data_ptr() as u64).wrapping_add(tensor.byte_offset());
        Ok(Self {
            device: tensor.device().device_id as usize,
            element_bytes: bits / 8,
            shape,
            strides,
            address,
        })
    }

    /// Whether it is row-major with no gaps. An axis of length 1 may have any stride.
    pub fn is_dense(&self) -> bool {
        let mut step = 1usize;
        let is_next = |(&side, &stride): (&usize, &isize)| {
            let fits = side == 1 || usize::try_from(stride) == Ok(step);
            step = step.saturating_mul(side);
            fits
        };
        self.shape.contains(&0) || self.shape.iter().zip(&self.strides).rev().all(is_next)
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

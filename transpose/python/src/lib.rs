//! `cuda_transpose._native`: copies between two DLPack capsules. The Python half of the package
//! knows each array library: how it exports an array, allocates one, and names its stream.

mod devices;
mod dlpack;

use cuda_transpose::{Cast, Error, Float, Permutation};
use cudarc::driver::result;
use cudarc::driver::sys::CUstream;
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use dlpack::Array;

/// The names of two formats, a scale, and whether it saturates.
type NamedCast = (String, String, Option<f32>, bool);

/// Queues the copy of `x` into `out` with its axes in a new order, on a stream of their device.
/// With `wait`, it returns only when the copy is done.
#[pyfunction]
#[pyo3(signature = (x, out, axes, cast, stream, wait = false))]
fn permute(
    x: &Bound<PyCapsule>,
    out: &Bound<PyCapsule>,
    axes: Vec<usize>,
    cast: Option<NamedCast>,
    stream: usize,
    wait: bool,
) -> PyResult<()> {
    let (src, dst) = (Array::of(x, "x")?, Array::of(out, "out")?);
    check_out(&src, &dst, &axes).map_err(PyValueError::new_err)?;
    let cast = cast_between(&src, &dst, cast)?;
    let permutation = Permutation::new(&src.shape, &axes)
        .signed_src_strides(&src.strides)
        .signed_dst_strides(&dst.strides);

    // The first call on a device loads the kernels, so other Python threads should run meanwhile.
    let outcome = x.py().detach(|| {
        let (stream, from, to) = (stream as CUstream, src.buffer(), dst.buffer());
        // SAFETY: the capsules describe live arrays on this device. The Python half passes the
        // stream on which their library orders their use and their release, or else waits.
        unsafe {
            devices::in_context_of(stream, src.device, |transposer| {
                match cast {
                    Some(cast) => transposer.permute_cast_raw(stream, from, to, permutation, cast),
                    None => {
                        transposer.permute_raw(stream, from, to, permutation, src.element_bytes)
                    }
                }?;
                Ok(if wait { result::stream::synchronize(stream) } else { Ok(()) }?)
            })
        }
    });
    outcome.map_err(exception)
}

/// Whether an array is row-major with no gaps.
#[pyfunction]
fn is_contiguous(x: &Bound<PyCapsule>) -> PyResult<bool> {
    Ok(Array::of(x, "x")?.is_dense())
}

fn check_out(src: &Array, dst: &Array, axes: &[usize]) -> Result<(), String> {
    let shape = || axes.iter().filter_map(|&axis| src.shape.get(axis));
    if dst.device != src.device {
        Err(format!("x is on GPU {} and out on GPU {}; use one for both", src.device, dst.device))
    } else if !shape().eq(&dst.shape) {
        let needed = Vec::from_iter(shape());
        Err(format!("out has the shape {:?}; it must have {needed:?}", dst.shape))
    } else {
        Ok(())
    }
}

/// The cast, if the two arrays have elements of the right sizes for it.
fn cast_between(src: &Array, dst: &Array, cast: Option<NamedCast>) -> PyResult<Option<Cast>> {
    let format = |name: &str, array: &Array| {
        let fits = |it: &Float| it.bytes() == array.element_bytes && it.to_string() == name;
        let format = Float::ALL.into_iter().find(fits);
        format.ok_or_else(|| PyTypeError::new_err(format!("an array does not hold {name}")))
    };
    match cast {
        Some((from, to, scale, saturates)) => {
            let cast = Cast::new(format(&from, src)?, format(&to, dst)?);
            let cast = if saturates { cast.saturate() } else { cast };
            Ok(Some(scale.map_or(cast, |scale| cast.scale(scale))))
        }
        None if src.element_bytes == dst.element_bytes => Ok(None),
        None => Err(PyTypeError::new_err("out must have the dtype of x")),
    }
}

fn exception(error: Error) -> PyErr {
    match error {
        Error::BuffersOverlap => {
            PyValueError::new_err("x and out share memory; pass another out, or leave it out")
        }
        Error::ElementSize { .. } => PyTypeError::new_err(error.to_string()),
        Error::Driver(_) | Error::CardTooOld { .. } => PyRuntimeError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(is_contiguous, module)?)?;
    module.add_function(wrap_pyfunction!(permute, module)?)
}

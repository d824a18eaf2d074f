//! One `Transposer` for each context. That is mostly a GPU's primary context, which PyTorch, CuPy
//! and JAX all use. But a program may also work in one of its own, such as a green context.

use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

use cuda_transpose::{Error, Transposer};
use cudarc::driver::sys::{self, CUcontext, CUstream};
use cudarc::driver::{CudaContext, DriverError, result};

/// The handles up to this one name a default stream, of whichever context is current.
const LAST_DEFAULT_STREAM: usize = 2;

/// By each context's address and its number, since a later context may get the same address.
/// Nothing is ever removed: the contexts are not ours to destroy.
static LOADED: Mutex<BTreeMap<(usize, u64), Arc<Transposer>>> = Mutex::new(BTreeMap::new());

/// Runs `work` in the context of a stream, and then gives the thread back the context that it had.
///
/// # Safety
/// The stream must be a default one, or a live one of this device.
pub unsafe fn in_context_of(
    stream: CUstream,
    device: usize,
    work: impl FnOnce(&Transposer) -> Result<(), Error>,
) -> Result<(), Error> {
    let callers = result::ctx::get_current()?;
    // SAFETY: the caller answers for the stream.
    let transposer = unsafe { transposer_for(stream, device, callers) };
    let outcome = transposer.and_then(|transposer| work(&transposer));
    // SAFETY: this context was current a moment ago. Null stands for none, as it was.
    unsafe { result::ctx::set_current(callers.unwrap_or(null_mut())) }?;
    outcome
}

/// # Safety
/// As for [`in_context_of`].
unsafe fn transposer_for(
    stream: CUstream,
    device: usize,
    current: Option<CUcontext>,
) -> Result<Arc<Transposer>, Error> {
    let gpu = result::device::get(device as i32)?;
    let context = match current {
        _ if stream as usize > LAST_DEFAULT_STREAM => {
            // SAFETY: the stream is alive, and the call writes one handle.
            answer(null_mut(), |context| unsafe { sys::cuStreamGetCtx(stream, context) })?
        }
        // SAFETY: the call writes one number.
        Some(current) if answer(0, |gpu| unsafe { sys::cuCtxGetDevice(gpu) })? == gpu => current,
        // SAFETY: the driver has just named this device. Its context is kept for good.
        _ => unsafe { result::primary_ctx::retain(gpu) }?,
    };
    // SAFETY: the context is alive, and the call writes one number.
    let key = (context as usize, answer(0, |id| unsafe { sys::cuCtxGetId(context, id) })?);

    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(transposer) = loaded.get(&key) {
        return Ok(transposer.clone());
    }
    // SAFETY: the context is alive and of this device. cudarc would destroy it with its last
    // handle, so one is never dropped.
    let context = unsafe { CudaContext::from_raw_context(device, gpu, context) }?;
    std::mem::forget(context.clone());
    let transposer = Arc::new(Transposer::new(&context)?);
    loaded.insert(key, transposer.clone());
    Ok(transposer)
}

/// What a call of the driver writes through its pointer.
fn answer<T>(mut value: T, call: impl FnOnce(&mut T) -> sys::CUresult) -> Result<T, DriverError> {
    call(&mut value).result().map(|()| value)
}

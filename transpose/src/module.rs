//! Has the driver compile some PTX, and load it into a context.
//!
//! cudarc's `load_module` holds a lock of the driver's all the while, so only one thread can
//! compile at a time. The driver's calls for what it names libraries do not. But cudarc has those
//! only if its user picks CUDA 12.0 or later. So, as in `overlap.rs`, functions of the same names
//! stand in.

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUfunction, CUmodule, CUresult};
use cudarc::driver::{CudaContext, DriverError, result};

/// One kernel, which stays loaded as long as this lives.
pub struct Module {
    context: Arc<CudaContext>,
    library: *mut c_void,
    pub function: CUfunction,
}

// SAFETY: the driver lets any thread use its handles.
unsafe impl Send for Module {}
// SAFETY: the same, and nothing here changes them.
unsafe impl Sync for Module {}

impl Module {
    pub fn load(context: &Arc<CudaContext>, ptx: &str, symbol: &str) -> Result<Self, DriverError> {
        // If cudarc has the functions, this hides the stand-ins.
        #[allow(unused_imports, reason = "before CUDA 12.0 it brings nothing")]
        use sys::*;
        let [ptx, symbol] = [ptx, symbol].map(|text| CString::new(text).expect("it has no NUL"));
        context.bind_to_thread()?;
        let (mut library, mut module, code) = (null_mut(), null_mut(), ptx.as_ptr().cast());
        // SAFETY: it reads the text up to its NUL, and writes one handle. There are no options.
        unsafe {
            cuLibraryLoadData(
                &mut library,
                code,
                null_mut(),
                null_mut(),
                0,
                null_mut(),
                null_mut(),
                0,
            )
        }
        .result()?;
        let mut loaded =
            Self { context: context.clone(), library: library.cast(), function: null_mut() };
        // SAFETY: the library is loaded, and the module is the one that this call gives.
        loaded.function = unsafe {
            cuLibraryGetModule(&mut module, library).result()?;
            result::module::get_function(module, symbol)?
        };
        Ok(loaded)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        #[allow(unused_imports, reason = "before CUDA 12.0 it brings nothing")]
        use sys::*;
        self.context.record_err(self.context.bind_to_thread());
        // SAFETY: it was loaded, and nothing can use its function after this.
        self.context.record_err(unsafe { cuLibraryUnload(self.library.cast()) }.result());
    }
}

#[allow(unused_imports, reason = "cudarc's functions of these names usually hide them")]
use stand_ins::*;

/// Here a library is just a module.
#[allow(dead_code, non_snake_case, reason = "cudarc's functions of these names usually hide them")]
mod stand_ins {
    use super::{CUmodule, CUresult, c_void, sys};

    type Options = *mut c_void;

    #[expect(clippy::too_many_arguments, reason = "the driver's call has them")]
    pub unsafe fn cuLibraryLoadData(
        library: *mut CUmodule,
        code: *const c_void,
        _: Options,
        _: Options,
        _: u32,
        _: Options,
        _: Options,
        _: u32,
    ) -> CUresult {
        // SAFETY: the caller answers for both pointers.
        unsafe { sys::cuModuleLoadData(library, code) }
    }

    pub unsafe fn cuLibraryGetModule(module: &mut CUmodule, library: CUmodule) -> CUresult {
        *module = library;
        CUresult::CUDA_SUCCESS
    }

    pub unsafe fn cuLibraryUnload(library: CUmodule) -> CUresult {
        // SAFETY: the caller answers for the handle.
        unsafe { sys::cuModuleUnload(library) }
    }
}

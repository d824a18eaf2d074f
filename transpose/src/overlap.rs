//! The driver's call that launches a kernel and lets it overlap the one before it.
//!
//! cudarc has that call, `cuLaunchKernelEx`, only if its user picks CUDA 11.8 or later, and a crate
//! cannot ask which version was picked. So the call's structs are written out here, and a function
//! of the same name stands in where cudarc has none.

use std::ffi::c_void;

use cudarc::driver::DriverError;
use cudarc::driver::sys::{self, CUfunction, CUresult, CUstream};

/// `CUlaunchAttribute` of `cuda.h`.
#[repr(C, align(8))]
struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

/// `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`, switched on.
static MAY_OVERLAP: Attribute =
    Attribute { id: 6, padding: 0, value: [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0] };

/// `CUlaunchConfig` of `cuda.h`.
#[repr(C)]
pub struct Config {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: CUstream,
    attributes: &'static Attribute,
    attribute_count: u32,
}

impl Config {
    pub fn new(grid: [u32; 3], threads: u32, shared_bytes: u32, stream: CUstream) -> Self {
        let block = [threads, 1, 1];
        Self { grid, block, shared_bytes, stream, attributes: &MAY_OVERLAP, attribute_count: 0 }
    }

    pub fn overlapping(self, overlaps: bool) -> Self {
        Self { attribute_count: overlaps.into(), ..self }
    }

    /// # Safety
    /// As for `cuLaunchKernel`.
    pub unsafe fn launch(
        &self,
        function: CUfunction,
        arguments: &mut [*const c_void],
    ) -> Result<(), DriverError> {
        // If cudarc has the function, this hides the stand-in.
        #[allow(unused_imports, reason = "before CUDA 11.8 it brings nothing")]
        use sys::*;
        let (config, arguments) = ((&raw const *self).cast(), arguments.as_mut_ptr().cast());
        // SAFETY: `Config` has the layout that the driver expects. The caller answers for the rest.
        unsafe { cuLaunchKernelEx(config, function, arguments, std::ptr::null_mut()) }.result()
    }
}

/// The stand-in: an ordinary launch, which overlaps nothing.
#[allow(dead_code, non_snake_case, reason = "cudarc's function of this name usually hides it")]
unsafe fn cuLaunchKernelEx(
    config: *const Config,
    function: CUfunction,
    arguments: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> CUresult {
    // SAFETY: `launch` is the only caller, and passes itself.
    unsafe {
        let Config { grid: [x, y, z], block: [threads, ..], shared_bytes, stream, .. } = *config;
        let launch = sys::cuLaunchKernel;
        launch(function, x, y, z, threads, 1, 1, shared_bytes, stream, arguments, extra)
    }
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::sys::{CUlaunchAttribute, CUlaunchAttributeID, CUlaunchConfig};
    use super::{Attribute, Config, MAY_OVERLAP};

    #[test]
    fn the_structs_are_those_of_the_driver() {
        assert_eq!(size_of::<Attribute>(), size_of::<CUlaunchAttribute>());
        assert_eq!(offset_of!(Attribute, value), offset_of!(CUlaunchAttribute, value));
        assert_eq!(size_of::<Config>(), size_of::<CUlaunchConfig>());
        assert_eq!(offset_of!(Config, shared_bytes), offset_of!(CUlaunchConfig, sharedMemBytes));
        assert_eq!(offset_of!(Config, stream), offset_of!(CUlaunchConfig, hStream));
        assert_eq!(offset_of!(Config, attributes), offset_of!(CUlaunchConfig, attrs));
        assert_eq!(offset_of!(Config, attribute_count), offset_of!(CUlaunchConfig, numAttrs));
        let id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        assert_eq!(MAY_OVERLAP.id, id as u32);
    }
}

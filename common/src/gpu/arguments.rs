//! Turns a plan's arguments into what the driver takes.

use anyhow::Result;
use checker::{MapLayout, Plan, Value};
use cudarc::driver::DeviceRepr;
use cudarc::driver::sys::{
    self, CUdeviceptr, CUtensorMap, CUtensorMapDataType as DataType, CUtensorMapFloatOOBfill,
    CUtensorMapInterleave, CUtensorMapL2promotion, CUtensorMapSwizzle as Swizzle,
};

use super::explain;

/// The bytes of one parameter. The driver reads only as many as the kernel declares.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Parameter(CUtensorMap);

// SAFETY: it is plain bytes, which the driver copies into the launch.
unsafe impl DeviceRepr for Parameter {}

/// Each parameter's value, given the address of each of the plan's buffers.
pub(super) fn of(plan: &Plan, addresses: &[CUdeviceptr]) -> Result<Vec<Parameter>> {
    let parameters = plan.arguments.iter().map(|argument| match &argument.value {
        Value::Bytes(bytes) => Ok(Parameter::of_bytes(bytes)),
        Value::Pointer(buffer) => Ok(Parameter::of_bytes(&addresses[*buffer].to_le_bytes())),
        Value::TensorMap(buffer, layout) => tensor_map(layout, addresses[*buffer]).map(Parameter),
    });
    parameters.collect()
}

impl Parameter {
    fn of_bytes(bytes: &[u8]) -> Self {
        let mut opaque = [0; 16];
        bytemuck::cast_slice_mut(&mut opaque)[..bytes.len()].copy_from_slice(bytes);
        Self(CUtensorMap { opaque })
    }
}

/// Has the driver describe the matrix at `address` to TMA.
fn tensor_map(layout: &MapLayout, address: CUdeviceptr) -> Result<CUtensorMap> {
    // TMA only moves the elements, so their size is all that it needs of their type.
    let element = match layout.element_bytes {
        1 => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT8,
        2 => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT16,
        4 => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT32,
        _ => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT64,
    };
    let swizzle = match layout.swizzle {
        32 => Swizzle::CU_TENSOR_MAP_SWIZZLE_32B,
        64 => Swizzle::CU_TENSOR_MAP_SWIZZLE_64B,
        128 => Swizzle::CU_TENSOR_MAP_SWIZZLE_128B,
        _ => Swizzle::CU_TENSOR_MAP_SWIZZLE_NONE,
    };
    let mut map = CUtensorMap { opaque: [0; 16] };
    // SAFETY: for two dimensions the driver reads two numbers from each list, and one stride.
    // It writes only to `map`.
    let status = unsafe {
        sys::cuTensorMapEncodeTiled(
            &mut map,
            element,
            2,
            address as *mut _,
            layout.sizes.as_ptr(),
            &layout.stride,
            layout.box_sizes.as_ptr(),
            [1, 1].as_ptr(), // take every element
            CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
            swizzle,
            // L2 fetches 256 bytes at a time, so a box's neighbour is on its way too.
            CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
            CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        )
    };
    status.result().map_err(explain)?;
    Ok(map)
}

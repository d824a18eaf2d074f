// CUB's sum and scan of floats, for arithmetic.py to call. With no scratch memory, each only says
// how much it needs.

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

extern "C" int sum(void* scratch, size_t* bytes, const float* in, float* total, int n) {
  return cub::DeviceReduce::Sum(scratch, *bytes, in, total, n);
}

extern "C" int scan(void* scratch, size_t* bytes, const float* in, float* out, int n) {
  return cub::DeviceScan::InclusiveSum(scratch, *bytes, in, out, n);
}

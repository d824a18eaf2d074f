// The driver API, with good calls and bad ones.
#include <cuda.h>

#include <cstdio>

const char *name(CUresult result) {
  const char *text;
  cuGetErrorName(result, &text);
  return text;
}
#define SHOW(...) printf("%s -> %s\n", #__VA_ARGS__, name(__VA_ARGS__))

const char *PTX = R"(
.version 8.0
.target sm_75
.address_size 64
.visible .global .align 4 .u32 bonus = 40;
.visible .entry add(.param .u32 amount, .param .u64 cell) {
  .reg .b32 %r<4>;
  .reg .b64 %address;
  ld.param.u32 %r0, [amount];
  ld.param.u64 %address, [cell];
  ld.global.u32 %r1, [%address];
  ld.global.u32 %r2, [bonus];
  add.u32 %r0, %r0, %r1;
  add.u32 %r0, %r0, %r2;
  st.global.u32 [%address], %r0;
  ret;
})";

int main() {
  int number, result[4];
  size_t size;
  CUdevice device;
  CUcontext context;
  CUdeviceptr cells, symbol;
  CUmodule module;
  CUfunction add;
  SHOW(cuDeviceGetCount(&number));
  SHOW(cuInit(0));
  SHOW(cuDeviceGet(&device, 1));
  SHOW(cuDeviceGet(&device, 0));
  SHOW(cuMemAlloc(&cells, 16));
  SHOW(cuDevicePrimaryCtxRetain(&context, device));
  SHOW(cuCtxPushCurrent(context));
  SHOW(cuMemAlloc(&cells, 0));
  SHOW(cuMemAllocAsync(&cells, 0, 0));
  SHOW(cuMemAlloc(&cells, 16));
  SHOW(cuMemsetD32(cells, 1000, 4));
  SHOW(cuMemsetD16(cells + 12, 1, 2));
  SHOW(cuModuleLoad(&module, "no such file"));
  SHOW(cuModuleLoadData(&module, ".version 8.0\n.target sm_75\nnonsense"));
  SHOW(cuModuleLoadData(&module, PTX));
  SHOW(cuModuleGetFunction(&add, module, "subtract"));
  SHOW(cuModuleGetFunction(&add, module, "add"));
  SHOW(cuModuleGetGlobal(&symbol, &size, module, "malus"));
  SHOW(cuModuleGetGlobal(&symbol, &size, module, "bonus"));
  SHOW(cuMemcpyDtoD(cells + 8, symbol, size));

  struct { int amount; CUdeviceptr cell; } packed = {2, cells + 4};
  size = sizeof packed;
  void *arguments[] = {&packed.amount, &cells};
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  SHOW(cuLaunchKernel(add, 1, 1, 1, 2000, 1, 1, 0, 0, arguments, nullptr));
  SHOW(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, nullptr));
  SHOW(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr));
  SHOW(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, extra));
  SHOW(cuMemcpyDtoH(result, cells, 16));
  printf("%d %d %d %d\n", result[0], result[1], result[2], result[3]);
  SHOW(cuMemFree(cells));
  SHOW(cuModuleUnload(module));
  SHOW(cuCtxPopCurrent(&context));
  SHOW(cuCtxSynchronize());
}

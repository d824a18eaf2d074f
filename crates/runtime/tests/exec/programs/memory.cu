// Every kind of memory, and every form of copy.
#include <cstdlib>
#include <numeric>

#include "show.h"

__constant__ int factors[2] = {2, 3};
__device__ int launches = 100;
__device__ int *remembered;
__managed__ int total = 7;

struct Node {
  Node *next;
  int value;
};

__global__ void scale(int *cells) {
  cells[threadIdx.x] *= factors[threadIdx.x % 2];
  if (threadIdx.x == 0) launches++;
}

__global__ void add_row_number(char *matrix, size_t pitch) {
  ((int *)(matrix + blockIdx.x * pitch))[threadIdx.x] += 100 * blockIdx.x;
}

__global__ void add_up(const Node *node) {
  for (; node; node = node->next) total += node->value;
}

__global__ void negate_remembered() { remembered[threadIdx.x] *= -1; }

void describe(const char *name, const void *pointer) {
  cudaPointerAttributes attributes;
  cudaPointerGetAttributes(&attributes, pointer);
  printf("%s: type %d, on the device %d, on the host %d\n", name, attributes.type,
         attributes.devicePointer == pointer, attributes.hostPointer == pointer);
}

int main() {
  int numbers[24], result[24], number;
  std::iota(numbers, numbers + 24, 1);

  int *device, *second;
  cudaMalloc(&device, 32);
  cudaMallocAsync(&second, 32, 0);
  printf("aligned: %d\n", (size_t)device % 256 == 0);
  cudaMemcpy(device, numbers, 32, cudaMemcpyHostToDevice);
  scale<<<1, 8>>>(device);
  cudaMemcpy(second, device, 32, cudaMemcpyDeviceToDevice);
  cudaMemset(second + 6, 0xff, 8);
  cudaMemcpyPeer(device, 0, second + 4, 0, 16);
  cudaMemcpy(result, device, 32, cudaMemcpyDefault);
  print("device", result, 8);
  cudaFreeAsync(second, 0);

  size_t size;
  cudaMemcpyToSymbol(factors, numbers + 9, 4, 4);
  scale<<<1, 8>>>(device);
  cudaMemcpyFromSymbol(&number, launches, 4);
  cudaGetSymbolSize(&size, factors);
  cudaGetSymbolAddress((void **)&second, factors);
  cudaMemcpy(result, second, 8, cudaMemcpyDeviceToHost);
  printf("symbols: %d launches, %zu bytes, %d %d\n", number, size, result[0], result[1]);

  char *matrix;
  size_t pitch;
  cudaMallocPitch(&matrix, &pitch, 12, 4);
  cudaMemcpy2D(matrix, pitch, numbers, 24, 12, 4, cudaMemcpyHostToDevice);
  cudaMemset2D(matrix + pitch, pitch, 0, 4, 2);
  add_row_number<<<4, 3>>>(matrix, pitch);
  cudaMemcpy2D(result, 12, matrix, pitch, 12, 4, cudaMemcpyDeviceToHost);
  printf("pitch: %zu\n", pitch);
  print("pitched", result, 12);

  cudaPitchedPtr box;
  cudaMalloc3D(&box, make_cudaExtent(16, 3, 2));
  cudaMemset3D(box, 0, make_cudaExtent(16, 3, 2));
  cudaMemcpy3DParms in = {}, out = {};
  in.srcPtr = make_cudaPitchedPtr(numbers, 16, 4, 3);
  in.dstPtr = out.srcPtr = box;
  in.srcPos = make_cudaPos(4, 1, 0);
  in.dstPos = make_cudaPos(8, 0, 0);
  in.extent = make_cudaExtent(8, 2, 2);
  in.kind = cudaMemcpyHostToDevice;
  out.dstPtr = make_cudaPitchedPtr(result, 16, 4, 3);
  out.extent = make_cudaExtent(16, 3, 2);
  out.kind = cudaMemcpyDeviceToHost;
  cudaMemcpy3D(&in);
  cudaMemcpy3D(&out);
  print("box", result, 24);

  int *pinned, *mapped;
  cudaHostAlloc(&pinned, 32, cudaHostAllocMapped);
  cudaHostGetDevicePointer(&mapped, pinned, 0);
  std::iota(pinned, pinned + 8, 1);
  scale<<<1, 8>>>(mapped);
  cudaDeviceSynchronize();
  print("pinned", pinned, 8);

  // The kernel finds this one only through a pointer in device memory.
  int *registered = (int *)aligned_alloc(4096, 4096);
  std::iota(registered, registered + 8, 1);
  cudaHostRegister(registered, 4096, cudaHostRegisterMapped);
  cudaHostGetDevicePointer(&mapped, registered, 0);
  cudaMemcpyToSymbol(remembered, &mapped, sizeof mapped);
  negate_remembered<<<1, 8>>>();
  cudaDeviceSynchronize();
  print("registered", registered, 8);
  cudaHostUnregister(registered);

  Node *list = nullptr;
  for (int value : {10, 20, 30}) {
    Node *node;
    cudaMallocManaged(&node, sizeof(Node));
    *node = {list, value};
    list = node;
  }
  for (int round = 0; round < 2; round++) {
    total += 1000;
    add_up<<<1, 1>>>(list);
    cudaDeviceSynchronize();
    printf("managed: %d\n", total);
    list->value = 0;
  }

  describe("device", device + 1);
  describe("pinned", pinned);
  describe("managed", list);
  describe("stack", numbers);
  cudaFree(list);
  cudaFreeHost(pinned);
  SHOW(cudaGetLastError());

  cudaDeviceReset();
  cudaMemcpyFromSymbol(&number, launches, 4);
  printf("after a reset: %d launches\n", number);
}

// Timing loops. Some launches only repeat an earlier one, and some only seem to.
#include "show.h"

__constant__ int bonus;

__global__ void copy(int *out, const int *in) { out[threadIdx.x] = in[threadIdx.x]; }
__global__ void accumulate(int *cells) { cells[threadIdx.x] += 1; }
__global__ void restarted(int *cells) { cells[threadIdx.x] *= 3; }
__global__ void with_new_input(int *out, const int *in) { out[threadIdx.x] = in[threadIdx.x] + bonus; }
__global__ void talk() { printf("again\n"); }

int main() {
  int numbers[4] = {1, 2, 3, 4}, result[4], *in, *out;
  cudaMalloc(&in, 16);
  cudaMalloc(&out, 16);
  auto show = [&](const char *name) {
    cudaMemcpy(result, out, 16, cudaMemcpyDeviceToHost);
    print(name, result, 4);
  };
  cudaMemcpy(in, numbers, 16, cudaMemcpyHostToDevice);

  for (int i = 0; i < 100; i++) copy<<<1, 4>>>(out, in);
  show("copy");
  for (int i = 0; i < 100; i++) accumulate<<<1, 4>>>(out);
  show("accumulate");
  copy<<<1, 4>>>(out, in);
  show("copy after a change");
  for (int i = 0; i < 100; i++) {
    cudaMemcpy(out, numbers, 16, cudaMemcpyHostToDevice);
    restarted<<<1, 4>>>(out);
  }
  show("restarted");
  for (int i = 0; i < 4; i++) {
    if (i % 2) cudaMemcpyToSymbol(bonus, &i, 4);
    else cudaMemcpy(in, &i, 4, cudaMemcpyHostToDevice);
    with_new_input<<<1, 4>>>(out, in);
    show("with new input");
  }
  for (int i = 0; i < 2; i++) {
    cudaMemset(out, 0, 8);
    cudaMemset(out, 0, 8);
    show("filled");
    cudaMemcpy(out, numbers, 16, cudaMemcpyHostToDevice);
  }
  for (int i = 0; i < 3; i++) talk<<<1, 1>>>();
  cudaDeviceSynchronize();
}

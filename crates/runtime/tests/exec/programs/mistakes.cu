// The host's mistakes. The argument chooses one. The line to blame ends in a comment with its name.
#include <cstdio>
#include <cstdlib>
#include <cstring>

__global__ void twice(int *out, const int *in) { out[threadIdx.x] = 2 * in[threadIdx.x]; }
__global__ void greet() { printf("hello\n"); }

struct Padded { char tag; int value; };
__global__ void fill(Padded *out) { out[threadIdx.x].tag = 1, out[threadIdx.x].value = 2; }

#define IS(mistake) (strcmp(arguments[1], #mistake) == 0)

int main(int, char **arguments) {
  const int N = 256, BYTES = N * sizeof(int);
  int *host = (int *)calloc(N, sizeof(int)), *d_in, *d_out, *both;
  cudaMalloc(&d_in, BYTES);
  cudaMalloc(&d_out, BYTES);

  if (IS(long_copy)) cudaMemcpy(d_in, host, 2 * BYTES, cudaMemcpyHostToDevice);  // long_copy
  if (IS(wrong_direction)) cudaMemcpy(d_in, host, BYTES, cudaMemcpyDeviceToHost);  // wrong_direction
  if (IS(short_copy)) cudaMemcpy(d_in, host, N, cudaMemcpyHostToDevice);  // short_copy
  else if (!IS(never_written)) cudaMemcpy(d_in, host, BYTES, cudaMemcpyHostToDevice);
  if (IS(launch_after_free) || IS(copy_after_free) || IS(double_free)) cudaFree(d_in);

  if (IS(host_pointer)) twice<<<1, N>>>(d_out, host);  // host_pointer
  if (IS(null_pointer)) twice<<<1, N>>>(nullptr, d_in);  // null_pointer
  if (IS(unread_launch_error)) twice<<<1, 8 * N>>>(d_out, d_in);  // unread_launch_error
  if (IS(read_launch_error)) twice<<<0, N>>>(d_out, d_in), cudaGetLastError();  // read_launch_error
  if (IS(half_written)) twice<<<1, N / 2>>>(d_out, d_in);
  else if (IS(padding)) fill<<<1, N / 2>>>((Padded *)d_out);
  else if (IS(copy_after_free)) cudaMemcpy(d_out, d_in, BYTES, cudaMemcpyDefault);  // copy_after_free
  else if (IS(double_free)) cudaMemset(d_out, 0, BYTES), cudaFree(d_in);  // double_free
  else if (!IS(copy_of_nothing)) twice<<<1, N>>>(d_out, d_in);  // launch_after_free never_written

  if (IS(short_host_array)) host = (int *)realloc(host, N);
  if (IS(short_copy_back)) cudaMemcpy(host, d_out, N, cudaMemcpyDeviceToHost);  // short_copy_back
  else cudaMemcpy(host, d_out, BYTES, cudaMemcpyDeviceToHost);  // short_host_array copy_of_nothing half_written padding
  if (IS(device_pointer_on_host)) printf("%d\n", d_out[3]);  // device_pointer_on_host

  cudaMallocManaged(&both, BYTES);
  memset(both, 0, BYTES), both[3] = 1;
  twice<<<1, N / 2>>>(both, both);
  both[N - 1] = 1;  // The kernel does not touch this one.
  cudaDeviceSynchronize();
  twice<<<1, N / 2>>>(both, both);
  if (!IS(no_wait)) cudaDeviceSynchronize();
  if (IS(managed_after_free)) cudaFree(both);
  printf("%d\n", both[3]);  // no_wait managed_after_free

  cudaStream_t first, second;
  cudaEvent_t written;
  cudaMallocHost(&both, BYTES);
  cudaStreamCreate(&first), cudaStreamCreate(&second), cudaEventCreate(&written);
  cudaMemsetAsync(d_in, 1, BYTES / 2, second);  // The default stream comes after this.
  cudaMemset(d_in + N / 2, 1, BYTES / 2);
  twice<<<1, N, 0, first>>>(d_out, d_in);
  cudaEventRecord(written, first);
  if (!IS(streams_race)) cudaStreamWaitEvent(second, written);
  twice<<<1, N, 0, second>>>(both, d_out);  // streams_race
  cudaStreamSynchronize(IS(wrong_stream_waited_for) ? first : second);
  printf("%x\n", both[3]);  // wrong_stream_waited_for
  cudaMemcpyAsync(both, d_in, IS(no_wait_for_copy) ? BYTES : 0, cudaMemcpyDeviceToHost);
  printf("%x\n", both[3]);  // no_wait_for_copy
  if (IS(lost_printf)) greet<<<1, 1>>>();
}

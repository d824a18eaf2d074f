// Five transposes of an N x N matrix, each launched REPEATS times, as a tutorial times them.
// With -DONLY_PADDED it launches only the last.
#include <cstdio>
#include <vector>

constexpr int TILE = 32, ROWS = 8;

__global__ void strided_stores(CELL *out, const CELL *in) {
  int col = blockIdx.x * TILE + threadIdx.x, top = blockIdx.y * TILE;
  for (int row = top + threadIdx.y; row < top + TILE; row += ROWS) out[col * N + row] = in[row * N + col];
}

__global__ void strided_loads(CELL *out, const CELL *in) {
  int col = blockIdx.x * TILE + threadIdx.x, top = blockIdx.y * TILE;
  for (int row = top + threadIdx.y; row < top + TILE; row += ROWS) out[row * N + col] = in[col * N + row];
}

template <int WIDTH> __global__ void tiled(CELL *out, const CELL *in) {
  __shared__ CELL tile[TILE][WIDTH];
  int left = blockIdx.x * TILE, top = blockIdx.y * TILE, col = threadIdx.x;
  for (int row = threadIdx.y; row < TILE; row += ROWS) tile[row][col] = in[(top + row) * N + left + col];
  __syncthreads();
  for (int row = threadIdx.y; row < TILE; row += ROWS) out[(left + row) * N + top + col] = tile[col][row];
}

int main() {
  const size_t bytes = sizeof(CELL) * N * N;
  std::vector<CELL> matrix(N * N), result(N * N);
  for (int cell = 0; cell < N * N; cell++) matrix[cell] = cell;
  CELL *in, *out;
  cudaMalloc(&in, bytes);
  cudaMalloc(&out, bytes);
  cudaMemcpy(in, matrix.data(), bytes, cudaMemcpyHostToDevice);
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);

#ifdef ONLY_PADDED
  for (auto kernel : {tiled<33>}) {
#else
  for (auto kernel : {strided_stores, strided_loads, tiled<32>, tiled<34>, tiled<33>}) {
#endif
    cudaMemset(out, 0, bytes);
    cudaEventRecord(start);
    for (int i = 0; i < REPEATS; i++) kernel<<<dim3(N / TILE, N / TILE), dim3(TILE, ROWS)>>>(out, in);
    cudaEventRecord(stop);
    cudaMemcpy(result.data(), out, bytes, cudaMemcpyDeviceToHost);
    for (int cell = 0; cell < N * N; cell++) {
      if (result[cell] != matrix[cell % N * N + cell / N]) return 1;
    }
    float milliseconds;
    cudaEventElapsedTime(&milliseconds, start, stop);
    printf("%.3f ms\n", milliseconds / REPEATS);
  }
}

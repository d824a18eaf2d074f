// cuBLAS's products and sums on small whole numbers, which every precision holds exactly.
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdio>
#include <vector>

#define SHOW(...) printf("%s -> %s\n", #__VA_ARGS__, cublasGetStatusName(__VA_ARGS__))

const int CELLS = 32;
const cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T;
cublasHandle_t blas;

template <class Cell> Cell *on_device(std::vector<Cell> cells) {
  Cell *copy;
  cudaMalloc(&copy, cells.size() * sizeof(Cell));
  cudaMemcpy(copy, cells.data(), cells.size() * sizeof(Cell), cudaMemcpyHostToDevice);
  return copy;
}

template <class Cell> Cell *matrix(int step) {
  std::vector<Cell> cells;
  for (int i = 0; i < CELLS; i++) cells.push_back(Cell(float(i * step % 7 - 3)));
  return on_device(cells);
}

template <class Cell> void print(const char *name, const Cell *matrix) {
  Cell cells[CELLS];
  cudaMemcpy(cells, matrix, sizeof cells, cudaMemcpyDeviceToHost);
  printf("%s:", name);
  for (Cell cell : cells) printf(" %g", float(cell) + 0.0f);
  printf("\n");
}

template <class In, class Out, class Scale>
void mixed(const char *name, cudaDataType in, cudaDataType out, cublasComputeType_t compute) {
  Scale two = 2.0f, one = 1.0f;
  In *a = matrix<In>(1), *b = matrix<In>(2);
  Out *c = matrix<Out>(3);
  cublasStatus_t status = cublasGemmEx(blas, T, N, 4, 4, 4, &two, a, in, 4, b, in, 4, &one, c, out,
                                       4, compute, CUBLAS_GEMM_DEFAULT);
  printf("%s ", cublasGetStatusName(status));
  print(name, c);
}

int main() {
  cublasCreate(&blas);
  float two = 2, one = 1, zero = 0, *a = matrix<float>(1), *b = matrix<float>(2), *c;
  for (auto first : {N, T})
    for (auto second : {N, T}) {
      cublasSgemm(blas, first, second, 2, 3, 4, &two, a, 5, b, 4, &one, c = matrix<float>(3), 3);
      print("sgemm", c);
      cublasSgeam(blas, first, second, 2, 3, &two, a, 5, &one, b, 4, c, 3);
      print("sgeam", c);
    }
  cublasSgeam(blas, T, N, 4, 8, &one, a, 8, &zero, nullptr, 4, c, 4);
  print("transposed", c);
  cublasSgemm(blas, N, N, 2, 2, 0, &one, a, 2, b, 2, &two, c, 2);
  print("k is 0", c);
  cublasSgemmStridedBatched(blas, N, T, 2, 2, 3, &one, a, 2, 6, b, 2, 0, &zero, c, 2, 5, 3);
  print("strided", c);
  cublasSgemmBatched(blas, N, N, 2, 2, 2, &one, on_device<float *>({a, a + 4}), 2,
                     on_device<float *>({b + 8, b}), 2, &zero, on_device<float *>({c, c + 20}), 2,
                     2);
  print("batched", c);

  double half_as_much = 0.5, *wide = matrix<double>(3);
  cublasDgemm(blas, N, N, 3, 3, 3, &half_as_much, matrix<double>(1), 3, matrix<double>(2), 3,
              &half_as_much, wide, 3);
  print("dgemm", wide);
  __half unit = 1.0f, *narrow = matrix<__half>(3);
  cublasHgemm(blas, N, N, 3, 3, 3, &unit, matrix<__half>(1), 3, matrix<__half>(2), 3, &unit,
              narrow, 3);
  print("hgemm", narrow);
  using bfloat = __nv_bfloat16;
  mixed<__half, __half, __half>("half", CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_16F);
  mixed<__half, float, float>("half to float", CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F);
  mixed<bfloat, bfloat, float>("bfloat16", CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F);
  mixed<float, float, float>("tf32", CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32);
  mixed<float, __half, float>("float to half", CUDA_R_32F, CUDA_R_16F, CUBLAS_COMPUTE_32F);
  mixed<bfloat, bfloat, __half>("bfloat16 in half", CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_16F);
  mixed<__half, __half, float>("half as tf32", CUDA_R_16F, CUDA_R_16F,
                               CUBLAS_COMPUTE_32F_FAST_TF32);
  mixed<__half, float, float>("half, fast", CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_16F);
  mixed<double, double, float>("double as float", CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_32F);

  cudaStream_t stream;
  cudaStreamCreate(&stream);
  float *scales = on_device<float>({3, 0});
  cublasSetStream(blas, stream);
  cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE);
  cublasSgemm(blas, N, N, 4, 4, 4, scales, a, 4, b, 4, scales + 1, c, 4);
  cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_HOST);
  print("scales on the device", c);

  SHOW(cublasSgemm(nullptr, N, N, 2, 2, 2, &one, a, 2, b, 2, &one, c, 2));
  SHOW(cublasSgemm(blas, N, N, -1, 2, 2, &one, a, 2, b, 2, &one, c, 2));
  SHOW(cublasSgemm(blas, N, N, 0, 2, 2, &one, a, 1, b, 2, &one, c, 1));
  SHOW(cublasSgemm(blas, N, N, 0, 2, 2, &one, a, 0, b, 2, &one, c, 1));
  SHOW(cublasSgemm(blas, N, N, 3, 2, 2, &one, a, 2, b, 2, &one, c, 3));
  SHOW(cublasSgemm(blas, T, N, 2, 2, 3, &one, a, 2, b, 3, &one, c, 2));
  SHOW(cublasSgemm(blas, N, T, 2, 3, 2, &one, a, 2, b, 2, &one, c, 2));
  SHOW(cublasSgemm(blas, N, N, 3, 2, 2, &one, a, 3, b, 2, &one, c, 2));
  SHOW(cublasSgemm(blas, (cublasOperation_t)7, N, 2, 2, 2, &one, a, 2, b, 2, &one, c, 2));
  SHOW(cublasSgemm(blas, N, N, 2, 2, 2, nullptr, a, 2, b, 2, &one, c, 2));
  SHOW(cublasSgemmStridedBatched(blas, N, N, 2, 2, 2, &one, a, 2, 4, b, 2, 4, &one, c, 2, 4, -1));
  SHOW(cublasSgeam(blas, T, N, 2, 2, &one, c, 2, &one, b, 2, c, 2));
  SHOW(cublasSgeam(blas, N, N, 2, 2, &one, c, 2, &one, b, 2, c, 2));
  SHOW(cublasSgeam(blas, T, N, 2, 2, &one, a, 2, &zero, b, 1, c, 2));
  SHOW(cublasSgeam(blas, N, T, 2, 2, &one, a, 2, &zero, c, 2, c, 2));
  for (int status : {0, 1, 3, 7, 8, 11, 13, 14, 15, 16})
    printf("%s\n", cublasGetStatusString((cublasStatus_t)status));

  for (auto operation : {N, T}) {
    cublasSgemv(blas, operation, 3, 4, &two, a, 5, b, 2, &one, c = matrix<float>(3), 3);
    print("sgemv", c);
  }
  cublasDgemv(blas, N, 3, 2, &half_as_much, matrix<double>(1), 3, matrix<double>(2), 1,
              &half_as_much, wide, 1);
  print("dgemv", wide);
  SHOW(cublasSgemv(blas, N, 3, 0, &one, a, 3, b, 1, &two, c, 1));
  print("n is 0", c);
  SHOW(cublasSgemv(blas, T, 3, 2, &one, a, 2, b, 1, &one, c, 1));
  SHOW(cublasDestroy(blas));
}

// cuBLASLt's product, and cuBLAS's calls on vectors, on small whole numbers.
#include <cublasLt.h>
#include <cublas_v2.h>

#include <cstdio>

const int CELLS = 32;
const cublasOperation_t T = CUBLAS_OP_T;

float *matrix(int step) {
  float cells[CELLS], *copy;
  for (int i = 0; i < CELLS; i++) cells[i] = i * step % 7 - 3;
  cudaMalloc(&copy, sizeof cells);
  cudaMemcpy(copy, cells, sizeof cells, cudaMemcpyHostToDevice);
  return copy;
}

void print(const char *name, cublasStatus_t status, const float *matrix) {
  float cells[CELLS];
  cudaMemcpy(cells, matrix, sizeof cells, cudaMemcpyDeviceToHost);
  printf("%s: %s", name, cublasGetStatusName(status));
  // Only the GELU gives fractions. Rounding them here hides a card's last digits.
  for (float cell : cells) printf(" %g", rintf(10 * cell) / 10 + 0.0f);
  printf("\n");
}

// D = 2 A B + C. At first A has 2 x 4 cells, and B 4 x 3.
struct Product {
  cublasLtMatmulDesc_t how;
  cublasLtMatrixLayout_t layouts[4];
  cublasStatus_t status = CUBLAS_STATUS_SUCCESS;

  Product(cudaDataType scale = CUDA_R_32F) {
    cublasLtMatmulDescCreate(&how, CUBLAS_COMPUTE_32F, scale);
    shape(0, 2, 4, 4).shape(1, 4, 3, 4).shape(2, 2, 3, 4).shape(3, 2, 3, 4);
  }
  Product &shape(int which, int rows, int cols, int leading) {
    cublasLtMatrixLayoutCreate(&layouts[which], CUDA_R_32F, rows, cols, leading);
    return *this;
  }
  template <class Value> Product &set(cublasLtMatmulDescAttributes_t what, Value value) {
    status = cublasLtMatmulDescSetAttribute(how, what, &value, sizeof value);
    return *this;
  }
  template <class Value> Product &lay(cublasLtMatrixLayoutAttribute_t what, Value value) {
    for (auto it : layouts)
      status = cublasLtMatrixLayoutSetAttribute(it, what, &value, sizeof value);
    return *this;
  }
  void run(const char *name) {
    cublasLtHandle_t handle;
    cublasLtCreate(&handle);
    float two = 2, one = 1, *d = matrix(4);
    if (status == CUBLAS_STATUS_SUCCESS)
      status = cublasLtMatmul(handle, how, &two, matrix(1), layouts[0], matrix(2), layouts[1], &one,
                              matrix(3), layouts[2], d, layouts[3], nullptr, nullptr, 0, 0);
    print(name, status, d);
    cublasLtMatmulDescDestroy(how);
    for (auto layout : layouts) cublasLtMatrixLayoutDestroy(layout);
    cublasLtDestroy(handle);
  }
};

int main() {
  const auto EPILOGUE = CUBLASLT_MATMUL_DESC_EPILOGUE, BIAS = CUBLASLT_MATMUL_DESC_BIAS_POINTER;
  const auto ORDER = CUBLASLT_MATRIX_LAYOUT_ORDER;
  const auto BATCH = CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT;
  const auto STRIDE = CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET;
  Product().run("plain");
  Product().shape(0, 4, 2, 4).set(CUBLASLT_MATMUL_DESC_TRANSA, T).run("A transposed");
  Product().lay(ORDER, CUBLASLT_ORDER_ROW).run("by rows");
  Product().shape(1, 3, 4, 4).lay(ORDER, CUBLASLT_ORDER_ROW).set(CUBLASLT_MATMUL_DESC_TRANSB, T)
      .run("by rows, B transposed");
  Product().lay(BATCH, 2).lay(STRIDE, 16LL).run("batch");
  Product().set(EPILOGUE, CUBLASLT_EPILOGUE_BIAS).set(BIAS, matrix(5)).run("bias");
  Product().set(EPILOGUE, CUBLASLT_EPILOGUE_RELU_BIAS).set(BIAS, matrix(5)).run("ReLU");
  Product().set(EPILOGUE, CUBLASLT_EPILOGUE_GELU_BIAS).set(BIAS, matrix(5)).run("GELU");

  Product().shape(1, 3, 3, 4).run("k differs");
  Product().shape(2, 2, 2, 4).run("C differs");
  Product().shape(1, 4, 3, 3).run("short leading dimension");
  Product(CUDA_R_16F).run("scales of another type");
  Product().lay(STRIDE, 16).run("short attribute");
  Product().set(CUBLASLT_MATMUL_DESC_TRANSA, 0LL).run("long attribute");
  Product().lay(ORDER, CUBLASLT_ORDER_ROW).set(EPILOGUE, CUBLASLT_EPILOGUE_RELU)
      .run("ReLU by rows");

  Product product;
  cublasLtHandle_t handle;
  cublasLtMatmulPreference_t wishes;
  cublasLtMatmulHeuristicResult_t algorithm;
  cublasLtCreate(&handle);
  cublasLtMatmulPreferenceCreate(&wishes);
  int count = 0;
  auto *layouts = product.layouts;
  cublasLtMatmulAlgoGetHeuristic(handle, product.how, layouts[0], layouts[1], layouts[2],
                                 layouts[3], wishes, 1, &algorithm, &count);
  printf("%d algorithm: %s\n", count, cublasGetStatusName(algorithm.state));

  cublasHandle_t blas;
  cublasCreate(&blas);
  float two = 2, *x = matrix(1), *y = matrix(2);
  print("axpy", cublasSaxpy(blas, 5, &two, x, 2, y, 3), y);
  print("scal", cublasSscal(blas, 9, &two, y, 2), y);
  print("copy", cublasScopy(blas, 7, x, 1, y, 4), y);
  print("negative length", cublasSaxpy(blas, -1, &two, x, 1, y, 1), y);
}

// cuBLAS's names, for a machine that does not have NVIDIA's own headers. Those come only with the
// whole library, which is a download of 420 MB. The numbers are those of cuBLAS 13.0.
#pragma once

#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <driver_types.h>
#include <library_types.h>
#include <stdint.h>

#define CUBLAS_VER_MAJOR 13
#define CUBLAS_VER_MINOR 0
#define CUBLAS_VER_PATCH 2
#define CUBLAS_VERSION 130002
#define CUBLAS_API_H_

typedef struct cublasContext *cublasHandle_t;
typedef struct cublasXtContext *cublasXtHandle_t;
typedef cudaDataType cublasDataType_t;
typedef void (*cublasLogCallback)(const char *message);

typedef enum {
  CUBLAS_STATUS_SUCCESS = 0, CUBLAS_STATUS_NOT_INITIALIZED = 1, CUBLAS_STATUS_ALLOC_FAILED = 3,
  CUBLAS_STATUS_INVALID_VALUE = 7, CUBLAS_STATUS_ARCH_MISMATCH = 8,
  CUBLAS_STATUS_MAPPING_ERROR = 11, CUBLAS_STATUS_EXECUTION_FAILED = 13,
  CUBLAS_STATUS_INTERNAL_ERROR = 14, CUBLAS_STATUS_NOT_SUPPORTED = 15,
  CUBLAS_STATUS_LICENSE_ERROR = 16
} cublasStatus_t;
typedef enum {
  CUBLAS_FILL_MODE_LOWER = 0, CUBLAS_FILL_MODE_UPPER = 1, CUBLAS_FILL_MODE_FULL = 2
} cublasFillMode_t;
typedef enum {
  CUBLAS_DIAG_NON_UNIT = 0, CUBLAS_DIAG_UNIT = 1
} cublasDiagType_t;
typedef enum {
  CUBLAS_SIDE_LEFT = 0, CUBLAS_SIDE_RIGHT = 1
} cublasSideMode_t;
typedef enum {
  CUBLAS_OP_N = 0, CUBLAS_OP_T = 1, CUBLAS_OP_C = 2, CUBLAS_OP_HERMITAN = 2, CUBLAS_OP_CONJG = 3
} cublasOperation_t;
typedef enum {
  CUBLAS_POINTER_MODE_HOST = 0, CUBLAS_POINTER_MODE_DEVICE = 1
} cublasPointerMode_t;
typedef enum {
  CUBLAS_ATOMICS_NOT_ALLOWED = 0, CUBLAS_ATOMICS_ALLOWED = 1
} cublasAtomicsMode_t;
typedef enum {
  CUBLAS_GEMM_DFALT = -1, CUBLAS_GEMM_DEFAULT = -1, CUBLAS_GEMM_ALGO0 = 0, CUBLAS_GEMM_ALGO1 = 1,
  CUBLAS_GEMM_ALGO2 = 2, CUBLAS_GEMM_ALGO3 = 3, CUBLAS_GEMM_ALGO4 = 4, CUBLAS_GEMM_ALGO5 = 5,
  CUBLAS_GEMM_ALGO6 = 6, CUBLAS_GEMM_ALGO7 = 7, CUBLAS_GEMM_ALGO8 = 8, CUBLAS_GEMM_ALGO9 = 9,
  CUBLAS_GEMM_ALGO10 = 10, CUBLAS_GEMM_ALGO11 = 11, CUBLAS_GEMM_ALGO12 = 12,
  CUBLAS_GEMM_ALGO13 = 13, CUBLAS_GEMM_ALGO14 = 14, CUBLAS_GEMM_ALGO15 = 15,
  CUBLAS_GEMM_ALGO16 = 16, CUBLAS_GEMM_ALGO17 = 17, CUBLAS_GEMM_ALGO18 = 18,
  CUBLAS_GEMM_ALGO19 = 19, CUBLAS_GEMM_ALGO20 = 20, CUBLAS_GEMM_ALGO21 = 21,
  CUBLAS_GEMM_ALGO22 = 22, CUBLAS_GEMM_ALGO23 = 23, CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99,
  CUBLAS_GEMM_DFALT_TENSOR_OP = 99, CUBLAS_GEMM_ALGO0_TENSOR_OP = 100,
  CUBLAS_GEMM_ALGO1_TENSOR_OP = 101, CUBLAS_GEMM_ALGO2_TENSOR_OP = 102,
  CUBLAS_GEMM_ALGO3_TENSOR_OP = 103, CUBLAS_GEMM_ALGO4_TENSOR_OP = 104,
  CUBLAS_GEMM_ALGO5_TENSOR_OP = 105, CUBLAS_GEMM_ALGO6_TENSOR_OP = 106,
  CUBLAS_GEMM_ALGO7_TENSOR_OP = 107, CUBLAS_GEMM_ALGO8_TENSOR_OP = 108,
  CUBLAS_GEMM_ALGO9_TENSOR_OP = 109, CUBLAS_GEMM_ALGO10_TENSOR_OP = 110,
  CUBLAS_GEMM_ALGO11_TENSOR_OP = 111, CUBLAS_GEMM_ALGO12_TENSOR_OP = 112,
  CUBLAS_GEMM_ALGO13_TENSOR_OP = 113, CUBLAS_GEMM_ALGO14_TENSOR_OP = 114,
  CUBLAS_GEMM_ALGO15_TENSOR_OP = 115, CUBLAS_GEMM_AUTOTUNE = 999
} cublasGemmAlgo_t;
typedef enum {
  CUBLAS_DEFAULT_MATH = 0, CUBLAS_TENSOR_OP_MATH = 1, CUBLAS_PEDANTIC_MATH = 2,
  CUBLAS_TF32_TENSOR_OP_MATH = 3, CUBLAS_FP32_EMULATED_BF16X9_MATH = 4,
  CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16
} cublasMath_t;
typedef enum {
  CUBLAS_COMPUTE_16F = 64, CUBLAS_COMPUTE_16F_PEDANTIC = 65, CUBLAS_COMPUTE_32F = 68,
  CUBLAS_COMPUTE_32F_PEDANTIC = 69, CUBLAS_COMPUTE_32F_FAST_16F = 74,
  CUBLAS_COMPUTE_32F_FAST_16BF = 75, CUBLAS_COMPUTE_32F_FAST_TF32 = 77,
  CUBLAS_COMPUTE_32F_EMULATED_16BFX9 = 78, CUBLAS_COMPUTE_64F = 70,
  CUBLAS_COMPUTE_64F_PEDANTIC = 71, CUBLAS_COMPUTE_32I = 72, CUBLAS_COMPUTE_32I_PEDANTIC = 73
} cublasComputeType_t;
typedef enum {
  CUBLAS_EMULATION_STRATEGY_DEFAULT = 0, CUBLAS_EMULATION_STRATEGY_PERFORMANT = 1,
  CUBLAS_EMULATION_STRATEGY_EAGER = 2
} cublasEmulationStrategy_t;

#ifdef __cplusplus
extern "C" {
#endif

const char *cublasGetStatusName(cublasStatus_t);
const char *cublasGetStatusString(cublasStatus_t);
cublasStatus_t cublasCreate(cublasHandle_t *);
cublasStatus_t cublasDestroy(cublasHandle_t);
cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t);
cublasStatus_t cublasSetWorkspace(cublasHandle_t, void *, size_t);
cublasStatus_t cublasSetVector(int, int, const void *, int, void *, int);
cublasStatus_t cublasGetVector(int, int, const void *, int, void *, int);
cublasStatus_t cublasSetMatrix(int, int, int, const void *, int, void *, int);
cublasStatus_t cublasGetMatrix(int, int, int, const void *, int, void *, int);

// Every product starts with the handle, whether A and B are transposed, and m, n and k.
#define CUBLAS_PRODUCT cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int
#define CUBLAS_PRODUCTS(letter, T)                                                                 \
  cublasStatus_t cublas##letter##gemm(CUBLAS_PRODUCT, const T *, const T *, int, const T *, int,   \
                                      const T *, T *, int);                                        \
  cublasStatus_t cublas##letter##gemmBatched(CUBLAS_PRODUCT, const T *, const T *const *, int,     \
                                             const T *const *, int, const T *, T *const *, int,    \
                                             int);                                                 \
  cublasStatus_t cublas##letter##gemmStridedBatched(CUBLAS_PRODUCT, const T *, const T *, int,     \
                                                    long long, const T *, int, long long,          \
                                                    const T *, T *, int, long long, int);
#define CUBLAS_SUM(letter, T)                                                                      \
  cublasStatus_t cublas##letter##geam(cublasHandle_t, cublasOperation_t, cublasOperation_t, int,   \
                                      int, const T *, const T *, int, const T *, const T *, int,   \
                                      T *, int);
#define CUBLAS_MIXED_PRODUCTS(Compute)                                                             \
  cublasStatus_t cublasGemmEx(CUBLAS_PRODUCT, const void *, const void *, cudaDataType, int,       \
                              const void *, cudaDataType, int, const void *, void *, cudaDataType, \
                              int, Compute, cublasGemmAlgo_t);                                     \
  cublasStatus_t cublasGemmBatchedEx(CUBLAS_PRODUCT, const void *, const void *const *,            \
                                     cudaDataType, int, const void *const *, cudaDataType, int,    \
                                     const void *, void *const *, cudaDataType, int, int, Compute, \
                                     cublasGemmAlgo_t);                                            \
  cublasStatus_t cublasGemmStridedBatchedEx(CUBLAS_PRODUCT, const void *, const void *,            \
                                            cudaDataType, int, long long, const void *,            \
                                            cudaDataType, int, long long, const void *, void *,    \
                                            cudaDataType, int, long long, int, Compute,            \
                                            cublasGemmAlgo_t);

CUBLAS_PRODUCTS(S, float)
CUBLAS_PRODUCTS(D, double)
CUBLAS_SUM(S, float)
CUBLAS_SUM(D, double)
cublasStatus_t cublasSgemmEx(CUBLAS_PRODUCT, const float *, const void *, cudaDataType, int,
                             const void *, cudaDataType, int, const float *, void *, cudaDataType,
                             int);

#ifdef __cplusplus
CUBLAS_PRODUCTS(H, __half)

// Older programs say what to compute in with a `cudaDataType`. The two enums share no number.
struct cublasEitherComputeType {
  int number;
  cublasEitherComputeType(cublasComputeType_t type) : number(type) {}
  cublasEitherComputeType(cudaDataType type) : number(type) {}
};
CUBLAS_MIXED_PRODUCTS(cublasEitherComputeType)
#define CUBLAS_TAKES_ANYTHING(name) cublasStatus_t name(...);
#else
CUBLAS_MIXED_PRODUCTS(cublasComputeType_t)
#define CUBLAS_TAKES_ANYTHING(name) cublasStatus_t name();
#endif

// A line of `CUBLAS_TAKES_ANYTHING` for each other name in `cublas-calls.txt`.
#include "cublas_other_calls.h"

#ifdef __cplusplus
}
#endif

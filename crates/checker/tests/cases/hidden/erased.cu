// Faults that an optimiser erases. Only `fine` has none.
__global__ void past(float* out, const float* in) {
  float a[4], b[4];
  for (int i = 0; i < 4; i++) b[i] = 0;
  for (int i = 0; i <= 4; i++) a[i] = in[i];
  out[threadIdx.x] = a[0] + a[3] + b[1];
}

__global__ void unset(float* out, const float* in) {
  float sum;
  for (int i = 0; i < 4; i++) sum += in[i];
  out[threadIdx.x] = sum;
}

__global__ void unset_array(float* out, const float* in) {
  float a[4];
  for (int i = 0; i < 3; i++) a[i] = in[i];
  out[threadIdx.x] = a[0] + a[3];
}

__global__ void unset_shared(float* out, const float* in) {
  __shared__ float s[32];
  out[threadIdx.x] = in[threadIdx.x] + s[threadIdx.x];
}

__global__ void dead_shared(float* out, const float* in) {
  __shared__ float s[16];
  s[threadIdx.x] = in[threadIdx.x];
  out[threadIdx.x] = s[threadIdx.x];
}

__global__ void scalar(float* out, const float* in) {
  __shared__ float v;
  v = in[threadIdx.x];
  out[threadIdx.x] = v;
}

__global__ void fine(float* out, const float* in) {
  float a[2][2], v;
  int i;
  float4 q;
  for (i = 0; i < 4; i++) a[i / 2][i % 2] = in[i];
  if (threadIdx.x < 5)
    v = 1;
  else
    v = 2;
  q = *(const float4*)in;
  out[threadIdx.x] = a[1][1] + v + q.y + __shfl_xor_sync(~0u, v, 1);
}

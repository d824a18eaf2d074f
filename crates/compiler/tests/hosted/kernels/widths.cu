// Accesses that NVRTC makes wide, and some that it must not.

template <class T> __device__ void through_a_variable(unsigned* out, const unsigned* in) {
  T value = ((const T*)in)[threadIdx.x];
  ((T*)out)[threadIdx.x] = value;
}

struct __align__(16) Quad {
  float a, b;
  int c, d;
};

struct __align__(8) Halves {
  short each[4];
};

struct Loose {
  float a, b, c, d;
};

__global__ void quads(unsigned* out, const unsigned* in) { through_a_variable<float4>(out, in); }
__global__ void bytes(unsigned* out, const unsigned* in) { through_a_variable<uchar4>(out, in); }
__global__ void longs(unsigned* out, const unsigned* in) { through_a_variable<double2>(out, in); }
__global__ void threes(unsigned* out, const unsigned* in) { through_a_variable<float3>(out, in); }
__global__ void own(unsigned* out, const unsigned* in) { through_a_variable<Quad>(out, in); }
__global__ void halves(unsigned* out, const unsigned* in) { through_a_variable<Halves>(out, in); }
__global__ void loose(unsigned* out, const unsigned* in) { through_a_variable<Loose>(out, in); }

__global__ void members(uint4* out, const uint4* in) {
  uint4 quad = in[threadIdx.x];
  out[threadIdx.x].x = quad.w + 1;
  out[threadIdx.x].y = quad.z;
  out[threadIdx.x].z = quad.y;
  out[threadIdx.x].w = quad.x;
}

// A store between two loads may change what the second one reads.
__global__ void in_turn(uint2* out, const uint2* in) {
  out[threadIdx.x].x = in[threadIdx.x].y;
  out[threadIdx.x].y = in[threadIdx.x].x;
}

__global__ void restricted(uint2* __restrict__ out, const uint2* __restrict__ in) {
  out[threadIdx.x].x = in[threadIdx.x].y;
  out[threadIdx.x].y = in[threadIdx.x].x;
}

#define QUAD(cell) (reinterpret_cast<uint4*>(&(cell))[0])

__global__ void cast_tile(unsigned* out, unsigned* in) {
  __shared__ __align__(16) unsigned tile[64][8];
  unsigned kept[4];
  int row = threadIdx.x;
  QUAD(tile[row][4]) = QUAD(in[4 * row]);
  __syncthreads();
  QUAD(kept[0]) = QUAD(tile[63 - row][4]);
  uint4 quad = *(uint4*)&tile[row ^ 1][4];
  (uint4&)out[4 * row] =
      make_uint4(kept[1] + quad.x, kept[0] + quad.y, kept[3] + quad.z, kept[2] + quad.w);
}

__global__ void aligned_tile(unsigned* out, const unsigned* in) {
  __shared__ __align__(16) unsigned tile[64][4];
  for (int col = 0; col < 4; ++col) tile[threadIdx.x][col] = threadIdx.x * col;
  __syncthreads();
  unsigned sum = 0;
  for (int col = 0; col < 4; ++col) sum += tile[63 - threadIdx.x][col];
  out[threadIdx.x] = sum;
}

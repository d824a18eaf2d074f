// On sm_75 every lane needs a valid address, even those that an x2 load does not use.
__global__ void frag(const unsigned* in, unsigned* out) {
  __shared__ __align__(16) unsigned s[64];
  int t = threadIdx.x;
  s[t] = in[t];
  s[t + 32] = in[t + 32];
  __syncwarp();
  unsigned a = (unsigned)__cvta_generic_to_shared(s) + t % 16 * 16 + t / 16 * 1028;
  unsigned x, y;
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
               : "=r"(x), "=r"(y)
               : "r"(a));
  out[t] = x + y;
}

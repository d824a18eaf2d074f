// The reference for a histogram of bytes.
__global__ void h(const unsigned char* in, unsigned* bins, int n) {
  if (threadIdx.x == 0 && blockIdx.x == 0)
    for (int i = 0; i < n; i++) bins[in[i]]++;
}

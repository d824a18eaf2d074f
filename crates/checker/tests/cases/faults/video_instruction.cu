// An instruction that the simulator has no model of.
__global__ void transpose(float* out, const float* in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x;
  int y = blockIdx.y * 8 + threadIdx.y;
  float value = in[y * n + x];
  asm volatile("{ .reg .b32 t; vabsdiff4.u32.u32.u32 t, t, t, t; }" : "+f"(value));  // <-
  out[x * n + y] = value;
}

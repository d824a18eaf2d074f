// Structures go from place to place with their padding, and with a field that may be unset.
#include "cases.h"

struct Particle { bool is_alive; float mass, charge; short age; };
struct alignas(16) Point { float x, y, z; };

__global__ void create(Particle *particles, bool sets_age) {
  Particle particle;
  particle.is_alive = true, particle.mass = particle.charge = threadIdx.x, particle.age = 1;
  if (sets_age) particles[threadIdx.x] = particle;
  else particles[threadIdx.x].is_alive = true, particles[threadIdx.x].mass = 1;
}

template <class Cell> __global__ void reverse(Cell *to, const Cell *from) {
  __shared__ Cell cells[32];
  cells[threadIdx.x] = from[threadIdx.x];
  __syncthreads();
  to[threadIdx.x] = cells[31 - threadIdx.x];
}

__global__ void grow_older(Particle *particles) { particles[threadIdx.x].age++; }

template <class Cell> Cell *unwritten() {
  Cell *cells;
  cudaMalloc(&cells, 32 * sizeof(Cell));
  return cells;
}

// To copy the field is harmless, and it is still unset afterwards.
CASE(copied_field_is_used) {
  Particle *first = unwritten<Particle>(), *second = unwritten<Particle>();
  create<<<1, 32>>>(first, mended);
  reverse<<<1, 32>>>(second, first);
  grow_older<<<1, 32>>>(second);
  return cudaDeviceSynchronize();
}

CASE(host_fills_the_fields) {
  Point *pinned, *first = unwritten<Point>(), *second = unwritten<Point>();
  cudaMallocHost(&pinned, 32 * sizeof(Point));
  for (int at = 0; at < 32 - !mended; at++) pinned[at].x = pinned[at].y = pinned[at].z = at;
  cudaMemcpy(first, pinned, 32 * sizeof(Point), cudaMemcpyHostToDevice);
  reverse<<<1, 32>>>(second, first);
  return cudaMemcpy(pinned, first, 32 * sizeof(Point), cudaMemcpyDeviceToHost);
}

// Where the field is unset, the gap still looks like padding.
CASE(copied_field_is_printed) {
  struct Score { double total; int id, rank; };
  Score *shared, *on_device = unwritten<Score>(), scores[32];
  cudaMallocManaged(&shared, sizeof scores);
  for (int at = 0; at < 32; at++) shared[at].total = shared[at].id = at;
  cudaMemcpy(on_device, shared, sizeof scores, cudaMemcpyDefault);
  cudaMemcpy(scores, on_device, sizeof scores, cudaMemcpyDeviceToHost);
  printf("%d\n", mended ? scores[5].id : scores[5].rank);
  return 0;
}

// A copy of the program needs an input that only the real run gets.
CASE(gaps_cannot_be_judged) {
  Point *shared, points[32];
  cudaMallocManaged(&shared, sizeof points);
  if (mended) cudaMemset(shared, 0, sizeof points);
  for (int at = 0; at < 32; at++) shared[at].x = shared[at].y = shared[at].z = at;
  cudaMemcpy(points, shared, sizeof points, cudaMemcpyDefault);
  return getchar() != 'y';
}

// CUDA's own vectors have no padding.
CASE(vector_lacks_an_element) {
  float4 *shared;
  cudaMallocManaged(&shared, 32 * sizeof(float4));
  for (int at = 0; at < 32; at++) {
    shared[at].x = shared[at].y = shared[at].z = at;
    if (mended) shared[at].w = 1;
  }
  reverse<<<1, 32>>>(unwritten<float4>(), shared);
  return cudaDeviceSynchronize();
}

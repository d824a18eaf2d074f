// What cuRAND's calls for the host promise, whichever numbers they draw.
#include <curand.h>

#include <cmath>
#include <cstdio>
#include <vector>

#define SHOW(...) printf("%s -> %d\n", #__VA_ARGS__, int(__VA_ARGS__))

const int COUNT = 1 << 18;

template <class Real> std::vector<Real> fetch(const Real *array) {
  std::vector<Real> cells(COUNT);
  cudaMemcpy(cells.data(), array, COUNT * sizeof(Real), cudaMemcpyDeviceToHost);
  return cells;
}

template <class Real> void describe(const char *name, const Real *array) {
  double sum = 0, squares = 0, neighbours = 0, last = 0;
  for (Real cell : fetch(array))
    sum += cell, squares += cell * cell, neighbours += last * cell, last = cell;
  double mean = sum / COUNT, variance = squares / COUNT - mean * mean;
  double correlation = fabs(neighbours / COUNT - mean * mean) / variance;
  printf("%s: mean %.1f, deviation %.1f, correlation %.1f\n", name, mean, sqrt(variance),
         correlation);
}

int main() {
  float *floats;
  double *doubles;
  cudaMalloc(&floats, COUNT * sizeof(float));
  cudaMalloc(&doubles, COUNT * sizeof(double));
  curandGenerator_t generator, on_the_host;
  SHOW(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT));
  SHOW(curandSetPseudoRandomGeneratorSeed(generator, 7));
  curandGenerateUniform(generator, floats, COUNT);
  describe("uniform", floats);
  std::vector<float> first = fetch(floats), hosts(COUNT);
  curandGenerateUniform(generator, floats, COUNT);
  SHOW(fetch(floats) == first);
  curandSetPseudoRandomGeneratorSeed(generator, 7);
  curandGenerateUniform(generator, floats, COUNT);
  SHOW(fetch(floats) == first);
  curandSetGeneratorOffset(generator, 5);
  curandGenerateUniform(generator, floats, COUNT);
  SHOW(fetch(floats)[0] == first[5]);
  curandCreateGeneratorHost(&on_the_host, CURAND_RNG_PSEUDO_DEFAULT);
  curandSetPseudoRandomGeneratorSeed(on_the_host, 7);
  curandGenerateUniform(on_the_host, hosts.data(), COUNT);
  SHOW(hosts == first);

  curandGenerateUniformDouble(generator, doubles, COUNT);
  describe("uniform doubles", doubles);
  curandGenerateNormal(generator, floats, COUNT, 3, 2);
  describe("normal", floats);
  curandGenerateLogNormalDouble(generator, doubles, COUNT, 1, 0.1);
  describe("log-normal doubles", doubles);

  SHOW(curandGenerateNormal(generator, floats, 3, 0, 1));
  SHOW(curandCreateGenerator(&on_the_host, curandRngType_t(7)));
  SHOW(curandDestroyGenerator(generator));
}

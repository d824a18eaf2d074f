// A program of many small cases. Its first argument names one, and a second asks for it mended.
#include <cstdio>
#include <cstring>
#include <map>
#include <string>

inline std::map<std::string, int (*)(bool)> cases;

// Defines a function whose result is the program's exit status.
#define CASE(name)                                      \
  int name(bool mended);                                \
  const bool name##_is_listed = (cases[#name] = name);  \
  int name(bool mended)

// New memory of the device that holds zeros.
template <class Cell = int> Cell *zeros(int count) {
  Cell *cells;
  cudaMalloc(&cells, count * sizeof(Cell));
  cudaMemset(cells, 0, count * sizeof(Cell));
  cudaDeviceSynchronize();
  return cells;
}

template <class Cell> Cell fetch(const Cell *cell) {
  Cell value;
  cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

int main(int count, char **arguments) { return cases.at(arguments[1])(count > 2); }

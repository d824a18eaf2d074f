// Prints a call and what it returned.
#include <cstdio>

#define SHOW(...) printf("%s -> %s\n", #__VA_ARGS__, cudaGetErrorName(__VA_ARGS__))
// The same for a call that returns nothing: it shows the last error.
#define LAST(...) (__VA_ARGS__, printf("%s -> %s\n", #__VA_ARGS__, cudaGetErrorName(cudaGetLastError())))

inline void print(const char *name, const int *cells, int count) {
  printf("%s:", name);
  for (int i = 0; i < count; i++) printf(" %d", cells[i]);
  printf("\n");
}

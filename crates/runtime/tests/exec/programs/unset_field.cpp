// Copies a structure out of managed memory, in which one field is unset.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <string>

template <typename Field, int FIELDS>
struct Structure {
  Field fields[FIELDS];
};

template <typename Copy>
__attribute__((noinline)) void print(Copy copy, int field) {
  printf("%ld\n", (long)copy.fields[field]);
}

// Sets all fields but one, copies them all, and prints one.
template <typename Field, int FIELDS>
void run(int unset, int printed) {
  Structure<Field, FIELDS> *shared;
  cudaMallocManaged(&shared, sizeof *shared);
  for (int field = 0; field < FIELDS; field++)
    if (field != unset) shared->fields[field] = 1;
  print(*shared, printed);
}

int main(int, char **arguments) {
  std::string structure = arguments[1];
  int unset = atoi(arguments[2]), printed = atoi(arguments[3]);
  if (structure == "pair") run<int, 2>(unset, printed);
  if (structure == "ints") run<int, 3>(unset, printed);
  if (structure == "longs") run<long, 3>(unset, printed);
  if (structure == "many") run<int, 200>(unset, printed);
}

// Our nvcc adds this to every file. An object for the simulator holds no machine code for a card,
// so a real build that finds one left over must fail, and say why.
#if defined(__CUDACC__) && !defined(__CUDA_ARCH__)
extern "C" void this_was_built_by_episodes_exec__clean_the_build_and_build_again();
__attribute__((constructor)) static void episodes_exec_marks_this_object() {
  this_was_built_by_episodes_exec__clean_the_build_and_build_again();
}
#endif

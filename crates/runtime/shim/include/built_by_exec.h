// Our nvcc adds this to every file. An object for the simulator holds no machine code for a card,
// so a real build that finds one left over must fail, and say why.
#if defined(__CUDACC__) && !defined(__CUDA_ARCH__)
extern "C" void this_was_built_by_episodes_exec__clean_the_build_and_build_again();
__attribute__((constructor)) static void episodes_exec_marks_this_object() {
  this_was_built_by_episodes_exec__clean_the_build_and_build_again();
}

// This tells `exec` that some of the program's code does not check its own accesses.
#ifndef EPISODES_CHECKS_ACCESSES
extern "C" __attribute__((weak, used)) void episodes_accesses_are_not_checked() {}
#endif
#endif

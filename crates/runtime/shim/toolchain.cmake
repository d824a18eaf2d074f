# CMake reads this file before it looks for compilers. Many projects spell out where their author's
# toolkit is. Whenever one of these variables is given such a place, it gets ours instead.
get_filename_component(SIMULATED_GPU_TOOLKIT "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)

function(lead_to_simulated_gpu variable access)
  set(theirs "${${variable}}")
  if(NOT access STREQUAL "MODIFIED_ACCESS" OR NOT IS_ABSOLUTE "${theirs}")
    return()
  elseif(theirs MATCHES "/nvcc$")
    set(ours "${SIMULATED_GPU_TOOLKIT}/bin/nvcc")
  elseif(variable MATCHES "ROOT")
    set(ours "${SIMULATED_GPU_TOOLKIT}")
  else()
    return()
  endif()
  set(${variable} "${ours}" PARENT_SCOPE)
  # It may have come from the command line.
  if(DEFINED CACHE{${variable}})
    set_property(CACHE ${variable} PROPERTY VALUE "${ours}")
  endif()
endfunction()

foreach(variable CMAKE_CUDA_COMPILER CUDAToolkit_ROOT CUDA_TOOLKIT_ROOT_DIR)
  lead_to_simulated_gpu(${variable} MODIFIED_ACCESS)
  variable_watch(${variable} lead_to_simulated_gpu)
endforeach()

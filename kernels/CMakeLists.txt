add_library(ncclbench_kernels STATIC)
ncclbench_sources(ncclbench_kernels .)

if(NCCLBENCH_SANITIZE)
  # The loader picks among a function's clones before a sanitizer's runtime is ready.
  target_compile_definitions(ncclbench_kernels PRIVATE NCCLBENCH_NO_CLONES)
else()
  target_compile_options(ncclbench_kernels PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O3>")
endif()

if(NCCLBENCH_HAS_CUDA)
  target_sources(ncclbench_kernels PRIVATE cuda_kernels.cu)
  target_link_libraries(ncclbench_kernels PUBLIC CUDA::cudart_static)
endif()

add_library(ncclbench_kernels STATIC)
ncclbench_sources(ncclbench_kernels .)

if(NCCLBENCH_SANITIZE)
  # The loader picks among a function's clones before a sanitizer's runtime is ready.
  target_compile_definitions(ncclbench_kernels PRIVATE NCCLBENCH_NO_CLONES)
else()
  target_compile_options(ncclbench_kernels PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O3>")
endif()

if(NCCLBENCH_HAS_CUDA)
  add_library(ncclbench_cuda_kernels STATIC cuda_kernels.cu)
  ncclbench_sources(ncclbench_cuda_kernels)
  target_link_libraries(ncclbench_cuda_kernels PUBLIC CUDA::cudart_static)
endif()

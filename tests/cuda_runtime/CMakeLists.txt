# An asynchronous CUDA runtime on the CPU, and build/ncclbench-emulated: the program linked to that runtime.

add_library(cudart-emulated SHARED)
ncclbench_sources(cudart-emulated .)
set_target_properties(cudart-emulated PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(cudart-emulated PRIVATE Threads::Threads)

# The kernels are compiled as C++, which has no <<<...>>>.
set(kernels ${PROJECT_SOURCE_DIR}/kernels/cuda_kernels.cu)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernels})
file(READ ${kernels} text)
string(REGEX REPLACE "([a-z_]+<[a-z_()]+>|[a-z_]+)([ \n]*)<<<([^>]+)>>>" "emulated_cuda::Launch(\\1,\\2\\3)" text "${text}")
file(CONFIGURE OUTPUT cuda_kernels.cc @ONLY
     CONTENT "#include \"tests/cuda_runtime/cuda_language.hpp\"\n#line 1 \"@kernels@\"\n@text@")

add_executable(ncclbench-emulated ${CMAKE_CURRENT_BINARY_DIR}/cuda_kernels.cc)
target_link_libraries(ncclbench-emulated PRIVATE ncclbench_main ncclbench_commands ncclbench_harness cudart-emulated)

if(NCCLBENCH_HAS_CUDA)
  target_include_directories(cudart-emulated SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_sources(ncclbench-emulated PRIVATE $<TARGET_OBJECTS:ncclbench_cuda_calls>)
else()
  target_include_directories(cudart-emulated SYSTEM PUBLIC include)
  ncclbench_sources(ncclbench-emulated ${PROJECT_SOURCE_DIR}/harness/backend/with_cuda)
endif()

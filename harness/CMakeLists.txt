find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.1)
pkg_check_modules(MNL REQUIRED IMPORTED_TARGET GLOBAL libmnl)
# Only the header: libibverbs is loaded where there are adapters.
find_path(VERBS_INCLUDE_DIR infiniband/verbs.h REQUIRED)

# The timed path, which is optimised.
add_library(ncclbench_timed OBJECT)
ncclbench_sources(ncclbench_timed backend measure)
target_link_libraries(ncclbench_timed PRIVATE ncclbench_results MPI::MPI_CXX)

add_library(ncclbench_harness STATIC $<TARGET_OBJECTS:ncclbench_timed>)
ncclbench_directories(directories)
list(FILTER directories EXCLUDE REGEX "^(backend|measure)")
ncclbench_sources(ncclbench_harness ${directories})
# The rest only sets a run up and winds it down. Optimising it would take a quarter of the build.
target_compile_options(ncclbench_harness PRIVATE -O0)
target_include_directories(ncclbench_harness SYSTEM PRIVATE ${VERBS_INCLUDE_DIR})
target_link_libraries(ncclbench_harness PUBLIC ncclbench_kernels ncclbench_results MPI::MPI_CXX Threads::Threads
  ${CMAKE_DL_LIBS})
target_link_libraries(ncclbench_harness PRIVATE PkgConfig::HWLOC PkgConfig::MNL)

# The calls of the CUDA runtime stand apart, so that the tests can link the same objects to their own runtime.
# A program links ncclbench_cuda after ncclbench_harness.
add_library(ncclbench_cuda_calls OBJECT)
target_link_libraries(ncclbench_cuda_calls PRIVATE ncclbench_results)
add_library(ncclbench_cuda STATIC $<TARGET_OBJECTS:ncclbench_cuda_calls>)
target_link_libraries(ncclbench_cuda PUBLIC ncclbench_results)
if(NCCLBENCH_HAS_CUDA)
  ncclbench_sources(ncclbench_cuda_calls backend/with_cuda)
  target_include_directories(ncclbench_cuda_calls SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(ncclbench_cuda PUBLIC ncclbench_cuda_kernels)
else()
  ncclbench_sources(ncclbench_cuda_calls backend/without_cuda)
endif()

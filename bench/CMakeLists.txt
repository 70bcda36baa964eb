find_package(CLI11 REQUIRED)
find_package(tomlplusplus 3 REQUIRED)

add_library(ncclbench_features STATIC)
ncclbench_directories(directories)
list(REMOVE_ITEM directories cli micro)
ncclbench_sources(ncclbench_features ${directories})
ncclbench_unoptimised(ncclbench_features)
target_link_libraries(ncclbench_features PUBLIC ncclbench_harness PRIVATE tomlplusplus::tomlplusplus)

add_library(ncclbench_commands OBJECT)
ncclbench_sources(ncclbench_commands cli)
ncclbench_unoptimised(ncclbench_commands)
target_link_libraries(ncclbench_commands PUBLIC ncclbench_features PRIVATE CLI11::CLI11)
target_link_options(ncclbench_commands INTERFACE
  # The linker keeps the first copy of an inline function, which must not be one of those unoptimised ones.
  "LINKER:--whole-archive,$<TARGET_FILE:ncclbench_results>,--no-whole-archive"
  # LD_LIBRARY_PATH must be able to choose NCCL and the verbs library, which conda's linker flags prevent.
  "LINKER:--enable-new-dtags")

add_executable(ncclbench)
target_link_libraries(ncclbench PRIVATE ncclbench_commands ncclbench_harness ncclbench_cuda)

# `train` looks for it beside the program.
configure_file(${PROJECT_SOURCE_DIR}/docker/ncclbench-entry ${PROJECT_BINARY_DIR} COPYONLY)

# Under nccl-tests' names the program keeps that program's defaults and table.
set(links)
foreach(collective all_reduce all_gather reduce_scatter broadcast reduce alltoall gather scatter sendrecv hypercube)
  list(APPEND links ${collective}_perf ${collective}_perf_mpi)
endforeach()
foreach(link IN LISTS links)
  file(CREATE_LINK ncclbench ${PROJECT_BINARY_DIR}/${link} SYMBOLIC)
endforeach()

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(ncclbench-micro)
  ncclbench_sources(ncclbench-micro micro)
  target_link_libraries(ncclbench-micro PRIVATE ncclbench_features ncclbench_harness ncclbench_cuda benchmark::benchmark)
endif()

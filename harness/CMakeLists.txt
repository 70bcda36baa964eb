find_package(Threads REQUIRED)

add_library(ncclbench_harness STATIC)
ncclbench_sources(ncclbench_harness probe)
target_link_libraries(ncclbench_harness PUBLIC ncclbench_kernels ncclbench_results Threads::Threads ${CMAKE_DL_LIBS})

add_executable(oracle)
ncclbench_sources(oracle .)
target_compile_options(oracle PRIVATE -O0)
target_link_libraries(oracle PRIVATE ncclbench_harness ncclbench_cuda)

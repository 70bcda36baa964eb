find_package(CLI11 REQUIRED)

add_executable(ncclbench)
ncclbench_sources(ncclbench . commands)
target_link_libraries(ncclbench PRIVATE ncclbench_harness CLI11::CLI11)

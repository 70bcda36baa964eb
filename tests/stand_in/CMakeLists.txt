# A strict library with NCCL's ABI, for driving the NCCL backend without a GPU.
add_library(nccl-stand-in SHARED)
ncclbench_sources(nccl-stand-in .)
set_target_properties(nccl-stand-in PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} CXX_VISIBILITY_PRESET hidden)
# Its arithmetic is done in software, which is too slow unoptimised.
target_compile_options(nccl-stand-in PRIVATE -O1)
# The thread behind an unused id outlives dlclose.
target_link_options(nccl-stand-in PRIVATE LINKER:-z,nodelete)
target_link_libraries(nccl-stand-in PRIVATE Threads::Threads)

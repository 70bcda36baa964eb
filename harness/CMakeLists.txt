find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
# Only the header: at run time the program joins the PMIx that MPI has loaded.
find_path(PMIX_INCLUDE_DIR pmix.h REQUIRED HINTS ${MPI_CXX_INCLUDE_DIRS}
          PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/pmix2/include)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.1)
# Only the header again: libibverbs is loaded where there are adapters.
find_path(VERBS_INCLUDE_DIR infiniband/verbs.h REQUIRED)

add_library(ncclbench_harness STATIC)
ncclbench_folders(folders)
if(NCCLBENCH_HAS_CUDA)
  list(REMOVE_ITEM folders backend/without_cuda)
else()
  list(REMOVE_ITEM folders backend/with_cuda)
endif()
ncclbench_sources(ncclbench_harness ${folders})
target_include_directories(ncclbench_harness SYSTEM PRIVATE ${PMIX_INCLUDE_DIR} ${VERBS_INCLUDE_DIR})
target_link_libraries(ncclbench_harness PUBLIC
  ncclbench_kernels ncclbench_results MPI::MPI_CXX Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(ncclbench_harness PRIVATE PkgConfig::HWLOC)

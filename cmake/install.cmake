# `cmake --install build`: the program, its links under nccl-tests' names, the schemas and the plans.
include(GNUInstallDirs)

# An MPI outside the loader's folders, such as HPC-X, must still be found by a rank that ssh started.
set_target_properties(ncclbench PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ncclbench)

file(GLOB links ${PROJECT_BINARY_DIR}/*_perf ${PROJECT_BINARY_DIR}/*_perf_mpi)
install(FILES ${links} TYPE BIN)
install(DIRECTORY results/schema docker/plans DESTINATION ${CMAKE_INSTALL_DATADIR}/ncclbench)

# `cmake --install build`: the program, its links under nccl-tests' names, the schemas, plans and manual.
include(GNUInstallDirs)

# An MPI outside the loader's directorys, such as HPC-X, must still be found by a rank that ssh started.
# Built with that path, or CMake pads it with empty entries, which stand for the current directory.
set_target_properties(ncclbench PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS ncclbench)
install(PROGRAMS docker/ncclbench-entry TYPE BIN)
install(PROGRAMS scripts/nightly RENAME ncclbench-nightly TYPE BIN)

file(GLOB links ${PROJECT_BINARY_DIR}/*_perf ${PROJECT_BINARY_DIR}/*_perf_mpi)
install(FILES ${links} TYPE BIN)
install(DIRECTORY results/schema docker/plans DESTINATION ${CMAKE_INSTALL_DATADIR}/ncclbench)
install(FILES packaging/ncclbench.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/ncclbench.bash RENAME ncclbench
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# `cpack`, in the build directory: a .deb, whose dependencies name the oldest glibc that will do, and a tarball.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The ncclbench authors")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS mpi-default-bin)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libnccl2, libibverbs1")
include(CPack)

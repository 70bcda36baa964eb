# Holds the program's own declarations of NCCL, NVML and PMIx against those libraries' headers. The checks are
# made as these files compile. A header that is not installed is reported as a skipped test.

find_package(PkgConfig REQUIRED)
pkg_check_modules(PMIX QUIET pmix)
foreach(library nccl nvml pmix)
  find_path(${library}_INCLUDE_DIR ${library}.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${PMIX_INCLUDE_DIRS})
  if(${library}_INCLUDE_DIR AND (NCCLBENCH_HAS_CUDA OR NOT library STREQUAL "nccl"))
    add_executable(abi-${library} ${library}.cpp)
    target_include_directories(abi-${library} PRIVATE ${PROJECT_SOURCE_DIR})
    target_include_directories(abi-${library} SYSTEM PRIVATE ${${library}_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
    add_test(NAME abi-${library} COMMAND abi-${library})
  else()
    add_test(NAME abi-${library} COMMAND ${CMAKE_COMMAND} -E echo "${library}.h is not installed")
    set_tests_properties(abi-${library} PROPERTIES SKIP_REGULAR_EXPRESSION "not installed")
  endif()
endforeach()

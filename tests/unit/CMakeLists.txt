find_package(GTest REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

add_executable(unit-tests)
ncclbench_directories(directories)
ncclbench_sources(unit-tests ${directories})
# The tests' own code is not worth the time it takes to optimise.
target_compile_options(unit-tests PRIVATE -O0 -Wno-conversion -Wno-sign-compare)
target_compile_definitions(unit-tests PRIVATE
  NCCLBENCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}" NCCL_STAND_IN="$<TARGET_FILE:nccl-stand-in>")
target_link_libraries(unit-tests PRIVATE
  ncclbench_commands ncclbench_harness ncclbench_cuda GTest::gmock GTest::gtest_main ${RAPIDCHECK_LIBRARY})

add_test(NAME unit COMMAND unit-tests --gtest_brief=1)
set_tests_properties(unit PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")

find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET GLOBAL re2)
find_package(ZLIB REQUIRED)

# What every target, and so the precompiled header, is compiled with.
add_library(ncclbench_libraries INTERFACE)
target_link_libraries(ncclbench_libraries INTERFACE
  fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB PkgConfig::RE2 Threads::Threads)
target_compile_definitions(ncclbench_libraries INTERFACE NCCLBENCH_VERSION="${PROJECT_VERSION}")

add_library(ncclbench_results STATIC)
ncclbench_directories(directories)
ncclbench_sources(ncclbench_results ${directories})
ncclbench_precompile(ncclbench_results optimised)
target_link_libraries(ncclbench_results PUBLIC ncclbench_libraries)

find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)

add_library(ncclbench_results STATIC)
ncclbench_folders(folders)
ncclbench_sources(ncclbench_results ${folders})
target_link_libraries(ncclbench_results PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(ncclbench_results PUBLIC NCCLBENCH_VERSION="${PROJECT_VERSION}")

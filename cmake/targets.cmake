# Adds every .cpp file of the given directories to a target, with the project's warnings.
#
# Each directory is compiled as one translation unit. That parses the large library headers once a directory and
# not once a file, which keeps a clean build and clang-tidy within minutes on two cores. The price: names in
# unnamed namespaces must be unique within a directory. -DCMAKE_UNITY_BUILD=OFF compiles file by file.
function(ncclbench_sources target)
  foreach(directory IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cpp)
    target_sources(${target} PRIVATE ${sources})
    string(MAKE_C_IDENTIFIER ${directory} group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  endif()

  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  # Designated initialisers leave fields at their defaults on purpose, and GCC takes the files of a unity
  # build for headers when it judges linkage.
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wconversion;-Wno-missing-field-initializers>"
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
  if(NCCLBENCH_WERROR)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:-Werror>" "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
  endif()
  # GCC 12 sees overlapping copies in plain string concatenation (GCC bug 105329).
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>")
  endif()
endfunction()

# Sets `result` to this directory and all directories below it that hold .cpp files.
function(ncclbench_directories result)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(TRANSFORM sources PREPEND ./)
  list(TRANSFORM sources REPLACE "/[^/]+$" "")
  list(TRANSFORM sources REPLACE "^\\./" "")
  list(REMOVE_DUPLICATES sources)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# For code that only sets a run up and winds it down. Optimising that would take a third of the build.
function(ncclbench_unoptimised target)
  target_compile_options(${target} PRIVATE -O0)
  ncclbench_precompile(${target} unoptimised)
endfunction()

# One precompiled header for each optimisation level, which the first target that asks for it builds.
function(ncclbench_precompile target level)
  if(NOT TARGET ncclbench_pch_${level})
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cc CONTENT "")
    add_library(ncclbench_pch_${level} OBJECT ${PROJECT_BINARY_DIR}/empty.cc)
    target_link_libraries(ncclbench_pch_${level} PRIVATE ncclbench_libraries)
    target_precompile_headers(ncclbench_pch_${level} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp)
    if(level STREQUAL "unoptimised")
      target_compile_options(ncclbench_pch_${level} PRIVATE -O0)
    endif()
  endif()
  target_precompile_headers(${target} REUSE_FROM ncclbench_pch_${level})
endfunction()

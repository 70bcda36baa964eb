# Adds every .cpp file of the given directories to a target, with the project's warnings.
#
# A target is compiled as one translation unit. The library headers are then parsed, and their templates
# instantiated, once for each target and not once for each file. The price: names in unnamed namespaces must be
# unique within a directory. -DNCCLBENCH_UNITY_BY_DIRECTORY=ON makes a unit of each directory, which rebuilds
# faster after a small change, and -DCMAKE_UNITY_BUILD=OFF compiles file by file.
function(ncclbench_sources target)
  foreach(directory IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cpp)
    target_sources(${target} PRIVATE ${sources})
    set(group all)
    if(NCCLBENCH_UNITY_BY_DIRECTORY)
      string(MAKE_C_IDENTIFIER ${directory} group)
    endif()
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

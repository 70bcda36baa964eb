# Libraries with the names of libibverbs and NVML, for the made-up hardware of tests/hardware.py.
foreach(name ibverbs nvidia-ml)
  add_library(fake-${name} SHARED ${name}.cpp)
  set_target_properties(fake-${name} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fake-drivers)
endforeach()

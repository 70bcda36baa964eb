# All that a build and its tests need, without root. scripts/quickstart --conda and scripts/wheel use it.
name: ncclbench
channels: [conda-forge]
dependencies:
  # CUDA 12 runs on drivers from R525 on. Its nvcc takes no GCC after 14. RHEL 8 has glibc 2.28.
  - gcc=14
  - gxx=14
  - cuda-nvcc=12.8
  - cuda-cudart-static=12.8
  - cuda-nvtx-dev=12.8
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - pkg-config
  - openmpi=4.1 # the last that scripts/bundle can pack
  - libhwloc
  - libxml2-16=*=hbdfff7e_* # for hwloc: the build without ICU, which would add 35 MB to the wheel
  - rdma-core
  - libnl
  - fmt
  - nlohmann_json
  - cli11
  - re2=2022.06.01 # the last that needs neither Abseil nor a newer libstdc++ than RHEL 8 has
  - zlib
  - yaml
  - tomlplusplus
  - benchmark
  # For the wheel.
  - patchelf
  - pip
  - scikit-build-core
  - wheel
  # For the tests.
  - gtest
  - gmock
  - rapidcheck
  - pytest
  - pytest-xdist
  - jsonschema
  - pyyaml

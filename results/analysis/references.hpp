#pragma once

// Bus bandwidths that others have published. None was measured by this project.

#include <array>
#include <string_view>

namespace ncclbench::analysis {

/// Eight GPUs on NVSwitches, at 8 GiB and more.
struct GpuReference {
  std::string_view model;  // a part of the GPU's name
  double ring_GBps;
  double nvls_GBps;        // an all-reduce that the switches add up; 0 where they cannot
  double usual_rail_Gbps;  // such machines have one for each GPU
  std::string_view source;
};

inline constexpr std::array<GpuReference, 3> gpu_references{{
    {"A100-SXM", 235, 0, 200, "Stas Bekman's ml-engineering, network/README.md"},
    {"H100 80GB HBM3", 370, 480, 400, "nccl-tests issue 212"},
    {"H200", 368, 482, 400, "Stas Bekman's ml-engineering, network/README.md"},
}};

/// The share of a link's rate that NCCL turns into bus bandwidth. Its maintainers give 12, 24 and 46 to 49
/// GB/s for 100, 200 and 400 Gbit/s (nccl-tests issues 119, 267 and 290).
inline constexpr double rail_efficiency = 0.92;

}  // namespace ncclbench::analysis

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "results/common/names.hpp"

namespace ncclbench {

enum class AcceptStage { checks, host, pair, recheck, together };

constexpr std::array<std::string_view, 5> names_of(AcceptStage /*tag*/) {
  return {"checks", "host", "pair", "recheck", "together"};
}

/// The `collective` of a test that is one TCP stream over one interface.
inline constexpr std::string_view tcp_stream = "tcp_stream";

/// One measurement of an acceptance test, or the reason that there is none.
struct GroupTest {
  AcceptStage stage = AcceptStage::pair;
  std::vector<std::string> hosts;
  std::string rail;                   // where hosts have several; the same name on all of them
  std::vector<std::string> adapters;  // that carried it on each host, where known
  std::string collective;
  std::optional<int> ranks;
  std::optional<std::uint64_t> bytes;
  int cycle = 0;
  std::optional<double> busbw_GBps;
  std::optional<double> latency_us;
  std::string failure;
  std::string file;  // that it was read from
};

enum class HostResult { pass, fail, unclear };

constexpr std::array<std::string_view, 3> names_of(HostResult /*tag*/) { return {"pass", "fail", "unclear"}; }

struct HostVerdict {
  std::string host;
  HostResult verdict = HostResult::unclear;
  std::vector<std::string> reasons;
};

}  // namespace ncclbench

#pragma once

#include <unistd.h>

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "results/model/hardware.hpp"

namespace ncclbench::monitor {

/// /sys, or in a pod the host's, which NCCLBENCH_HOST_SYSFS names.
std::filesystem::path counters_sysfs();

/// The counters of RDMA ports since construction. They count all of the machine's traffic.
class RdmaCounters {
 public:
  /// An adapter counts as opened if one of these processes has it open.
  RdmaCounters(const std::vector<RdmaPort>& ports, std::filesystem::path sys,
               std::vector<pid_t> processes = {::getpid()});

  /// The bytes that the adapters which this process has open have moved since the last call.
  std::uint64_t update();

  /// By port.
  std::map<std::string, PortUse> use() const;

 private:
  struct Volume {
    std::optional<std::uint64_t> sent;
    std::optional<std::uint64_t> received;
    bool from_packets = false;
    std::uint64_t ipoib_sent = 0;
    std::uint64_t ipoib_received = 0;
  };
  struct Entry {
    RdmaPort port;
    Volume start;
    Counters counters_at_start;
    std::uint64_t last_total = 0;
  };

  Volume volume_of(const RdmaPort& port) const;
  PortUse traffic_on(const Entry& entry) const;
  std::set<std::string> open_adapters() const;

  std::filesystem::path sys_;
  std::vector<pid_t> processes_;
  std::vector<Entry> entries_;
};

}  // namespace ncclbench::monitor

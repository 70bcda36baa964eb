#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "results/common/units.hpp"
#include "results/model/report.hpp"

namespace ncclbench::monitor {

/// Reads a host's link and error counters, and its GPUs' throttling, on a thread of its own while tests load
/// them, and notes the time of each rise.
class HealthWatch {
 public:
  /// Times count from `origin`. `host` is null in a process that watches only its GPUs.
  HealthWatch(const Host* host, const Process& self, Clock::time_point origin);

  /// Those since the last call.
  std::vector<CounterRise> take_rises();

 private:
  struct WatchedCounter {
    std::string device;
    std::string name;
    std::filesystem::path file;
    std::uint64_t value = 0;
    bool is_slow_to_read = false;  // each read of an RDMA port's counter is a query to its firmware
  };

  void watch_file(const std::string& device, const std::filesystem::path& file, bool is_slow_to_read);
  void watch(const std::stop_token& stop);
  void note(const std::string& device, const std::string& counter, std::uint64_t increase);

  std::string host_;
  Clock::time_point origin_;
  std::vector<WatchedCounter> counters_;
  std::vector<std::string> gpus_;  // by PCI address
  std::mutex mutex_;
  std::vector<CounterRise> rises_;
  std::jthread thread_;
};

}  // namespace ncclbench::monitor

#include "harness/monitor/health_watch.hpp"

#include <condition_variable>
#include <utility>

#include "harness/inventory/nvml.hpp"
#include "harness/inventory/rdma_ports.hpp"
#include "harness/inventory/sysfs.hpp"
#include "harness/monitor/rdma_counters.hpp"
#include "results/analysis/networks.hpp"
#include "results/common/text.hpp"

namespace ncclbench::monitor {

HealthWatch::HealthWatch(const Host* host, const Process& self, Clock::time_point origin)
    : host_(self.host), origin_(origin) {
  for (const Interface& interface : host != nullptr ? host->interfaces : std::vector<Interface>()) {
    // The ports of containers come and go.
    if (interface.kind == InterfaceKind::loopback || analysis::is_named_as_virtual(interface.name)) continue;
    const std::filesystem::path dir = "/sys/class/net/" + interface.name;
    for (const char* counter : {carrier_down_counter, "carrier_up_count", "statistics/rx_crc_errors"})
      watch_file(interface.name, dir / counter, false);
  }
  for (const RdmaPort& port : host != nullptr ? host->rdma_ports : std::vector<RdmaPort>()) {
    const std::filesystem::path dir = inventory::port_dir(counters_sysfs(), port);
    for (const char* counter : cable_counters) {
      for (const char* kind : {"counters", "hw_counters"}) watch_file(port.name, dir / kind / counter, true);
    }
  }
  for (const GpuHealth& gpu : self.gpu_health) {
    const bool is_own = std::ranges::find(self.gpus, gpu.pci_address, &Gpu::pci_address) != self.gpus.end();
    if (is_own || (host != nullptr && self.gpus.empty())) gpus_.push_back(gpu.pci_address);
  }
  if (!counters_.empty() || !gpus_.empty())
    thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

void HealthWatch::watch_file(const std::string& device, const std::filesystem::path& file,
                             bool is_slow_to_read) {
  if (const auto value = parse_number<std::uint64_t>(inventory::read_attribute(file)))
    counters_.push_back({device, file.filename(), file, *value, is_slow_to_read});
}

void HealthWatch::watch(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds interval{250};
  constexpr unsigned ticks_between_slow_reads = 4;
  const std::shared_ptr<void> nvml = gpus_.empty() ? nullptr : inventory::keep_nvml_open();
  std::mutex unshared;
  std::condition_variable_any alarm_clock;
  for (unsigned tick = 0; !stop.stop_requested(); ++tick) {
    const bool reads_all = tick % ticks_between_slow_reads == 0;
    for (WatchedCounter& counter : counters_) {
      if (counter.is_slow_to_read && !reads_all) continue;
      const std::uint64_t now =
          parse_number<std::uint64_t>(inventory::read_attribute(counter.file)).value_or(counter.value);
      if (const std::uint64_t before = std::exchange(counter.value, now); now > before)
        note(counter.device, counter.name, now - before);
    }
    for (const std::string& gpu : reads_all ? gpus_ : std::vector<std::string>()) {
      for (const std::string& slowdown : inventory::slowdowns_of_gpu(gpu)) note(gpu, slowdown, 1);
    }
    std::unique_lock lock(unshared);
    alarm_clock.wait_for(lock, stop, interval, [] { return false; });
  }
}

void HealthWatch::note(const std::string& device, const std::string& counter, std::uint64_t increase) {
  const double now_s = Seconds(Clock::now() - origin_).count();
  const std::scoped_lock lock(mutex_);
  add_rise(rises_, {host_, device, counter, increase, now_s, now_s});
}

std::vector<CounterRise> HealthWatch::take_rises() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(rises_, {});
}

}  // namespace ncclbench::monitor

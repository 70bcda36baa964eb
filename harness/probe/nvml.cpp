#include "harness/probe/nvml.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>

#include "results/support/text.hpp"

namespace ncclbench {
namespace {

/// The few calls that are needed, declared here since nvml.h is not part of every CUDA installation.
class Nvml {
 public:
  using Device = void*;
  static constexpr int success = 0, no_such_function = 13, gpu_is_lost = 15, reset_required = 16;

  Nvml() : started(call("nvmlInit_v2")) {}
  Nvml(const Nvml&) = delete;
  ~Nvml() {
    if (started == success) call("nvmlShutdown");
  }

  template <class... Arguments>
  int call(const char* function, Arguments... arguments) const {
    const auto pointer = reinterpret_cast<int (*)(Arguments...)>(symbol(function));
    return pointer != nullptr ? pointer(arguments...) : no_such_function;
  }

  std::string error_text(int code) const {
    const auto describe = reinterpret_cast<const char* (*)(int)>(symbol("nvmlErrorString"));
    return describe != nullptr ? describe(code) : "";
  }

  std::string text(const char* function, Device device) const {
    std::array<char, 96> buffer{};
    call(function, device, buffer.data(), static_cast<unsigned>(buffer.size()));
    return buffer.data();
  }

  const int started;

 private:
  static void* symbol(const char* name) {
    static void* const library = ::dlopen("libnvidia-ml.so.1", RTLD_NOW);  // NCCL goes on using it
    return library != nullptr ? ::dlsym(library, name) : nullptr;
  }
};

struct NvmlPciInfo {
  std::array<char, 16> legacy_bus_id;
  unsigned domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> bus_id;
};

void enter_nvlinks(GpuHealth& health, const Nvml& nvml, Nvml::Device device) {
  constexpr unsigned most_links = 36;
  constexpr int recoveries = 1;  // replays and CRC errors are routine
  for (unsigned link = 0; link < most_links; ++link) {
    int active = 0;
    if (nvml.call("nvmlDeviceGetNvLinkState", device, link, &active) != Nvml::success) continue;
    health.nvlinks = health.nvlinks.value_or(0) + (active != 0 ? 1 : 0);
    unsigned long long count = 0;
    nvml.call("nvmlDeviceGetNvLinkErrorCounter", device, link, recoveries, &count);
    if (count > 0) health.errors["NVLink recoveries"] += count;
  }
}

void enter_slowdowns(GpuHealth& health, const Nvml& nvml, Nvml::Device device) {
  constexpr unsigned long long by_hardware = 0x08, for_heat = 0x20 | 0x40, power_brake = 0x80;
  unsigned long long reasons = 0;
  int result = nvml.call("nvmlDeviceGetCurrentClocksEventReasons", device, &reasons);
  if (result == Nvml::no_such_function)
    result = nvml.call("nvmlDeviceGetCurrentClocksThrottleReasons", device, &reasons);
  if (result == Nvml::gpu_is_lost || result == Nvml::reset_required) health.fault = nvml.error_text(result);
  if ((reasons & for_heat) != 0) health.slowdowns.emplace_back("thermal slowdown");
  if ((reasons & power_brake) != 0) health.slowdowns.emplace_back("power brake");
  if ((reasons & by_hardware) != 0 && health.slowdowns.empty())
    health.slowdowns.emplace_back("hardware slowdown");
}

GpuHealth health_of(const Nvml& nvml, Nvml::Device device) {
  GpuHealth health{.uuid = nvml.text("nvmlDeviceGetUUID", device),
                   .name = nvml.text("nvmlDeviceGetName", device)};
  if (NvmlPciInfo pci{}; nvml.call("nvmlDeviceGetPciInfo_v3", device, &pci) == Nvml::success)
    health.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
  enter_nvlinks(health, nvml, device);
  enter_slowdowns(health, nvml, device);

  constexpr int uncorrected = 1, since_driver_loaded = 0;
  unsigned long long errors = 0;
  nvml.call("nvmlDeviceGetTotalEccErrors", device, uncorrected, since_driver_loaded, &errors);
  if (errors > 0) health.errors["uncorrectable ECC errors"] = errors;
  unsigned correctable_rows = 0, uncorrectable_rows = 0, pending = 0, failed = 0;
  nvml.call("nvmlDeviceGetRemappedRows", device, &correctable_rows, &uncorrectable_rows, &pending, &failed);
  if (pending != 0) health.fault = "a memory row waits for a reset to be remapped";
  if (failed != 0) health.fault = "a memory row could not be remapped";
  return health;
}

/// By address, since CUDA's UUID of a MIG instance is not the GPU's.
GpuHealth health_at(const Nvml& nvml, const std::string& address) {
  Nvml::Device device = nullptr;
  const int result = nvml.call("nvmlDeviceGetHandleByPciBusId_v2", address.c_str(), &device);
  if (result == Nvml::success) return health_of(nvml, device);
  return {.pci_address = address, .fault = result == Nvml::gpu_is_lost ? nvml.error_text(result) : ""};
}

}  // namespace

void ask_nvml(Process& process, bool of_all_gpus) {
  const Nvml nvml;
  if (nvml.started != Nvml::success) process.nvml_error = nvml.error_text(nvml.started);
  unsigned count = 0;
  if (nvml.started != Nvml::success || nvml.call("nvmlDeviceGetCount_v2", &count) != Nvml::success) return;
  process.visible_gpus = static_cast<int>(count);
  if (std::array<char, 80> driver{}; nvml.call("nvmlSystemGetDriverVersion", driver.data(),
                                               static_cast<unsigned>(driver.size())) == Nvml::success)
    process.versions["nvidia_driver"] = driver.data();

  if (!of_all_gpus) {
    for (const Gpu& gpu : process.gpus) process.gpu_health.push_back(health_at(nvml, gpu.pci_address));
    return;
  }
  for (unsigned index = 0; index < count; ++index) {
    Nvml::Device device = nullptr;
    const int result = nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &device);
    if (result == Nvml::success) process.gpu_health.push_back(health_of(nvml, device));
    if (result == Nvml::gpu_is_lost)
      process.gpu_health.push_back({.name = fmt::format("GPU {}", index), .fault = nvml.error_text(result)});
  }
}

std::vector<GpuHealth> ask_nvml_again(const std::vector<GpuHealth>& earlier) {
  if (earlier.empty()) return {};
  const Nvml nvml;
  std::vector<GpuHealth> later;
  for (const GpuHealth& before : earlier) {
    const bool can_ask = nvml.started == Nvml::success && !before.pci_address.empty();
    GpuHealth& now = later.emplace_back(can_ask ? health_at(nvml, before.pci_address) : before);
    for (const auto& [counter, count] : now.errors) {
      const std::uint64_t start = before.errors.contains(counter) ? before.errors.at(counter) : 0;
      if (count > start) now.new_errors[counter] = count - start;
    }
  }
  return later;
}

}  // namespace ncclbench

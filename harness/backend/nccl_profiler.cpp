#include "harness/backend/nccl_profiler.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <atomic>
#include <mutex>
#include <utility>

#include "harness/os/environment.hpp"
#include "results/common/text.hpp"

namespace ncclbench::backend {
namespace {

std::mutex profiler_mutex;
int* event_mask = nullptr;  // NCCL's own, which it reads at each call
std::optional<Algorithm> observed_algorithm;

/// NCCL reports "NVLS_TREE" where NCCL_ALGO takes "NVLSTree".
std::string as_in_settings(const char* reported) {
  std::string letters = lower_case(reported != nullptr ? reported : "");
  std::erase(letters, '_');
  for (const char* known : {"Tree", "Ring", "CollNetDirect", "CollNetChain", "NVLS", "NVLSTree", "PAT", "LL",
                            "LL128", "Simple"}) {
    if (lower_case(known) == letters) return known;
  }
  return letters.empty() || letters == "unknown" ? "" : printable(reported);
}

int init_profiler(void** context, int* mask, const char* /*communicator*/, std::uint64_t /*hash*/,
                  int /*nodes*/, int /*ranks*/, int /*rank*/, void* /*logger*/) {
  const std::scoped_lock lock(profiler_mutex);
  *context = nullptr;
  event_mask = mask;
  return 0;
}

int start_profiler_event(void* /*context*/, void** handle, profiler_v4::Event* event) {
  *handle = nullptr;
  if (event->type != profiler_v4::collective_event) return 0;
  const std::scoped_lock lock(profiler_mutex);
  if (!observed_algorithm && !as_in_settings(event->algorithm).empty())
    observed_algorithm = {as_in_settings(event->algorithm), as_in_settings(event->protocol), event->channels};
  return 0;
}

void set_event_mask(int events) {
  const std::scoped_lock lock(profiler_mutex);
  if (event_mask != nullptr) std::atomic_ref(*event_mask).store(events);
}

bool exports_profiler(const std::string& library) {
  // It stays loaded, since NCCL is about to load it too.
  void* const handle = ::dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  constexpr int highest_version = 16;
  for (int version = 1; handle != nullptr && version <= highest_version; ++version) {
    if (::dlsym(handle, fmt::format("ncclProfiler_v{}", version).c_str()) != nullptr) return true;
  }
  return false;
}

}  // namespace

profiler_v4::Plugin nccl_profiler() {
  return {.name = own_profiler_name,
          .init = init_profiler,
          .start_event = start_profiler_event,
          .stop_event = [](void* /*handle*/) { return 0; },
          .record_event_state = [](void* /*handle*/, int /*state*/, void* /*arguments*/) { return 0; },
          .finalize = [](void* /*context*/) { return 0; }};
}

std::string users_nccl_profiler(const Settings& settings) {
  if (const std::string named = value_of(settings, "NCCL_PROFILER_PLUGIN"); !named.empty())
    return "NCCL_PROFILER_PLUGIN=" + named;
  // Without one of its own, NCCL takes a profiler from the network's plug-in.
  std::vector<std::string> libraries{"libnccl-profiler.so"};
  const std::vector<std::string> networks = split(value_of(settings, "NCCL_NET_PLUGIN"), ",");
  if (networks.empty()) libraries.emplace_back("libnccl-net.so");
  for (const std::string& network : networks)
    libraries.insert(libraries.end(), {network, fmt::format("libnccl-net-{}.so", network)});
  const auto found = std::ranges::find_if(libraries, exports_profiler);
  return found == libraries.end() ? "" : *found;
}

void install_nccl_profiler() { os::set_variable_beside_threads("NCCL_PROFILER_PLUGIN", "STATIC_PLUGIN"); }

std::optional<Algorithm> observe_algorithm(const std::function<void()>& calls) {
  set_event_mask(profiler_v4::collective_event);
  calls();
  set_event_mask(0);
  const std::scoped_lock lock(profiler_mutex);
  return std::exchange(observed_algorithm, std::nullopt);
}

}  // namespace ncclbench::backend

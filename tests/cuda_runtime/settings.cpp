#include "tests/cuda_runtime/settings.hpp"

#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <sstream>
#include <string>

namespace emulated_cuda {
namespace {

[[noreturn]] void refuse_setting(const std::string& text) {
  std::fprintf(stderr, "emulated CUDA: '%s' is not a valid setting\n", text.c_str());
  std::_Exit(2);
}

std::optional<int> parse_count(const std::string& text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && *end == '\0' && value >= 0 ? std::optional(value) : std::nullopt;
}

int require_count(const std::string& text) {
  const std::optional<int> value = parse_count(text);
  if (!value) refuse_setting(text);
  return *value;
}

int count_in(const char* variable, int otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : require_count(text);
}

int launcher_rank() {
  for (const char* variable : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "RANK", "SLURM_PROCID"}) {
    if (std::getenv(variable) != nullptr) return count_in(variable, 0);
  }
  return 0;
}

/// As in CUDA, the list ends before its first entry that names no GPU.
std::vector<int> read_visible_gpus() {
  std::vector<int> gpus(static_cast<std::size_t>(count_in("EMULATED_CUDA_GPUS", 8)));
  std::iota(gpus.begin(), gpus.end(), 0);
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) return gpus;
  std::vector<int> visible;
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries, entry, ',');) {
    const int gpu = parse_count(entry).value_or(-1);
    if (gpu < 0 || gpu >= std::ssize(gpus)) break;
    visible.push_back(gpu);
  }
  return visible;
}

Fault read_fault() {
  const char* setting = std::getenv("EMULATED_CUDA_FAULT");
  std::istringstream items(setting == nullptr ? "" : setting);
  std::string item;
  if (!std::getline(items, item, ',')) return {};
  if (item != "stop" && item != "ecc") refuse_setting(item);

  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  Fault fault{.kind = item == "stop" ? FaultKind::stop : FaultKind::ecc};
  while (std::getline(items, item, ',')) {
    const std::string value = item.substr(item.find('=') + 1);
    if (item.starts_with("launch=")) {
      fault.launch = static_cast<std::uint64_t>(require_count(value));
    } else if (item.starts_with("gpu=")) {
      fault.gpu = require_count(value);
    } else if (item.starts_with("rank=")) {
      if (require_count(value) != launcher_rank()) fault.kind = FaultKind::none;
    } else if (item.starts_with("host=")) {
      if (value != host.data()) fault.kind = FaultKind::none;
    } else {
      refuse_setting(item);
    }
  }
  return fault;
}

}  // namespace

const Settings& settings() {
  static const auto* const once =
      new Settings{.visible_gpus = read_visible_gpus(),
                   .memory_bytes = static_cast<std::size_t>(count_in("EMULATED_CUDA_MEMORY_MB", 512)) << 20,
                   .delay = std::chrono::microseconds(count_in("EMULATED_CUDA_DELAY_US", 0)),
                   .fault = read_fault()};
  return *once;
}

}  // namespace emulated_cuda

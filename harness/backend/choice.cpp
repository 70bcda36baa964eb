#include "harness/backend/choice.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <numeric>

#include "results/common/files.hpp"
#include "results/common/text.hpp"

namespace ncclbench::backend {

bool has_nvidia_hardware() {
  namespace fs = std::filesystem;
  std::error_code ignored;
  for (const char* sign : {"/dev/nvidiactl", "/proc/driver/nvidia/gpus", "/usr/lib/wsl/lib/libcuda.so.1"}) {
    if (fs::exists(sign, ignored)) return true;
  }
  // A container that was given no GPU still sees the machine's PCI devices.
  for (const fs::directory_entry& device : fs::directory_iterator("/sys/bus/pci/devices", ignored)) {
    const bool nvidia = read_file(device.path() / "vendor").value_or("").starts_with("0x10de");
    if (nvidia && read_file(device.path() / "class").value_or("").starts_with("0x03")) return true;
  }
  return false;
}

BackendChoice choose_backend(const BackendRequest& request, bool nvidia_hardware) {
  const bool wants_gpus = request.memory ? *request.memory == MemoryKind::cuda : nvidia_hardware;
  const BackendKind backend_kind = request.backend_kind.value_or(
      wants_gpus || !request.nccl_library.empty() ? BackendKind::nccl : BackendKind::mpi);
  return {backend_kind,
          request.memory.value_or(backend_kind == BackendKind::nccl ? MemoryKind::cuda : MemoryKind::host)};
}

std::vector<int> choose_gpus(const BackendRequest& request, int local_index, int visible) {
  const int wanted = request.ranks_per_process();
  // A launcher that binds GPUs shows each process just its own. If they are the same ones, the UUIDs will
  // tell.
  const int first = request.first_gpu.value_or(visible == wanted ? 0 : local_index * wanted);
  if (first + wanted > visible) {
    throw InputError(fmt::format(
        "the ranks of this host need {} or more, and it shows {}. Start fewer processes per host, or check "
        "-g, -t, CUDA_VISIBLE_DEVICES and NCCL_TESTS_DEVICE",
        count_of(static_cast<std::size_t>(first) + static_cast<std::size_t>(wanted), "GPU"), visible));
  }
  std::vector<int> gpus(static_cast<std::size_t>(wanted));
  std::iota(gpus.begin(), gpus.end(), first);
  return gpus;
}

}  // namespace ncclbench::backend

#include "harness/inventory/host.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdlib>

#include "harness/inventory/container.hpp"
#include "harness/inventory/interfaces.hpp"
#include "harness/os/environment.hpp"
#include "harness/os/kernel_names.hpp"
#include "results/common/files.hpp"
#include "results/common/hash.hpp"
#include "results/common/text.hpp"

namespace ncclbench::inventory {
namespace {

/// A hash of the boot id, which is no use for telling which machine it was.
std::string machine_id() {
  return fmt::format(
      "{:012x}",
      stable_hash(read_file("/proc/sys/kernel/random/boot_id").value_or(os::kernel_names().nodename)) >> 16);
}

std::optional<Filesystem> filesystem_at(const std::string& path) {
  struct statvfs status {};
  // A tmpfs without a limit has no blocks.
  if (::statvfs(path.c_str(), &status) != 0 || status.f_blocks == 0) return std::nullopt;
  return Filesystem{status.f_blocks * status.f_frsize, status.f_bavail * status.f_frsize};
}

/// Slurm gives each task "spine.leaf.node". A launcher may pass one node's value to all, and a switch's name
/// may hold dots, in which case the whole path names the leaf.
std::string leaf_from_slurm(const std::string& node) {
  const std::string address = os::environment({"SLURM_TOPOLOGY_ADDR"});
  const std::size_t levels = split(os::environment({"SLURM_TOPOLOGY_ADDR_PATTERN"}), ".").size();
  for (const std::string& name : {node, node.substr(0, node.find('.'))}) {
    if (!address.ends_with("." + name)) continue;
    const std::string path = printable(address.substr(0, address.size() - name.size() - 1));
    return split(path, ".").size() + 1 == levels ? path.substr(path.rfind('.') + 1) : path;
  }
  return "";
}

}  // namespace

Host describe_host() {
  const utsname names = os::kernel_names();
  Host host{.node = os::environment({"NCCLBENCH_NODE", "SLURMD_NODENAME"}),
            .hostname = names.nodename,
            .machine = machine_id(),
            .kernel = names.release,
            .cpu_count = static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN)),
            .shm = filesystem_at("/dev/shm"),
            .tmp = filesystem_at(os::environment({"TMPDIR", "TEMP", "TMP"})),
            .interfaces = list_interfaces()};
  if (host.node.empty()) host.node = host.hostname;
  host.name = host.node;
  host.leaf = leaf_from_slurm(host.node);
  if (!host.tmp) host.tmp = filesystem_at("/tmp");
  if (double load = 0; ::getloadavg(&load, 1) == 1) host.load_average = load;
  host.container = describe_container(host, "/");
  return host;
}

std::string network_stack_id() {
  struct stat status {};
  if (::stat("/proc/self/ns/net", &status) != 0)
    return fmt::format("{}-{}", machine_id(), os::kernel_names().nodename);
  return fmt::format("{}-{}", machine_id(), status.st_ino);
}

}  // namespace ncclbench::inventory

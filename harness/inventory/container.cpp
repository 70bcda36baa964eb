#include "harness/inventory/container.hpp"

#include <unistd.h>

#include "harness/os/environment.hpp"
#include "results/common/files.hpp"
#include "results/common/text.hpp"

namespace ncclbench::inventory {
namespace {

bool is_marked(const std::filesystem::path& root, const char* mark) {
  return ::access((root / mark).c_str(), F_OK) == 0;
}

/// The line of the mount table that describes "/".
std::string root_mount(const std::filesystem::path& root) {
  for (const std::string& line : split(read_file(root / "proc/self/mountinfo").value_or(""), "\n")) {
    const std::vector<std::string> fields = split(line, " ");
    if (fields.size() > 4 && fields[4] == "/") return line;
  }
  return "";
}

/// Files count as well as variables, since a rank that sshd started has lost the container's environment.
std::string container_runtime(const std::filesystem::path& root) {
  // These two come first: they run images that were made from Docker containers, marks included.
  if (is_marked(root, ".singularity.d")) return "apptainer";
  const std::string mount = root_mount(root);
  if (contains(mount, "enroot") || !os::environment({"ENROOT_PID"}).empty()) return "enroot";
  if (!os::environment({"KUBERNETES_SERVICE_HOST"}).empty() ||
      is_marked(root, "var/run/secrets/kubernetes.io") ||
      contains(read_file(root / "etc/hosts").value_or(""), "Kubernetes-managed"))
    return "kubernetes";
  if (is_marked(root, "run/.containerenv")) return "podman";
  if (is_marked(root, ".dockerenv")) return "docker";
  if (contains(mount, "containerd")) return "containerd";
  return std::string(
      trim(read_file(root / "run/systemd/container").value_or(os::environment({"container"}))));
}

std::string container_network(const Host& host, const std::filesystem::path& root) {
  // Only the machine's first network namespace has this setting.
  if (is_marked(root, "proc/sys/net/core/netdev_max_backlog")) return "host";
  for (const Interface& interface : host.interfaces) {
    if (!interface.up || interface.addresses.empty()) continue;
    switch (interface.kind) {
      case InterfaceKind::loopback:
      case InterfaceKind::other: continue;
      case InterfaceKind::veth: return "bridge";
      case InterfaceKind::macvlan: return "macvlan";
      case InterfaceKind::tunnel: return "user-mode";
      default: return "host";
    }
  }
  return "none";
}

}  // namespace

std::optional<Container> describe_container(const Host& host, const std::filesystem::path& root) {
  Container container{.runtime = container_runtime(root)};
  if (container.runtime.empty()) return std::nullopt;
  container.network = container_network(host, root);
  if (container.runtime == "kubernetes") {
    container.pod = os::environment({"POD_NAME"});
    // On the host's network, a pod has the node's name.
    if (container.pod.empty() && container.network != "host") container.pod = host.hostname;
  }
  return container;
}

}  // namespace ncclbench::inventory

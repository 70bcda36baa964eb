#include "bench/matrix/workers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "results/common/error.hpp"

namespace ncclbench::matrix {
namespace {

Argv device_flags(const ContainerConfig& config) {
  Argv flags{"--shm-size", "1g"};
  if (config.gpus)
    flags += config.engine == "podman" ? Argv{"--device", "nvidia.com/gpu=all"} : Argv{"--gpus", "all"};
  if (config.rdma)
    flags += {"--device", "/dev/infiniband", "--cap-add", "IPC_LOCK", "--ulimit", "memlock=-1"};
  return flags;
}

/// Each container's first rank would otherwise take the machine's first GPU.
Argv share_of_gpus(int first, int count) {
  std::vector<int> gpus(static_cast<std::size_t>(count));
  std::iota(gpus.begin(), gpus.end(), first);
  return {"--env", fmt::format("CUDA_VISIBLE_DEVICES={}", fmt::join(gpus, ","))};
}

}  // namespace

std::vector<WorkerContainer> workers_for(const ContainerConfig& config, const launcher::Hostfile& hostfile,
                                         const std::string& tag, Seconds lifetime) {
  std::vector<launcher::ListedHost> hosts = hostfile.hosts;
  if (hosts.empty()) hosts.push_back({.name = "localhost"});
  // Within one container no network would be measured.
  const int per_host = config.per_host.value_or(hosts.size() == 1 && hosts[0].slots != 1 ? 2 : 1);
  const bool on_host_network = config.network == "host";
  const std::string& engine = config.engine;

  std::vector<WorkerContainer> workers;
  for (const launcher::ListedHost& host : hosts) {
    const int slots = host.slots.value_or(per_host);
    if (slots < per_host)
      throw InputError(fmt::format("{} has {} slots, too few for {} containers", host.name, slots, per_host));
    for (int place = 0; place < per_host; ++place) {
      const int first_slot = slots * place / per_host;
      const launcher::ListedHost in_job{.name = fmt::format("worker{}", workers.size() + 1),
                                        .slots = slots * (place + 1) / per_host - first_slot};
      const std::string name = fmt::format("ncclbench-{}-{}", tag, in_job.name);
      const int port = config.ssh_port + (on_host_network ? place : 0);

      Argv start{engine, "run", "--detach", "--rm", "--name", name, "--label", "ncclbench.matrix=" + tag};
      start +=
          {"--network", config.network, "--hostname", in_job.name, "--env", "NCCLBENCH_NODE=" + host.name};
      start += device_flags(config);
      if (config.gpus && per_host > 1) start += share_of_gpus(first_slot, *in_job.slots);
      start += config.arguments;
      start += {config.image,         "worker",     "--port",
                std::to_string(port), "--lifetime", fmt::format("{:.0f}", lifetime.count())};

      Argv identity{engine, "exec", name, "ncclbench-entry", "card"};
      if (on_host_network) identity += {hosts.size() == 1 ? "127.0.0.1" : host.name};
      // podman would wait ten seconds for the container to stop by itself.
      const Argv at_once = engine == "podman" ? Argv{"--time", "0"} : Argv{};
      workers.push_back({.host = host,
                         .in_job = in_job,
                         .start = start,
                         .identity = identity,
                         .trust = {engine, "exec", "--interactive", name, "ncclbench-entry", "trust"},
                         .remove = Argv{engine, "rm", "--force"} + at_once + Argv{name},
                         .enter = {engine, "exec", name}});
    }
  }
  return workers;
}

}  // namespace ncclbench::matrix

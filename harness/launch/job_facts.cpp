// The part of `Job` that opens the backend, gathers the facts, and refuses a run that cannot work.

#include <set>

#include "harness/control/exchange_json.hpp"
#include "harness/launch/job.hpp"
#include "harness/probe/host.hpp"
#include "harness/probe/nvml.hpp"
#include "harness/probe/process.hpp"
#include "harness/probe/rdma_ports.hpp"
#include "harness/probe/sysfs.hpp"
#include "harness/probe/topology.hpp"
#include "results/diagnose/catalogue.hpp"
#include "results/diagnose/predict/prediction.hpp"
#include "results/model/report_json.hpp"
#include "results/support/files.hpp"
#include "results/support/ranges.hpp"

namespace ncclbench {
namespace {

void require_one_backend(const std::vector<std::string>& choices) {
  std::map<std::string, std::vector<int>> choosers;
  for (std::size_t index = 0; index < choices.size(); ++index)
    choosers[choices[index]].push_back(static_cast<int>(index));
  if (choosers.size() == 1) return;
  std::string message = "the ranks would measure different things:";
  for (const auto& [choice, ranks] : choosers)
    message += fmt::format(" {} on {};", choice, format_ranks(ranks));
  throw InputError(message + " give every rank the same --backend and --buffers, or every host its GPUs");
}

/// Where nothing can be near or far, hwloc's start-up is saved.
bool has_topology_to_tell(const Host& host) {
  const std::string nodes = read_attribute("/sys/devices/system/node/online");
  return !host.rdma_ports.empty() || has_nvidia_hardware() || nodes.size() > 1;
}

}  // namespace

/// RDMA that is set up wrongly hangs MPI_Init, and then no facts are ever exchanged.
void Job::enter_own_rdma() {
  std::vector<RdmaPort> ports = list_rdma_ports();
  if (ports.empty()) return;
  Host host = describe_host();
  host.rdma_ports = std::move(ports);
  Process self = describe_process();
  self.index = launcher_.rank;
  self.host = host.name;
  record_.update([&](Report& report) {
    report.hosts = {host};
    report.processes.at(static_cast<std::size_t>(launcher_.rank)) = self;
  });
}

void Job::ask_about_gpus(Process& self) const {
  const bool is_lone_doctor = !options_.measures && everyone().processes().size() == 1;
  if (backend_.choice.mover == Mover::nccl || backend_.choice.memory == Memory::cuda)
    ask_nvml(self, self.gpus.empty() || is_lone_doctor);
}

void Job::gather_facts() {
  agree([&] {
    if (!options_.refusal.empty()) throw InputError(options_.refusal);
    if (everyone().leads() && !options_.json_path.empty()) require_writable(options_.json_path);
  });
  const BackendChoice choice = backend_.choice;
  const auto choices =
      all_gather(everyone(), fmt::format("{} with {} buffers", name(choice.mover), name(choice.memory)));
  agree([&] { require_one_backend(choices); });

  Host host = describe_host();
  placement_ = find_placement(everyone(), host);
  host.name = placement_.host;
  host.rdma_ports = list_rdma_ports();
  try_verbs(host.rdma_ports);
  look_for_gpudirect(host);
  if (placement_.first_on_host && has_topology_to_tell(host)) discover_topology(host);
  Process self = describe_process();
  self.index = everyone().self();
  self.host = host.name;
  self.options = options_.heading.options;
  self.options["command"] = options_.heading.kind;
  self.versions["ncclbench"] = NCCLBENCH_VERSION;
  self.versions["mpi"] = mpi_version();
  observer_.watch_sockets();
  observer_.watch_ports(host.rdma_ports);

  std::vector<Event> faults;
  agree([&] { open_backend(self, faults); });
  ask_about_gpus(self);
  self.predicted = predict(host, self);

  Report report = record_.copy();
  gather_roster(report, everyone(), self, placement_.first_on_host ? &host : nullptr);
  report.events = concatenate(everyone(), std::move(faults));
  record_.update([&](Report& kept) { kept = std::move(report); });
}

void Job::open_backend(Process& self, std::vector<Event>& faults) {
  // Without a GPU in the machine, a command that only looks still judges NCCL's settings.
  const bool needs_gpus = options_.measures || has_nvidia_hardware();
  try {
    if (options_.measures && !options_.tolerates_sick_hosts && backend_.choice.mover == Mover::nccl)
      observer_.capture_nccl_log(self.settings, options_.text());
    if (needs_gpus) backend_.take_gpus(self, placement_.local_index);
    backend_.load_library(self);
  } catch (const InputError& fault) {
    const auto* known = dynamic_cast<const SetupError*>(&fault);
    const bool too_few_gpus =
        options_.tolerates_sick_hosts && backend_.choice.memory == Memory::cuda && self.gpus.empty();
    if (known == nullptr && !too_few_gpus) throw;
    if (!needs_gpus) return;
    faults.push_back({.kind = known != nullptr ? known->finding_id : "container.no-gpu",
                      .host = self.host,
                      .rank = self.index * backend_.request.ranks_per_process(),
                      .text = fault.what()});
  }
}

void Job::refuse_what_must_fail() {
  const Report report = record_.copy();
  std::set<std::string> without_backend;
  for (const Event& event : report.events) without_backend.insert(event.host);
  const std::size_t most_sick = options_.tolerates_sick_hosts ? report.hosts.size() - 1 : 0;
  if (without_backend.size() > most_sick) throw Refusal{ExitCode::bad_input};

  const auto dooms = [&](const Finding& finding) {
    const bool spares_others = !finding.hosts.empty() && finding.hosts.size() <= most_sick &&
                               finding.id != "run.collective-mismatch";
    return finding.severity == Severity::error && !spares_others;
  };
  const Findings findings = everyone().leads() ? diagnose(report) : Findings();
  if (broadcast(everyone(), std::any_of(findings.begin(), findings.end(), dooms)))
    throw Refusal{ExitCode::unfinished};
}

}  // namespace ncclbench

#include "harness/inspect/host_inspection.hpp"

#include <fmt/format.h>

#include "harness/inspect/dump_request.hpp"
#include "harness/inspect/process_samples.hpp"
#include "harness/inspect/rank_traffic.hpp"
#include "harness/inspect/ras_client.hpp"
#include "harness/inventory/host.hpp"
#include "harness/inventory/rdma_ports.hpp"
#include "harness/inventory/sysfs.hpp"
#include "harness/monitor/port_traffic.hpp"
#include "harness/monitor/rdma_counters.hpp"
#include "harness/monitor/tcp_counters.hpp"
#include "harness/os/process_tree.hpp"
#include "harness/os/subprocess.hpp"
#include "results/analysis/rails.hpp"
#include "results/common/parallel.hpp"
#include "results/common/text.hpp"
#include "results/dumps/inspections.hpp"

namespace ncclbench::inspect {
namespace {

/// Management packets and a mounted file system move a little on any port.
constexpr double least_rdma_bytes_per_s = 1e6;
constexpr Seconds dump_patience{5};

std::string find_py_spy() {
  const std::string on_path = os::find_program("py-spy");
  return on_path.empty() ? os::find_program(os::installation_prefix() / "bin/py-spy") : on_path;
}

/// The file systems and the container are this program's, and need not be the job's.
Host describe_job_host(bool is_own_network) {
  Host host = inventory::describe_host();
  host.shm = host.tmp = std::nullopt;
  host.container.reset();
  if (!is_own_network) host.name = host.node = host.hostname;
  host.rdma_ports = inventory::list_rdma_ports();
  host.cxi_devices = inventory::list_names("/sys/class/cxi");
  return host;
}

/// Watches the ranks of one network namespace.
class HostInspection {
 public:
  HostInspection(std::vector<RankProcess> ranks, const InspectOptions& options, Report& report)
      : ranks_(std::move(ranks)), options_(options), report_(report), py_spy_(find_py_spy()) {
    for (const RankProcess& process : ranks_) samples_.emplace_back(process.pid, py_spy_);
  }

  /// Where the network cannot be entered, only the processes are watched.
  void run(bool sees_network) {
    sees_network_ = sees_network;
    Host& host =
        report_.hosts.emplace_back(describe_job_host(!sees_network || ranks_.front().is_in_own_network()));
    std::vector<pid_t> pids;
    for (const RankProcess& process : ranks_) pids.push_back(process.pid);
    std::optional<RasClient> ras;
    if (options_.asks_ras && sees_network) ras.emplace(ranks_, list_tcp_sockets(), report_.notes);
    // RAS's own traffic stays outside the window.
    if (ras) ras->query(is_any_rank_stopped());

    const TcpSockets before = list_sockets();
    const monitor::RdmaCounters ports(host.rdma_ports, monitor::counters_sysfs(), pids);
    const auto start = Clock::now();
    const int rounds = std::clamp(static_cast<int>(options_.duration.count()), 3, 10);
    for (int round = 0; round <= rounds; ++round) {
      std::this_thread::sleep_until(start + options_.duration * round / rounds);
      in_parallel(samples_.size(), 8, [&](std::size_t place) { samples_[place].take(); });
    }
    for (RankProcess& process : ranks_) list_descriptors(process);
    const TcpSockets after = list_sockets();
    seconds_ = Seconds(Clock::now() - start).count();
    monitor::record_port_use(host, ports.use());
    record_ranks(before, after);

    if (options_.asks_for_dumps) add_dumps();
    if (ras) {
      ras->query(is_any_rank_stopped());
      add_ras_state(ras->job_state());
    }
    add_ranks_that_are_gone();
    note_what_was_not_seen();
  }

 private:
  TcpSockets list_sockets() const { return sees_network_ ? list_tcp_sockets() : TcpSockets(); }

  bool is_any_rank_stopped() const {
    return std::ranges::any_of(ranks_, [&](const RankProcess& process) {
      const std::vector<std::string> status = os::status_of(process.pid);
      return status.empty() || contains("TtZ", status.front()) ||
             process.number_in("LOCAL_WORLD_SIZE") > std::ssize(ranks_);
    });
  }

  /// What the ports that the job has open have sent. Unknown where one of them shows no counters.
  std::optional<std::uint64_t> rdma_bytes() const {
    std::uint64_t sent = 0;
    for (const RdmaPort& port : report_.hosts.front().rdma_ports) {
      if (!port.use || !port.use->opened || !port.is_active()) continue;
      if (!port.use->sent_bytes) return std::nullopt;
      sent += *port.use->sent_bytes;
    }
    return sent;
  }

  void record_ranks(const TcpSockets& before, const TcpSockets& after) {
    const Host& host = report_.hosts.front();
    std::vector<RankTraffic> traffic;
    for (const RankProcess& process : ranks_)
      traffic.push_back(traffic_between(before, after, seconds_, process, host));
    const bool has_open_port = std::ranges::any_of(
        host.rdma_ports, [](const RdmaPort& port) { return port.use && port.use->opened; });
    const bool rdma_moved = static_cast<double>(rdma_bytes().value_or(0)) > least_rdma_bytes_per_s * seconds_;
    const bool tcp_moved = std::ranges::any_of(traffic, &RankTraffic::has_moved);

    JobState& job = report_.job_state.emplace(JobState{
        .size = ranks_.front().size, .uses_gpus = std::ranges::any_of(ranks_, &RankProcess::has_gpu)});
    for (std::size_t place = 0; place < ranks_.size(); ++place) {
      const RankProcess& process = ranks_[place];
      RankState& rank =
          job.ranks.emplace_back(RankState{.rank = process.rank, .host = host.name, .pid = process.pid});
      samples_[place].conclude(rank);
      rank.idle_s = traffic[place].idle_s;
      // On one host the data stays off the ports, however many are open.
      if (has_open_port)
        rank.idle_s = rdma_bytes() && job.size > std::ssize(ranks_) ? std::optional(seconds_) : std::nullopt;
      if (rdma_moved || traffic[place].has_moved) rank.idle_s = 0;

      Process& own = report_.processes.emplace_back(Process{.index = static_cast<int>(place),
                                                            .host = host.name,
                                                            .pid = process.pid,
                                                            .options = {{"command", report_.kind}},
                                                            .settings = process.settings,
                                                            .nccl_library = printable(process.nccl_library),
                                                            .hostname = host.hostname});
      // A job that stands still shows its NICs by what they have carried so far.
      own.connections = tcp_moved || rdma_moved ? traffic[place].in_window : traffic[place].in_total;
      own.listens_on = traffic[place].listens_on;
      own.payload_bytes = rdma_moved ? *rdma_bytes() / ranks_.size() : 0;
      for (const Connection& connection : own.connections) {
        if (connection.interface != "lo" && (tcp_moved || !has_open_port))
          *own.payload_bytes += connection.sent_bytes;
      }
      report_.ranks.push_back({.rank = process.rank.value_or(own.index),
                               .host = host.name,
                               .process = own.index,
                               .traffic = monitor::traffic_of(own.connections)});
    }
    std::ranges::sort(report_.ranks, {}, &Rank::rank);
    monitor::record_rdma_traffic(report_);
    if (tcp_moved && std::ranges::none_of(samples_, &ProcessSamples::has_run))
      report_.notes.emplace_back(
          "data moved while the ranks' main threads slept throughout. That is one long call, work in other "
          "threads, or a heartbeat beside a job that hangs");
    if (rdma_moved && !tcp_moved)
      report_.notes.emplace_back(
          "only the RDMA ports show that the job moves, and they count storage and other jobs too. If it "
          "prints nothing, add --dump or --ras");

    const RankProcess& first = ranks_.front();
    report_.launcher = first.launcher;
    report_.job_id = first.job;
    report_.backend = first.has_torch               ? (first.has_gpu() ? "nccl" : "gloo")
                      : !first.nccl_library.empty() ? "nccl"
                                                    : "mpi";
  }

  void add_dumps() {
    std::vector<RankProcess> running;
    for (std::size_t place = 0; place < ranks_.size(); ++place) {
      if (report_.job_state->ranks[place].contact == Contact::answered) running.push_back(ranks_[place]);
    }
    JobState dumped = request_dumps(running, dump_patience, report_.notes);
    for (RankState& rank : dumped.ranks) rank.host = report_.hosts.front().name;
    merge(*report_.job_state, std::move(dumped));
  }

  /// RAS sees the whole job, also where its data stays on NVLink.
  void add_ras_state(JobState counted) {
    for (RankState& rank : report_.job_state->ranks) {
      if (counted.movement == Movement::moving) rank.idle_s = 0;
      if (counted.movement == Movement::still) rank.idle_s = std::max(rank.idle_s.value_or(0), seconds_);
    }
    dumps::name_hosts(counted, report_);
    merge(*report_.job_state, std::move(counted));
  }

  /// torchrun gives a host consecutive ranks, and none connects before all have started.
  void add_ranks_that_are_gone() {
    const RankProcess& first = ranks_.front();
    const std::optional<int> place = first.number_in("LOCAL_RANK");
    const int count = first.number_in("LOCAL_WORLD_SIZE").value_or(0);
    if (!first.rank || !place || first.launcher != "torchrun" || !first.has_own_listener ||
        report_.processes.front().connections.empty())
      return;
    JobState gone;
    for (int rank = std::max(*first.rank - *place, 0);
         rank < std::min(*first.rank - *place + count, *first.size); ++rank) {
      if (std::ranges::find(ranks_, rank, &RankProcess::rank) == ranks_.end())
        gone.ranks.push_back(
            {.rank = rank,
             .host = report_.hosts.front().name,
             .contact = Contact::gone,
             .contact_detail = "has no process any more, while its host's other ranks have"});
    }
    merge(*report_.job_state, std::move(gone));
  }

  void note_what_was_not_seen() {
    std::vector<std::string>& notes = report_.notes;
    if (!sees_network_)
      notes.emplace_back(
          "the ranks are in a container whose network this user may not enter, so their traffic is unknown: "
          "run this inside it, or as root");
    if (py_spy_.empty() && ranks_.front().has_torch)
      notes.emplace_back(
          "py-spy is not installed, or not on the PATH of a remote shell, so stacks are missing, and a rank "
          "that is stuck in its own code is hard "
          "to tell from one that waits: pip install py-spy");
    const auto failed = std::ranges::find_if(
        samples_, [](const ProcessSamples& each) { return !each.stack_failure().empty(); });
    if (failed != samples_.end())
      notes.push_back(
          fmt::format("py-spy gave no stack, so where that rank is stays unknown. It needs root, or a "
                      "container with SYS_PTRACE. It said: {}",
                      failed->stack_failure()));
    if (!rdma_bytes())
      notes.push_back(fmt::format("the RDMA ports show no counters, so their traffic is unknown; {}",
                                  analysis::how_to_get_rdma_counters));
    if (!ranks_.front().rank)
      notes.emplace_back(
          "the ranks have no number in their environment, so they are named by pid, and the report's list "
          "counts them in that order");
  }

  std::vector<RankProcess> ranks_;
  const InspectOptions& options_;
  Report& report_;
  std::string py_spy_;
  std::vector<ProcessSamples> samples_;
  bool sees_network_ = true;
  double seconds_ = 0;
};

}  // namespace

std::vector<Report> inspect_this_machine(const InspectOptions& options) {
  Report blank{.status = Status::ok,
               .kind = "inspect",
               .tool = "ncclbench",
               .tool_version = NCCLBENCH_VERSION,
               .started_at = format_time(std::chrono::system_clock::now()),
               .duration_s = options.duration.count()};
  std::map<std::string, std::vector<RankProcess>> by_network;
  for (RankProcess& process : find_ranks(options.job, blank.notes))
    by_network[process.network_namespace].push_back(std::move(process));

  std::vector<Report> reports(by_network.size(), blank);
  in_parallel(reports.size(), reports.size(), [&](std::size_t place) {
    const std::vector<RankProcess>& ranks =
        std::next(by_network.begin(), static_cast<std::ptrdiff_t>(place))->second;
    InspectOptions own = options;
    own.asks_ras &= place == 0;
    HostInspection inspection(ranks, own, reports[place]);
    if (!in_network_of(ranks.front(), [&] { inspection.run(true); })) inspection.run(false);
  });
  // Among those of other hosts, a host without ranks shows that some are gone.
  const bool has_own_ranks = std::ranges::any_of(
      by_network, [](const auto& entry) { return entry.second.front().is_in_own_network(); });
  if (!has_own_ranks && (by_network.empty() || options.job.pids.empty()))
    reports.emplace_back(blank).hosts = {describe_job_host(true)};
  return reports;
}

}  // namespace ncclbench::inspect

#include "bench/inspect/remote_inspection.hpp"

#include <fmt/format.h>

#include "harness/launcher/captured.hpp"
#include "harness/launcher/remote.hpp"
#include "harness/os/process_tree.hpp"
#include "harness/os/subprocess.hpp"
#include "results/common/messages.hpp"
#include "results/common/parallel.hpp"
#include "results/common/ranges.hpp"
#include "results/common/text.hpp"

namespace ncclbench::inspect {
namespace {

constexpr Seconds login_timeout{5};
constexpr Seconds most_time_beyond_window{45};
constexpr std::size_t most_hosts_at_once = 128;

/// A host may have this program at the same path, or on its PATH.
Argv command_for_host(const InspectOptions& options, bool is_first) {
  Argv words{"sh",
             "-c",
             R"(program=$0; [ -x "$program" ] || program=ncclbench; exec "$program" "$@")",
             os::own_program(),
             "inspect",
             "--json",
             "-",
             "--duration",
             fmt::format("{}s", options.duration.count())};
  if (!options.job.name.empty()) words += {"--only", options.job.name};
  if (options.asks_for_dumps) words += {"--dump"};
  if (options.asks_ras && is_first) words += {"--ras"};  // one rank answers for the whole job
  return words;
}

/// A pid means something only on this host, so the others are given the name of its job.
void name_job_of_pids(InspectOptions& options) {
  if (options.job.pids.empty()) return;
  std::vector<std::string> notes;
  const std::vector<RankProcess> ranks = find_ranks(options.job, notes);
  if (ranks.empty()) throw InputError("--pid: this process is not of that job");
  options.job = {.name = ranks.front().job};
}

std::vector<Report> inspect_each(const std::vector<launcher::ListedHost>& hosts,
                                 const InspectOptions& options,
                                 const std::function<Argv(const launcher::ListedHost&, const Argv&)>& reach) {
  if (options.asks_ras)
    print_message(
        "warning: a RAS query can crash NCCL 2.26 to 2.29; the notes say whether this job has one of those");
  std::vector<Report> reports(hosts.size());
  in_parallel(hosts.size(), most_hosts_at_once, [&](std::size_t place) {
    const os::ChildResult result = os::run_child(reach(hosts[place], command_for_host(options, place == 0)),
                                                 {.limit = options.duration + most_time_beyond_window});
    if (std::optional<Report> report = launcher::captured_report(result.out)) {
      reports[place] = std::move(*report);
    } else {
      reports[place].notes = {fmt::format("{} was not inspected, so its ranks are unknown: {}",
                                          hosts[place].name, result.reason())};
    }
  });
  return reports;
}

}  // namespace

std::vector<Report> inspect_hosts(const launcher::Hostfile& hostfile, InspectOptions options) {
  name_job_of_pids(options);
  return inspect_each(hostfile.hosts, options, [](const launcher::ListedHost& host, const Argv& command) {
    if (launcher::locate_host(host, login_timeout).is_local) return command;
    return launcher::is_reached_by_srun(host) ? launcher::over_srun(host, command)
                                              : launcher::over_ssh(host, command, login_timeout);
  });
}

std::vector<Report> inspect_slurm_job(const std::string& id, InspectOptions options) {
  if (os::find_program("squeue").empty())
    throw InputError("--job needs Slurm's squeue and srun, which are not on PATH");
  const os::ChildResult listed =
      os::run_child({"squeue", "--noheader", "--jobs=" + id, "--format=%A %N"}, {.limit = Seconds(30)});
  const std::vector<std::string> words = split(listed.out, " \n");
  if (!listed.succeeded()) throw InputError(fmt::format("--job {}: {}", id, listed.reason()));
  if (words.size() != 2)
    throw InputError(fmt::format(
        "--job {}: {}", id, words.size() < 2 ? "it is not running" : "it is several jobs; name one of them"));

  name_job_of_pids(options);
  if (options.job.name.empty()) options.job.name = words[0];
  std::vector<launcher::ListedHost> hosts;
  for (const std::string& name : parse_host_list(words[1])) hosts.push_back({name});
  return inspect_each(hosts, options, [&](const launcher::ListedHost& host, const Argv& command) {
    return launcher::over_srun(host, Argv{"--jobid=" + words[0]} + command);
  });
}

}  // namespace ncclbench::inspect

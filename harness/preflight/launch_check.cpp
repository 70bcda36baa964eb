#include "harness/preflight/launch_check.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "harness/environment.hpp"
#include "harness/parallel.hpp"
#include "harness/preflight/way_back.hpp"
#include "harness/spawn/mpiexec.hpp"
#include "harness/spawn/remote.hpp"
#include "results/launch/obstacles.hpp"
#include "results/support/text.hpp"

namespace ncclbench {
namespace {

constexpr std::size_t logins_at_once = 200;  // each holds three of the usual 1,024 descriptors

/// What an interpreter or a framework looks for, beside the libraries' settings.
Words variables_of_frameworks() {
  Words names{"PATH"};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string name = split(*variable, "=").at(0);
    for (const char* prefix : {"PYTHONPATH", "HOROVOD_", "TORCH_NCCL_", "MASTER_ADDR", "MASTER_PORT"}) {
      if (name.starts_with(prefix)) names.push_back(name);
    }
  }
  return names;
}

Needs needs_of(const Words& command) {
  Needs needs{.command = command.empty() ? Words{own_program()} : command,
              .folder = std::filesystem::current_path(),
              .ncclbench = own_program(),
              .inherited = {{"LD_LIBRARY_PATH", environment({"LD_LIBRARY_PATH"})}}};
  needs.program = find_program(needs.command[0]);
  std::error_code ignored;
  needs.is_ncclbench = std::filesystem::equivalent(needs.program, needs.ncclbench, ignored);
  if (needs.program.empty()) needs.program = needs.command[0];  // a login node may lack it

  const auto argument = std::find_if(needs.command.begin() + 1, needs.command.end(),
                                     [](const std::string& word) { return !word.starts_with('-'); });
  if (argument != needs.command.end() && !needs.is_ncclbench &&
      (std::filesystem::is_regular_file(*argument, ignored) || argument->ends_with(".py")))
    needs.script = *argument;
  return needs;
}

bool sets_prefix_itself(const Mpiexec& mpiexec) {
  if (mpiexec.family != Mpiexec::Family::open_mpi_4 || mpiexec.command.starts_with('/')) return true;
  const ChildResult info = run_child({mpiexec.folder + "/ompi_info", "--parsable"}, {.limit = Seconds(5)});
  return contains(info.out, "mpirun:prefix_by_default:yes");
}

void run_script(Login& login, const std::string& script, Seconds patience) {
  const Words shell{"sh", "-s"};
  const ChildResult result = run_child(login.is_local ? shell : over_ssh(login.host, shell, patience),
                                       {.limit = 2 * patience + Seconds(2), .input = script});
  login.answers.merge(read_answers(result.out));
  if (login.answers.erase("end") > 0) return;
  login.refusal =
      result.timed_out ? "the login does not end: look for a prompt or a stale mount" : result.complaint();
  if (contains(result.err, "IDENTIFICATION HAS CHANGED"))
    login.refusal = "REMOTE HOST IDENTIFICATION HAS CHANGED. Host key verification failed.";
}

Login log_in(const ListedHost& host, const LaunchLine& line, const Needs& needs, Seconds patience) {
  const HostLocation location = locate_host(host, patience);
  Login login{.host = host, .is_local = location.is_local, .unresolved = location.unresolved};
  if (login.succeeded()) run_script(login, login_script(line, needs, login.is_local), patience);
  if (contains(login.refusal, "Could not resolve hostname")) login.unresolved = login.refusal;
  return login;
}

/// Open MPI lets its daemons start the others, once there are more than this.
std::size_t daemons_started_directly(const Mpiexec& mpiexec) {
  const std::string routed = environment({"OMPI_MCA_routed"});
  if (routed == "binomial" || (routed.empty() && mpiexec.version < "4.1")) return 2;
  return parse_number<std::size_t>(environment({"OMPI_MCA_routed_radix", "PRTE_MCA_rml_base_radix"}))
      .value_or(64);
}

void check_tree_spawn(Fitting& fitting, std::vector<Login>& logins, Seconds patience) {
  constexpr std::size_t peers_tried = 3;
  std::vector<Login*> remote;
  for (Login& login : logins) {
    if (!login.is_local) remote.push_back(&login);
  }
  LaunchLine& line = fitting.line;
  if (remote.size() <= daemons_started_directly(line.mpiexec) ||
      line.mpiexec.family == Mpiexec::Family::hydra || ssh_parameter("no_tree_spawn") == "1")
    return;
  // A hostfile's port and user are lost on the second hop.
  line.tree_spawn = std::ranges::none_of(
      remote, [](const Login* login) { return login->host.port || !login->host.user.empty(); });
  if (!line.tree_spawn || !std::ranges::all_of(logins, &Login::succeeded)) return;

  in_parallel(remote.size(), logins_at_once, [&](std::size_t place) {
    std::map<std::string, Words> hops;
    for (std::size_t step = 1; step <= std::min(peers_tried, remote.size() - 1); ++step) {
      const ListedHost& peer = remote[(place + step) % remote.size()]->host;
      hops[peer.name] = over_ssh(peer, {"true"}, patience);
    }
    run_script(*remote[place], hop_script(hops), patience);
  });
  for (const Login* login : remote) {
    for (const std::string& failure : login->all("hop")) {
      line.tree_spawn = false;
      fitting.obstacles.push_back(
          {.event = {.kind = "launch.ssh",
                     .host = login->host.name,
                     .text = "cannot log in onward to " + failure},
           .fix = "start every daemon from here: mpiexec --mca plm_rsh_no_tree_spawn 1 ...",
           .mended = true});
    }
  }
}

}  // namespace

CheckedLaunch check_launch(LaunchLine line, const Words& command, Seconds patience) {
  Needs needs = needs_of(command);
  if (!needs.is_ncclbench) line.inherited += variables_of_frameworks();
  const WayBack way_back;
  needs.addresses = way_back.addresses;
  needs.port = way_back.port;

  std::vector<Login> logins(line.hostfile.hosts.size());
  in_parallel(logins.size(), logins_at_once,
              [&](std::size_t i) { logins[i] = log_in(line.hostfile.hosts[i], line, needs, patience); });
  const auto needs_prefix = [](const Login& login) {
    return login.answer("daemon") != login.answer("daemon_on_path");
  };
  if (std::ranges::any_of(logins, needs_prefix)) needs.prefix_is_default = sets_prefix_itself(line.mpiexec);

  Fitting fitting = fit_launch(line, needs, logins);
  check_tree_spawn(fitting, logins, patience);
  const auto has_ncclbench = [](const Login& login) { return !login.answer("ncclbench_version").empty(); };
  return {judge_launch(fitting, logins), fitting.line, fitting.command,
          std::ranges::all_of(logins, has_ncclbench)};
}

}  // namespace ncclbench

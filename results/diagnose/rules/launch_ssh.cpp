#include <fmt/format.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_ssh(const analysis::ReportIndex& report_index) {
  const std::string host = analysis::host_word(report_index.events(ids::launch_ssh));
  const std::string test =
      fmt::format("\nthen ssh -o BatchMode=yes {} true must succeed and print nothing", host);
  return from_variants(
      report_index, ids::launch_ssh,
      {{{"plm_rsh_agent", "plm_ssh_agent", "not found", "no such file"},
        "the launcher has no ssh client",
        "install openssh-client where the launcher runs"},
       {{"bad owner", "too open", "unprotected"},
        "ssh rejects its own files, because other users can read or write them",
        "chmod 700 ~/.ssh; chmod 600 ~/.ssh/config ~/.ssh/id_*" + test},
       {{"host key", "identification has changed", "authenticity"},
        "ssh does not trust the host key",
        fmt::format("check the key that ssh-keyscan {} prints, and put it in ~/.ssh/known_hosts in place of "
                    "any old one{}",
                    host, test)},
       {{"permission denied", "password", "authentication"},
        "the ssh login is denied",
        "ssh-copy-id " + host + test},
       {{"refused"},
        "nothing listens on the ssh port",
        "start sshd there, or name its port: mpiexec --mca plm_rsh_args '-p PORT' ..." + test},
       {{"timed out", "no route", "unreachable", "no answer"},
        "ssh gets no answer",
        "check that the host is up, and that its firewall or security group allows the ssh port" + test},
       {{}, "the ssh login fails", fmt::format("ssh -v -o BatchMode=yes {} true shows why", host)}});
}

}  // namespace

Rule launch_ssh() {
  return {.id = ids::launch_ssh,
          .title = "The launcher cannot log in to a host",
          .explanation =
              "`mpiexec`, `horovodrun` and `deepspeed` start their ranks through ssh, which must work "
              "without a prompt. Open MPI's daemons also log in to each other, unless `--mca "
              "plm_rsh_no_tree_spawn 1` is given. Open MPI prints the same message about daemons for every "
              "cause. The line from ssh before that message shows the real cause.",
          .check = check_ssh,
          .consequences = {ids::launch_daemon}};
}

}  // namespace ncclbench::diagnose::rules

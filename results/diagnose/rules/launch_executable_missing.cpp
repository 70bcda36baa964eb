#include <fmt/format.h>

#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_executable_missing(const analysis::ReportIndex& report_index) {
  const analysis::Events& events = report_index.events(ids::launch_executable_missing);
  const std::string program = analysis::detail_of(events, "program");
  return from_variants(
      report_index, ids::launch_executable_missing,
      {{{"change to the specified", "wdir"},
        "the working directory is missing",
        "start from a directory that every host has, or name one: mpiexec --wdir /tmp ..."},
       {{},
        (program.empty() ? "the program" : program) + " is missing or cannot be run",
        fmt::format("ssh {} command -v {}\nput it on every host or on a shared file system, make it "
                    "executable, and give its absolute path",
                    analysis::host_word(events),
                    program.empty() ? "PROGRAM" : shell_word(shell_word(program)))}});
}

}  // namespace

Rule launch_executable_missing() {
  return {.id = ids::launch_executable_missing,
          .title = "The program is missing on a host",
          .explanation =
              "The launcher copies nothing: the program and the working directory must have the same path "
              "on every host, and the program must be executable. A remote shell that is not interactive "
              "has a shorter `PATH`, and no conda environment or loaded module.",
          .check = check_executable_missing,
          .consequences = {ids::launch_daemon}};
}

}  // namespace ncclbench::diagnose::rules

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_hostfile(const analysis::ReportIndex& report_index) {
  return from_variants(
      report_index, ids::launch_hostfile,
      {{{"allocation"},
        "the host list names hosts that the job was not given",
        "leave out --hostfile and --host under a scheduler, or use its names: scontrol show hostnames"},
       {{"unable to open", "unable to find", "no such file"},
        "the hostfile cannot be opened",
        "give its absolute path, on the host that runs the launcher"},
       {{},
        "the launcher cannot read the host list",
        "write one line for each host, as HOST slots=N; cat -A HOSTFILE shows stray characters"}});
}

}  // namespace

Rule launch_hostfile() {
  return {.id = ids::launch_hostfile,
          .title = "The host list cannot be used",
          .explanation =
              "The launcher cannot open or parse the hostfile, or it names hosts outside the scheduler's "
              "allocation. Open MPI and DeepSpeed take a line `HOST slots=N` for each host; MPICH takes "
              "`HOST:N`. A file saved on Windows fails on its carriage returns.",
          .check = check_hostfile,
          .consequences = {ids::launch_slots, ids::launch_daemon}};
}

}  // namespace ncclbench::diagnose::rules

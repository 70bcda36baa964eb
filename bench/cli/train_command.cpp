#include <CLI/CLI.hpp>

#include "bench/cli/host_options.hpp"
#include "bench/sagemaker/training_job.hpp"

namespace ncclbench::cli {
namespace {

constexpr const char* train_examples =
    R"(A hyperparameter is the long name of an option of the command, or one of these:
  command         run (default), accept, doctor or replay
  ranks_per_host  default: one for each GPU, or else 1
  wait            seconds for the other hosts and their names (900)
  trace           true: write each rank's trace
NAME=VALUE on this line overrides hyperparameters.json.

Examples:
  docker run IMAGE train
  ncclbench train --processing command=accept min_busbw=40
)";

}  // namespace

ExitCode train_command(const Invocation& invocation) {
  CLI::App app("Runs one host's part of a SageMaker training or Processing job.");
  app.footer(train_examples);
  sagemaker::JobLayout layout;
  app.add_option("--root", layout.root, "The job's directory (/opt/ml)")->type_name("DIR");
  app.add_flag("--processing", layout.processing,
               "A Processing job: always write properties.json, and exit 0");
  app.allow_extras();  // the job judges them, so that a mistake reaches its failure file
  if (!parse_arguments(app, invocation)) return ExitCode::passed;
  refuse_under_launcher("train");
  if (layout.root.empty()) throw InputError("--root needs a directory");
  layout.root = std::filesystem::absolute(layout.root);
  return sagemaker::run_training_job(layout, app.remaining(), options_of_command);
}

}  // namespace ncclbench::cli

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "bench/cli/output.hpp"
#include "results/common/text.hpp"
#include "results/readers/read.hpp"

namespace ncclbench::cli {

ExitCode report_command(const Invocation& invocation) {
  CLI::App app("Shows or converts ncclbench reports and the output of nccl-tests, rccl-tests, OSU and IMB.");
  std::vector<std::string> inputs;
  Output output;
  app.add_option("FILE", inputs, "A file, gzipped or not; a directory of files; or - for standard input")
      ->type_name("")
      ->required();
  output.add_options(app);
  app.footer(
      "Examples:\n"
      "  ncclbench report run.json -o run.html\n"
      "  all_reduce_perf -b 8 -e 8G -f 2 -g 8 | ncclbench report - --format csv");
  if (!parse_arguments(app, invocation)) return ExitCode::passed;
  output.check(inputs);

  std::vector<Report> reports;
  for (const std::string& path : inputs) {
    readers::Input input = readers::read_input(path);
    for (const std::string& reason : input.passed_over)
      fmt::print(stderr, "ncclbench: skipped {}\n", printable(reason));
    for (readers::FileRuns& file : input.files) {
      for (std::size_t i = 0; i < file.reports.size(); ++i) {
        Report& report = reports.emplace_back(std::move(file.reports[i]));
        const bool alone = inputs.size() == 1 && input.files.size() == 1 && file.reports.size() == 1;
        if (!report.label.empty() || (alone && report.tool == "ncclbench")) continue;
        report.label =
            readers::short_name(file.path) + (file.reports.size() > 1 ? fmt::format(" #{}", i + 1) : "");
      }
    }
  }
  output.write(reports);
  return ExitCode::passed;
}

}  // namespace ncclbench::cli

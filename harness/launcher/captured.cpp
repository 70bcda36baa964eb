#include "harness/launcher/captured.hpp"

#include "results/readers/json_documents.hpp"

namespace ncclbench::launcher {

std::optional<Report> captured_report(std::string_view output) {
  // A report begins on a line of its own. A launcher or a site's script may print JSON too.
  constexpr int most_attempts = 100;
  std::size_t start = output.starts_with('{') ? 0 : output.find("\n{");
  for (int attempt = 0; start != std::string_view::npos && attempt < most_attempts; ++attempt) {
    try {
      Report report =
          readers::read_json_documents(output.substr(start), readers::Detail::everything, 1).at(0);
      if (report.tool == "ncclbench") return report;
    } catch (const InputError&) {
      // It is something else, or another process's output has cut into it.
    }
    start = output.find("\n{", start + 1);
  }
  return std::nullopt;
}

}  // namespace ncclbench::launcher

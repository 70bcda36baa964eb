#include "results/reporters/findings_text.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "results/common/text.hpp"

namespace ncclbench::reporters {
namespace {

std::string finding_heading(const Finding& finding, Color color) {
  std::string heading = fmt::format("{} {}", name(finding.severity), printable(finding.id));
  if (color == Color::off) return heading;
  constexpr std::array red_yellow_cyan{31, 33, 36};
  return fmt::format("\x1b[1;{}m{}\x1b[0m", red_yellow_cyan.at(static_cast<std::size_t>(finding.severity)),
                     heading);
}

std::string labelled_lines(std::string_view label, std::string_view text) {
  std::string lines;
  for (const std::string& line : split(text, "\r\n")) {
    lines += fmt::format("  {:<9} {}\n", lines.empty() ? label : "", printable(line));
  }
  return lines;
}

}  // namespace

Color color_for(std::FILE* stream) {
  const char* refusal = std::getenv("NO_COLOR");
  const bool refused = refusal != nullptr && *refusal != '\0';
  // Open MPI gives each rank a terminal, wherever mpiexec's own output goes.
  const bool relayed = std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr;
  return !refused && !relayed && ::isatty(fileno(stream)) != 0 ? Color::on : Color::off;
}

std::string render_findings(const Findings& findings, Color color) {
  std::string text;
  for (const Finding& finding : findings) {
    if (!text.empty()) text += '\n';
    text += fmt::format("{}: {}\n", finding_heading(finding, color), printable(finding.summary));
    for (const Evidence& evidence : finding.evidence)
      text += labelled_lines(name(evidence.grade), evidence.text);
    text += labelled_lines("fix", finding.fix);
  }
  return text;
}

}  // namespace ncclbench::reporters

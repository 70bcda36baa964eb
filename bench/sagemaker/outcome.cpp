#include "bench/sagemaker/outcome.hpp"

#include <fmt/format.h>

#include "results/common/json_fields.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/outcome.hpp"

namespace ncclbench::sagemaker {
namespace {

// A training job keeps 1,024 characters and a Processing job as many bytes.
constexpr std::size_t longest_failure = 1024;

std::string clipped(std::string text, std::size_t most_bytes) {
  constexpr std::string_view mark = "...";
  if (text.size() <= most_bytes) return text;
  std::size_t end = most_bytes - mark.size();
  while ((static_cast<unsigned char>(text[end]) & 0xc0U) == 0x80) --end;  // inside a character
  return text.replace(end, std::string::npos, mark);
}

std::string on_one_line(std::string_view text, std::size_t most_bytes) {
  std::string line;
  for (const std::string& part : split(text, "\r\n")) line += (line.empty() ? "" : "; ") + printable(part);
  return clipped(line, most_bytes);
}

/// The cause and its fix come before the evidence, and the cause cannot crowd the fix out.
std::string failure_text(const Findings& findings) {
  const Finding& cause = findings.front();
  std::string text = fmt::format("{}: {}", printable(cause.id), on_one_line(cause.summary, 300));
  if (!cause.fix.empty()) text += "\nfix: " + on_one_line(cause.fix, 500);
  for (const Evidence& line : cause.evidence)
    text += fmt::format("\n{}: {}", name(line.grade), on_one_line(line.text, 300));
  for (const Finding& other : findings) {
    if (&other != &cause && other.severity != Severity::info)
      text += fmt::format("\nalso {}: {}", printable(other.id), on_one_line(other.summary, 300));
  }
  return clipped(text, longest_failure);
}

std::vector<std::pair<const char*, Json>> metrics_of(const Report& report) {
  const auto findings = [&](Severity severity) {
    return std::ranges::count(report.findings, severity, &Finding::severity);
  };
  const auto hosts = [&](HostResult result) {
    return report.verdicts.empty() ? Json()
                                   : Json(std::ranges::count(report.verdicts, result, &HostVerdict::verdict));
  };
  return {{"peak_busbw_GBps", field_to_json(report.summary.peak_busbw_GBps)},
          {"sustained_busbw_GBps", field_to_json(report.summary.sustained_busbw_GBps)},
          {"latency_us", field_to_json(report.summary.latency_us)},
          {"step_us", report.workload ? field_to_json(report.workload->replayed_communication_us) : Json()},
          {"errors", findings(Severity::error)},
          {"warnings", findings(Severity::warning)},
          {"hosts_passed", hosts(HostResult::pass)},
          {"hosts_failed", hosts(HostResult::fail)},
          {"hosts_unclear", hosts(HostResult::unclear)}};
}

JobOutcome outcome_with(ExitCode code, const std::string& failure, const Report& report) {
  const bool passed = code == ExitCode::passed;
  Json properties{{"verdict", passed ? "pass" : "fail"},
                  {"exit_code", static_cast<int>(code)},
                  {"finding", passed || report.findings.empty() ? "" : report.findings.front().id},
                  {"reason", failure.substr(0, failure.find('\n'))}};
  // A condition cannot compare null.
  for (const auto& [key, value] : metrics_of(report)) properties[key] = value.is_null() ? Json(0) : value;
  return {code, failure, dump(properties, 1) + "\n"};
}

}  // namespace

JobOutcome outcome_of(const Report& report, bool strict) {
  Report judged = report;
  judged.findings = diagnose::findings_with_outcome(report);
  const ExitCode code = exit_code_of(judged, strict);
  return outcome_with(code, code == ExitCode::passed ? "" : failure_text(judged.findings), judged);
}

JobOutcome outcome_of(const std::exception& error) {
  const bool bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
  return outcome_with(bad_input ? ExitCode::bad_input : ExitCode::unfinished,
                      on_one_line(error.what(), longest_failure), {});
}

std::string metric_lines(const Report& report) {
  std::string lines;
  for (const auto& [key, value] : metrics_of(report)) {
    if (!value.is_null()) lines += fmt::format("ncclbench metric: {}={:.6g};\n", key, value.get<double>());
  }
  return lines;
}

std::string pack_outcome(const JobOutcome& outcome) {
  return dump(Json::array({static_cast<int>(outcome.code), outcome.failure, outcome.properties}));
}

JobOutcome unpack_outcome(const std::string& packed) {
  const Json json = parse_json(packed);
  return {static_cast<ExitCode>(json.at(0).get<int>()), json.at(1), json.at(2)};
}

}  // namespace ncclbench::sagemaker

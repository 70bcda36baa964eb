#include "results/compare/comparison.hpp"

#include <algorithm>

namespace ncclbench::compare {

std::string series_name(const SeriesKey& key) {
  std::string text = key.collective.empty() ? "unnamed collective" : key.collective;
  if (!key.datatype.empty()) text += " " + key.datatype;
  if (!key.op.empty()) text += " " + key.op;
  return key.in_place ? text + ", in place" : text;
}

ExitCode exit_code_of(const Comparison& comparison, bool strict) {
  const bool unclear =
      std::any_of(comparison.configurations.begin(), comparison.configurations.end(),
                  [](const Configuration& other) { return other.verdict == Verdict::unclear; });
  return fails(comparison.findings, strict) || (strict && unclear) ? ExitCode::failed : ExitCode::passed;
}

}  // namespace ncclbench::compare

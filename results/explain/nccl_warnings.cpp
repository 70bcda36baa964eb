#include "results/explain/nccl_warnings.hpp"

#include "results/explain/signatures.hpp"
#include "results/model/event_kinds.hpp"
#include "results/support/text.hpp"

namespace ncclbench {

std::optional<Event> fault_stated_by(Event warning) {
  std::vector<int> places;
  match_signatures("NCCL WARN " + warning.text, places);
  for (const int place : places) {
    const Signature& signature = signatures()[static_cast<std::size_t>(place)];
    if (!is_exclusive(signature.role)) continue;
    const std::string_view kind = signature.kind;
    const bool of_hardware =
        kind.starts_with("rdma.") || kind.starts_with("gpu.") || kind == logged::unacknowledged;
    if (!of_hardware || !has(std::array{Role::fatal, Role::likely, Role::complaint}, signature.role)) break;
    warning.kind = kind;
    return warning;
  }
  return std::nullopt;
}

}  // namespace ncclbench

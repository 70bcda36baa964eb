#include "results/logs/line_origin.hpp"

#include <re2/re2.h>

#include "results/common/address.hpp"
#include "results/common/text.hpp"
#include "results/readers/nccl_log.hpp"

namespace ncclbench::logs {
namespace {

constexpr int most_placed_tasks = 1 << 17;

std::string host_in_text(std::string_view text) {
  if (const std::optional<readers::NcclLogLine> nccl = readers::parse_nccl_line(text);
      nccl && !nccl->host.empty())
    return std::string(nccl->host);
  // Open MPI and UCX, then nccl-tests, then pdsh, whose names can only be told by their digits.
  static const RE2 origin(
      R"(^(?:\[[\d.]+\] )?\[([\w.-]+)(?::\d+(?::[\w ]+)*\]|\]\[\[)|^([\w.-]+): Test |^([a-z\d][\w.-]*\d[a-z]?): )",
      RE2::Latin1);
  std::array<std::string, 3> found;
  RE2::PartialMatch({text.data(), text.size()}, origin, found.data(), &found[1], &found[2]);
  const std::string host = found[0] + found[1] + found[2];
  static const RE2 no_host(R"(\d+|python[\d.]*|mlx\d|.*\.(?:py|c|cc|cpp|h|cu|so)(?:\.\d+)?)");
  return RE2::FullMatch(host, no_host) ? "" : short_host(host);
}

}  // namespace

std::string short_host(std::string_view name) {
  return std::string(IpAddress::parse(name) ? name : name.substr(0, name.find('.')));
}

LineOrigin origin_of(const readers::Line& line) {
  constexpr std::size_t head = 300;
  const std::string_view text = line.text.substr(0, head);
  LineOrigin origin{.host = host_in_text(text), .rank = line.rank(), .task = line.rank()};
  static const RE2 own_rank(R"(\[[Rr]ank ?(\d{1,7})\])", RE2::Latin1);
  if (int rank = 0;
      RE2::PartialMatch(std::string(line.prefix.substr(0, head)) + std::string(text), own_rank, &rank))
    origin.rank = rank;
  return origin;
}

void Placements::add(int task, std::string_view host) {
  if (task >= 0 && task < most_placed_tasks && !host.empty()) hosts_.try_emplace(task, host);
}

void Placements::add(const Settings& details) {
  constexpr int most_on_a_host = 512;
  const std::string host = short_host(value_of(details, "host"));
  for (const std::string& range : split(value_of(details, "tasks"), ",")) {
    const std::optional<int> first = parse_number<int>(range.substr(0, range.find('-')));
    const std::optional<int> last = parse_number<int>(range.substr(range.find('-') + 1));
    if (!first || !last || *last < *first || *last >= most_placed_tasks || *last - *first >= most_on_a_host)
      continue;
    for (int task = *first; task <= *last; ++task) add(task, host);
  }
}

std::string Placements::host_of(const LineOrigin& origin) const {
  const auto found = hosts_.find(origin.task.value_or(origin.rank.value_or(-1)));
  return !origin.host.empty() || found == hosts_.end() ? origin.host : found->second;
}

}  // namespace ncclbench::logs

#include "results/logs/line_origin.hpp"

#include <re2/re2.h>

#include "results/common/address.hpp"
#include "results/common/text.hpp"
#include "results/readers/nccl_log.hpp"

namespace ncclbench::logs {
namespace {

bool may_be_host(const std::string& word) {
  static const RE2 no_host(
      R"(\d+|python[\d.]*|mlx\d|(?i:cuda|device|rank|step|epoch)\d*|.*\.(?:py|c|cc|cpp|h|cu|so|sh)(?:\.\d+)?)");
  return !word.empty() && !RE2::FullMatch(word, no_host);
}

std::string host_in_text(std::string_view text) {
  // Open MPI and UCX, nccl-tests, Slurm, NCCL's diagnostics, syslog, and pdsh, whose names can only be told
  // by their digits.
  static const RE2 origin(
      R"(^(?:\[[\d.]+\] )?\[([\w.-]+)(?::\d+(?::[\w ]+)*\]|\]\[\[)|^slurmstepd-([\w.-]+): )"
      R"(|^([\w.-]+)(?:: Test |:\d+ NCCL DIAG | kernel: )|^([a-z\d][\w.-]*\d[a-z]?): )",
      RE2::Latin1);
  std::array<std::string, 4> found;
  RE2::PartialMatch({text.data(), text.size()}, origin, found.data(), &found[1], &found[2], &found[3]);
  const std::string host = found[0] + found[1] + found[2] + found[3];
  return may_be_host(host) ? short_host(host) : "";
}

}  // namespace

std::string short_host(std::string_view name) {
  return std::string(IpAddress::parse(name) ? name : name.substr(0, name.find('.')));
}

LineOrigin origin_of(const readers::Line& line) {
  constexpr std::size_t head = 300;
  const std::string_view text = line.text.substr(0, head);
  LineOrigin origin{.task = line.rank()};
  if (const std::optional<readers::NcclLogLine> nccl = readers::parse_nccl_line(text);
      nccl && !nccl->host.empty()) {
    origin.host = short_host(nccl->host);
    origin.pid = nccl->pid;
  } else {
    origin.host = host_in_text(text);
    static const RE2 ray_worker(R"(, ip=([\d.]+)\))", RE2::Latin1);
    if (origin.host.empty())
      RE2::PartialMatch({line.prefix.data(), line.prefix.size()}, ray_worker, &origin.host);
  }
  static const RE2 own_rank(
      R"((?:\[[Rr]ank ?|Worker rank=)(\d{1,7})(?:\]| pid)|PG (?:ID )?0\b[^\]]* Rank (\d{1,7})\])",
      RE2::Latin1);
  if (std::array<std::string, 2> digits; RE2::PartialMatch(
          std::string(line.prefix.substr(0, head)) + std::string(text), own_rank, digits.data(), &digits[1]))
    origin.rank = parse_number<int>(digits[0] + digits[1]);
  return origin;
}

void Placements::add_task(int task, std::string_view host) {
  if (task >= 0 && task < most_ranks && !host.empty()) task_hosts_.try_emplace(task, host);
}

void Placements::add_rank(int rank, const std::string& host, std::optional<int> pid) {
  if (rank < 0 || rank >= most_ranks || host.empty()) return;
  rank_hosts_.try_emplace(rank, host);
  if (pid) ranks_by_process_.try_emplace({host, *pid}, rank);
}

void Placements::add(const Settings& details) {
  constexpr int most_on_a_host = 512;
  const std::string host = short_host(value_of(details, "host"));
  if (!may_be_host(host)) return;
  add_rank(parse_number<int>(value_of(details, "rank")).value_or(-1), host);
  for (const std::string& range : split(value_of(details, "tasks"), ",")) {
    const std::optional<int> first = parse_number<int>(range.substr(0, range.find('-')));
    const std::optional<int> last = parse_number<int>(range.substr(range.find('-') + 1));
    if (!first || !last || *last >= most_ranks || *last - *first >= most_on_a_host) continue;
    for (int task = *first; task <= *last; ++task) add_task(task, host);
  }
}

void Placements::check_tasks() {
  for (const auto& [task, host] : task_hosts_) {
    if (rank_hosts_.contains(task) && rank_hosts_.at(task) != host) tasks_are_ranks_ = false;
  }
}

LineOrigin Placements::completed(LineOrigin origin) const {
  const auto host_in = [](const std::map<int, std::string>& hosts, std::optional<int> number) {
    const auto found = hosts.find(number.value_or(-1));
    return found == hosts.end() ? std::string() : found->second;
  };
  // PyTorch's own tag is taken for a task's where it stands alone.
  const bool has_task = tasks_are_ranks_ || origin.task != origin.rank;
  if (const auto known = ranks_by_process_.find({origin.host, origin.pid.value_or(-1)});
      !origin.rank && known != ranks_by_process_.end())
    origin.rank = known->second;
  if (!origin.rank && tasks_are_ranks_) origin.rank = origin.task;
  if (origin.host.empty()) origin.host = host_in(rank_hosts_, origin.rank);
  if (origin.host.empty() && has_task)
    origin.host = host_in(task_hosts_, origin.task ? origin.task : origin.rank);
  return origin;
}

std::optional<int> Placements::rank_of_process(const std::string& host, int pid) const {
  std::vector<int> ranks;
  for (const auto& [process, rank] : ranks_by_process_) {
    if (process.second == pid &&
        (host.empty() || IpAddress::parse(host) || short_host(host) == process.first))
      ranks.push_back(rank);
  }
  return ranks.size() == 1 ? std::optional(ranks.front()) : std::nullopt;
}

std::map<int, std::string> Placements::hosts_by_rank() const {
  std::map<int, std::string> hosts = rank_hosts_;
  if (tasks_are_ranks_) hosts.insert(task_hosts_.begin(), task_hosts_.end());
  return hosts;
}

}  // namespace ncclbench::logs

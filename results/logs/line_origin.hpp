#pragma once

#include <map>
#include <optional>
#include <string>

#include "results/model/process.hpp"
#include "results/readers/line_source.hpp"

namespace ncclbench::logs {

/// Ranks with higher numbers are not followed one by one.
inline constexpr int most_ranks = 1 << 17;

/// Who wrote a line, as far as the line itself says.
struct LineOrigin {
  std::string host;
  std::optional<int> rank;
  std::optional<int> task;  // the launcher's number, which is not the rank where a task starts several
  std::optional<int> pid;

  auto operator<=>(const LineOrigin&) const = default;
};

LineOrigin origin_of(const readers::Line& line);

/// Without its domain, as NCCL prints it.
std::string short_host(std::string_view name);

/// Which host runs which task and which rank, from the few lines that say so.
class Placements {
 public:
  /// Takes `host`, and either `rank` or `tasks` as in "0-3,7".
  void add(const Settings& details);
  void add_task(int task, std::string_view host);
  void add_rank(int rank, const std::string& host, std::optional<int> pid = std::nullopt);

  /// Each task starts several ranks, as torchrun does under srun.
  void know_tasks_are_launchers() { tasks_are_ranks_ = false; }

  /// Concludes the same where a task and the rank of its number are on different hosts.
  void check_tasks();

  /// Fills in the host and the rank where they follow from the rest.
  LineOrigin completed(LineOrigin origin) const;

  /// Without a host, or with only its address, the pid must be that of one rank alone.
  std::optional<int> rank_of_process(const std::string& host, int pid) const;

  std::map<int, std::string> hosts_by_rank() const;
  const std::map<int, std::string>& hosts_by_task() const { return task_hosts_; }

 private:
  std::map<int, std::string> task_hosts_;
  std::map<int, std::string> rank_hosts_;
  std::map<std::pair<std::string, int>, int> ranks_by_process_;
  bool tasks_are_ranks_ = true;
};

}  // namespace ncclbench::logs

#pragma once

#include <map>
#include <optional>
#include <string>

#include "results/model/process.hpp"
#include "results/readers/line_source.hpp"

namespace ncclbench::logs {

/// Who wrote a line, as far as the line itself says.
struct LineOrigin {
  std::string host;
  std::optional<int> rank;
  std::optional<int> task;  // the launcher's number, which is not the rank where a task starts several
};

LineOrigin origin_of(const readers::Line& line);

/// Without its domain, as NCCL prints it.
std::string short_host(std::string_view name);

/// Which host runs which task, from the few lines that say so.
class Placements {
 public:
  /// Takes `host`, and `tasks` as in "0-3,7".
  void add(const Settings& details);
  void add(int task, std::string_view host);

  std::string host_of(const LineOrigin& origin) const;
  const std::map<int, std::string>& hosts() const { return hosts_; }

 private:
  std::map<int, std::string> hosts_;
};

}  // namespace ncclbench::logs

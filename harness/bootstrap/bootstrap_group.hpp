#pragma once

#include <functional>
#include <string>
#include <vector>

namespace ncclbench::bootstrap {

/// Untimed messages between a job's processes, in order between any two. One thread uses it. Neither call
/// gives up: a peer that never answers is left to the watchdog.
class BootstrapTransport {
 public:
  virtual ~BootstrapTransport() = default;
  virtual void send(int to, const std::string& message) = 0;
  virtual std::string receive(int from) = 0;
};

/// A group of the job's processes, as one member sees it. The members use it to exchange facts and results
/// outside the timed calls, and every member must take part in each exchange. Exchanges run over a tree, so
/// that no process talks to more than `fan_out + 1` others.
class BootstrapGroup {
 public:
  static constexpr std::size_t fan_out = 16;

  /// `processes` ascend, and include `self`.
  BootstrapGroup(BootstrapTransport& control, std::vector<int> processes, int self);

  const std::vector<int>& processes() const { return processes_; }
  int self() const { return processes_[index_]; }
  std::size_t index() const { return index_; }
  bool is_root() const { return index_ == 0; }
  BootstrapGroup subgroup(std::vector<int> processes) const {
    return {*transport_, std::move(processes), self()};
  }

  /// Those that this process talks to.
  std::vector<int> neighbors() const;

  /// Gives every member the same fold of all the messages. `merge` gets runs of them in the members' order.
  std::string fold(std::string own,
                   const std::function<std::string(const std::vector<std::string>&)>& merge) const;

 private:
  BootstrapTransport* transport_;
  std::vector<int> processes_;
  std::size_t index_;
  int parent_ = -1;
  std::vector<int> children_;
};

}  // namespace ncclbench::bootstrap

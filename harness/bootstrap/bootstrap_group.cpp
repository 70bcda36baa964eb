#include "harness/bootstrap/bootstrap_group.hpp"

#include <algorithm>

namespace ncclbench::bootstrap {

// The first member of a range heads it, and the rest is cut into ranges for its children. Neighboring
// processes, which share a host, so stay together.
BootstrapGroup::BootstrapGroup(BootstrapTransport& control, std::vector<int> processes, int self)
    : transport_(&control),
      processes_(std::move(processes)),
      index_(static_cast<std::size_t>(std::find(processes_.begin(), processes_.end(), self) -
                                      processes_.begin())) {
  std::size_t head = 0;
  std::size_t end = processes_.size();
  const auto child_range = [&] { return (end - head - 1 + fan_out - 1) / fan_out; };
  while (head != index_) {
    const std::size_t length = child_range();
    parent_ = processes_[head];
    head += 1 + (index_ - head - 1) / length * length;
    end = std::min(end, head + length);
  }
  for (std::size_t child = head + 1; child < end; child += child_range())
    children_.push_back(processes_[child]);
}

std::vector<int> BootstrapGroup::neighbors() const {
  std::vector<int> all = children_;
  if (!is_root()) all.push_back(parent_);
  return all;
}

std::string BootstrapGroup::fold(
    std::string own, const std::function<std::string(const std::vector<std::string>&)>& merge) const {
  std::vector<std::string> parts{std::move(own)};
  for (const int child : children_) parts.push_back(transport_->receive(child));
  std::string result = parts.size() == 1 ? std::move(parts[0]) : merge(parts);
  if (!is_root()) {
    transport_->send(parent_, result);
    result = transport_->receive(parent_);
  }
  for (const int child : children_) transport_->send(child, result);
  return result;
}

}  // namespace ncclbench::bootstrap

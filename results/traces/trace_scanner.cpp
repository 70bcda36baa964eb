#include "results/traces/trace_scanner.hpp"

#include <utility>

#include "results/common/error.hpp"
#include "results/common/units.hpp"

namespace ncclbench::traces {
namespace {

constexpr int deepest_event = 64;
constexpr std::size_t longest_event = 4 * MiB;
constexpr std::size_t longest_key = 32;

}  // namespace

void TraceScanner::scan(std::string_view block) {
  std::size_t start = 0;  // of what is being collected
  for (std::size_t at = 0; at < block.size(); ++at) {
    const char c = block[at];
    if (in_string_) {
      at = pass_string(block, at);
    } else if (c == '"') {
      in_string_ = true;
      if (depth_ == 1) key_.clear();
    } else if (c == '{' || c == '[') {
      if (collecting_ == nullptr) start = at;
      open(c);
    } else if ((c == '}' || c == ']') && depth_ > 0) {
      if (--depth_ < event_depth_) event_depth_ = -1;
      if (collecting_ == nullptr || depth_ != collected_depth_) continue;
      keep(block.substr(start, at + 1 - start));
      (*std::exchange(collecting_, nullptr))(collected_);
      collected_.clear();
    }
  }
  if (collecting_ != nullptr) keep(block.substr(start));
}

/// Returns the place of its last byte in this block. A line's end closes it too, since profilers write
/// names with stray quotes.
std::size_t TraceScanner::pass_string(std::string_view block, std::size_t at) {
  const std::size_t first = at;
  for (; at < block.size(); ++at) {
    const char c = block[at];
    if (std::exchange(escaped_, false)) continue;
    escaped_ = c == '\\';
    if (c != '"' && c != '\n') continue;
    in_string_ = false;
    break;
  }
  if (depth_ == 1 && key_.size() < longest_key) key_ += block.substr(first, at - first);
  return at;
}

void TraceScanner::open(char bracket) {
  if (collecting_ == nullptr && bracket == '{') {
    collected_depth_ = depth_;
    if (depth_ == event_depth_) {
      collecting_ = &on_event_;
    } else if (depth_ == 1 && key_ == "distributedInfo") {
      collecting_ = &on_distributed_info_;
    }
  } else if (collecting_ == nullptr && (depth_ == 0 || (depth_ == 1 && key_ == "traceEvents"))) {
    event_depth_ = depth_ + 1;
    found_events_ = true;
  }
  if (++depth_ > deepest_event) throw InputError("is JSON that is nested more than 64 levels deep");
}

void TraceScanner::keep(std::string_view part) {
  if (collected_.size() < longest_event) collected_ += part;
}

std::string_view peek_event_name(std::string_view json) {
  constexpr std::string_view key = "\"name\"";
  const auto place = json.find(key);
  const auto quote = place == std::string_view::npos ? place : json.find('"', place + key.size());
  if (quote == std::string_view::npos) return {};
  return json.substr(quote + 1, json.find('"', quote + 1) - quote - 1);
}

}  // namespace ncclbench::traces

#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace ncclbench::traces {

/// Cuts Chrome's trace format, an array of events or an object that has one, into the events' JSON texts.
/// It needs constant memory and parses nothing, so a file may be huge, cut off, or invalid within an event.
class TraceScanner {
 public:
  using Handler = std::function<void(std::string_view json)>;

  TraceScanner(Handler on_event, Handler on_distributed_info)
      : on_event_(std::move(on_event)), on_distributed_info_(std::move(on_distributed_info)) {}

  /// Throws InputError for nesting that no trace has.
  void scan(std::string_view block);

  bool found_events() const { return found_events_; }
  bool is_cut_off() const { return depth_ > 0; }

 private:
  std::size_t pass_string(std::string_view block, std::size_t at);
  void open(char bracket);
  void keep(std::string_view part);

  Handler on_event_;
  Handler on_distributed_info_;
  int depth_ = 0;
  int event_depth_ = -1;  // at which an object is an event, while their array is open
  bool found_events_ = false;
  bool in_string_ = false;
  bool escaped_ = false;
  std::string key_;  // the last string of the outermost object

  const Handler* collecting_ = nullptr;
  int collected_depth_ = 0;
  std::string collected_;
};

/// An event's name without parsing it, or an empty string. Most events are of no interest.
std::string_view peek_event_name(std::string_view json);

}  // namespace ncclbench::traces

#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "results/logs/line_origin.hpp"
#include "results/logs/log_progress.hpp"
#include "results/model/report.hpp"

namespace ncclbench::logs {

/// A line as it may be shown: short, printable and without secrets.
std::string quotable(std::string_view text);

/// The lines of a job's logs that matched a signature, each message once, in bounded memory and time.
class MatchedMessages {
 public:
  void start_file(const std::string& name, const Milestones& now);

  void record(int place, const readers::Line& line, const Milestones& now);

  /// Adds to the last message, if that is near.
  void add_detail(int place, const readers::Line& line);

  /// Whether a line of this signature may still be taken apart, which is then counted.
  bool can_afford(int place, std::size_t bytes);

  /// The messages that the job did not get past, in the order of the log.
  std::vector<Event> settle(const Placements& placements, const Milestones& now);

 private:
  struct Message {
    int place = 0;
    Event event;
    LineOrigin origin;
    std::size_t file = 0;
    Milestones last_said;
    std::uint64_t times = 1;
    bool has_details = false;
  };

  bool has_room(int place, const Settings& details);
  void open_for_details(const Signature& signature, std::size_t message, const readers::Line& line);

  std::vector<std::string> files_;
  std::vector<Milestones> at_file_starts_;
  std::vector<Message> messages_;
  // Signature, wording, file, host, rank and details.
  using Key = std::tuple<int, std::string, std::size_t, std::string, std::optional<int>, Settings>;
  std::map<Key, std::size_t> known_;
  std::map<std::pair<int, Settings>, std::size_t> speakers_by_content_;

  struct Samples {
    std::size_t bytes = 0;
    std::size_t messages = 0;
    std::optional<std::size_t> latest;
  };
  std::vector<Samples> tallies_{signatures().size()};
  std::size_t bytes_ = 0;
  std::optional<std::size_t> open_message_;  // the one that details may follow
  std::uint64_t open_line_ = 0;
};

}  // namespace ncclbench::logs

#pragma once

#include <string>
#include <vector>

#include "bench/accept/schedule.hpp"

namespace ncclbench::accept {

struct PairLoad {
  bool all_rails_at_once = false;  // as for an uplink; otherwise each rail has a turn
  std::size_t rail_offset = 0;     // each rail meets the one whose number differs in these bits
};

/// Turns sets of hosts into measurements.
class Tester {
 public:
  virtual ~Tester() = default;

  virtual std::vector<GroupTest> test_each_alone(const std::vector<std::string>& hosts) = 0;
  virtual std::vector<GroupTest> test_pairs(const PairRound& pairs, PairLoad load) = 0;
  virtual GroupTest test_together(const std::vector<std::string>& hosts) = 0;

  /// What the hosts' counters have shown since the last call.
  virtual std::vector<CounterRise> take_rises() = 0;

  /// False where there is no backend, so that only TCP streams are measured.
  virtual bool runs_collectives() const = 0;
};

}  // namespace ncclbench::accept

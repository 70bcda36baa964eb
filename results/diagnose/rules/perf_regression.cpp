#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {

// It takes two sets of reports, so results/compare raises it.
Rule perf_regression() {
  return {.id = ids::perf_regression,
          .title = "A configuration is slower than its baseline",
          .explanation =
              "Over the whole sweep or a band of four sizes, the time is higher than the noise between "
              "launches explains, and higher by more than `--threshold`. With one launch on each side the "
              "noise is unknown, and the time must be 20% higher. The evidence lists what differs between "
              "the two set-ups: undo one difference at a time, starting with any change of hosts."};
}

}  // namespace ncclbench::diagnose::rules

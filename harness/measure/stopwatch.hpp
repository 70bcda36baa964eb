#pragma once

#include <vector>

#include "harness/measure/call_counter.hpp"

namespace ncclbench {

/// How much to time in one go. Every rank of the group must time the same.
struct Round {
  int samples = 1;
  int iterations = 1;           // in each sample
  int lead_in = 0;              // untimed iterations before the first sample
  bool may_connect = false;     // these are the first calls of their kind and size
  int checkpoint_interval = 0;  // timed iterations, or graph launches, between two checkpoints; 0 for none
};

/// What one thread measured. All are seconds a call.
struct Readings {
  std::vector<double> samples;
  std::vector<double> iterations;         // only for `Method::time_each_iteration`
  std::vector<Clock::time_point> starts;  // of the samples
  double issuing = 0;                     // the samples' sum, without the final wait
};

/// Holds the timed loop of a row. It allocates before the loop and reads its marks after it.
class Stopwatch {
 public:
  Stopwatch(Group& group, Lane& lane, const Operation& operation, const Method& method);

  Readings time(const Round& round);

  /// Untimed calls, each with its checkpoint.
  void warm_up(int iterations, bool may_connect);

  /// One untimed call at the start of the buffers, made as the timed ones are.
  void call_once();

 private:
  void issue(int iterations, bool marked, int checkpoint_interval);
  void start_iteration();
  void record_graph(int iterations);
  void launch_graph(int iterations, int launches, int checkpoint_interval);
  void barrier();
  void time_sample(const Round& round, Readings& readings);
  void read_marks(int iterations, Readings& readings);
  void on_devices(void (Device::*action)());

  Lane& lane_;
  Communicator& communicator_;
  Operation operation_;
  Method method_;
  std::vector<Operands> operands_;
  std::uint64_t stride_;      // by which each call moves through the buffers
  std::uint64_t last_shift_;  // beyond which it starts over
  std::uint64_t shift_ = 0;
  CallCounter counter_;
};

}  // namespace ncclbench

#pragma once

#include <vector>

#include "harness/measure/call_counter.hpp"

namespace ncclbench::measure {

/// How much to time in one go. Every rank of the group must time the same.
struct Batch {
  int samples = 1;
  int iterations = 1;           // in each sample
  int warmup_iters = 0;         // untimed iterations before the first sample
  bool may_connect = false;     // these are the first calls of their kind and size
  int checkpoint_interval = 0;  // timed iterations, or graph launches, between two checkpoints; 0 for none
};

/// What one thread measured. All are seconds a call.
struct ThreadSamples {
  std::vector<double> samples;
  std::vector<double> iterations;         // only for `TimingOptions::time_each_iteration`
  std::vector<Clock::time_point> starts;  // of the samples
  double issuing = 0;                     // the samples' sum, without the final wait
};

/// Times the calls of one test case on one thread. This is the only code inside the measured interval, so it
/// does as little there as it can: it allocates before the loop, and reads the recorded events after it. The
/// caller decides how many calls to time, and combines the ranks' samples.
class TimedLoop {
 public:
  TimedLoop(CommGroup& group, ThreadContext& thread, const backend::CollectiveArgs& operation,
            const TimingOptions& method);

  ThreadSamples time(const Batch& batch);

  /// Untimed calls, each with its checkpoint.
  void warm_up(int iterations, bool may_connect);

  /// One untimed call at the start of the buffers, made as the timed ones are.
  void call_once();

 private:
  void issue(int iterations, bool with_events, int checkpoint_interval);
  void start_iteration();
  void record_graph(int iterations);
  void launch_graph(int iterations, int launches, int checkpoint_interval);
  void barrier();
  void time_sample(const Batch& batch, ThreadSamples& measured);
  void read_events(int iterations, ThreadSamples& measured);
  void on_devices(void (backend::Device::*action)());

  ThreadContext& thread_;
  backend::Communicator& communicator_;
  backend::CollectiveArgs operation_;
  TimingOptions method_;
  std::vector<backend::BufferPair> buffers_;
  std::uint64_t stride_;      // by which each call moves through the buffers
  std::uint64_t last_shift_;  // beyond which it starts over
  std::uint64_t shift_ = 0;
  CallCounter counter_;
};

}  // namespace ncclbench::measure

#include "harness/watch/progress.hpp"

namespace ncclbench {

void Progress::enter(Phase phase) {
  const std::scoped_lock lock(mutex_);
  state_ = {.phase = phase, .error = state_.error};
  allowance_ = {};
  step();
}

void Progress::begin_row(Collective collective, std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  state_ = {.phase = Phase::measuring,
            .collective = std::string(name(collective)),
            .bytes = bytes,
            .error = state_.error};
  allowance_ = {};
  step();
}

void Progress::allow(Seconds extra) {
  const std::scoped_lock lock(mutex_);
  allowance_ = extra;
}

void Progress::add_timed(const ThreadTimes& round) {
  const std::scoped_lock lock(mutex_);
  timed_ = {timed_.wall + round.wall, timed_.running + round.running, timed_.queued + round.queued};
}

void Progress::fail(const std::string& error) {
  const std::scoped_lock lock(mutex_);
  if (state_.error.empty()) state_.error = error;
}

ProcessState Progress::state() const {
  const std::scoped_lock lock(mutex_);
  ProcessState state = state_;
  state.contact = Contact::answered;
  state.sequence = calls.load(std::memory_order_relaxed);
  state.in_library = in_library;
  return state;
}

Seconds Progress::allowance() const {
  const std::scoped_lock lock(mutex_);
  return allowance_;
}

ThreadTimes Progress::timed() const {
  const std::scoped_lock lock(mutex_);
  return timed_;
}

}  // namespace ncclbench

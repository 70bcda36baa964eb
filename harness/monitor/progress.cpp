#include "harness/monitor/progress.hpp"

namespace ncclbench::monitor {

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

void Progress::allow_for_start_up(Seconds extra) {
  const std::scoped_lock lock(mutex_);
  allowance_ = start_up_allowance_ = extra;
}

void Progress::expect_queued_calls() {
  const std::scoped_lock lock(mutex_);
  queues_calls_ = true;
}

bool Progress::is_connecting() const {
  const std::scoped_lock lock(mutex_);
  return connecting_threads > 0 || state_.phase == Phase::communicator_init;
}

void Progress::add_timed(const ThreadTimes& round) {
  const std::scoped_lock lock(mutex_);
  timed_ = {timed_.wall + round.wall, timed_.running + round.running, timed_.queued + round.queued};
}

void Progress::fail(const std::string& error) {
  const std::scoped_lock lock(mutex_);
  if (!state_.error.empty()) return;
  state_.error = error;
  state_.in_library = in_library;  // the thread is about to leave the call that failed
}

ProcessState Progress::state() const {
  const std::scoped_lock lock(mutex_);
  ProcessState state = state_;
  state.contact = Contact::answered;
  state.sequence = calls.load(std::memory_order_relaxed);
  state.in_library |= in_library;
  if (queues_calls_) state.finished_calls = finished_calls_.load(std::memory_order_relaxed);
  return state;
}

Seconds Progress::allowance() const {
  const std::scoped_lock lock(mutex_);
  return connecting_threads > 0 ? std::max(allowance_, start_up_allowance_) : allowance_;
}

ThreadTimes Progress::timed() const {
  const std::scoped_lock lock(mutex_);
  return timed_;
}

}  // namespace ncclbench::monitor

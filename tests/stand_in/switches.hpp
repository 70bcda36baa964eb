#pragma once

// The environment variables that steer the stand-in. docs/development.md lists them.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>

namespace stand_in {

enum class FaultKind {
  none,
  corrupt,
  swap,
  stale,
  block,
  wait,
  async,
  error,
  crash,
  exit,
  slow,
  slow_connect,
  slow_init,
  init_block,
};

struct Fault {
  FaultKind kind = FaultKind::none;
  std::size_t from_bytes = 0;
  std::chrono::milliseconds delay{0};
  std::size_t after = 0;  // calls that are not delayed
  std::size_t calls = 0;
  std::size_t times = SIZE_MAX;  // that the delay is still to happen
};

std::string variable(const char* name);
std::string host_name();

/// What STAND_IN_FAULT asks of this rank.
Fault fault_for(int rank);

int reported_version();

/// Fails where the reported version is older than the feature.
void require_version(int version, const char* feature);

[[noreturn]] void block_for_ever();

}  // namespace stand_in

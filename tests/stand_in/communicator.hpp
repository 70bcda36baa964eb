#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "tests/stand_in/arithmetic.hpp"
#include "tests/stand_in/launches.hpp"
#include "tests/stand_in/mesh.hpp"
#include "tests/stand_in/result.hpp"
#include "tests/stand_in/switches.hpp"

namespace stand_in {

struct Communicator {
  void* handle = nullptr;
  int rank = 0;
  int size = 0;
  Fault fault;
  bool dry = false;

  Mesh mesh;
  std::atomic<bool> ready = false;  // from the end of initialisation until ncclCommFinalize
  std::atomic<Result> async_error = Result::success;
  std::atomic<bool> aborted = false;
  std::mutex in_use;
  Launches launches;

  std::map<int, std::pair<Type, Reduction>> operators;
  int next_operator = static_cast<int>(Op::premul_sum);
  std::set<void*> buffers;
  std::set<void*> windows;

  /// The rank so many places further round the ring.
  int after(int places) const { return ((rank + places) % size + size) % size; }
};

/// A handle that has never been given out before, so that a stale one is always caught.
void* new_handle();

std::shared_ptr<Communicator> create_communicator(int rank_count, int rank);
std::shared_ptr<Communicator> find_communicator(void* handle);
void forget_communicator(void* handle);

/// Meets the other ranks.
void initialise(Communicator& comm, const UniqueId& id);

}  // namespace stand_in

#pragma once

#include <functional>
#include <vector>

#include "tests/stand_in/call.hpp"

namespace stand_in {

/// Causes the faults that belong to the calling thread, before anything is queued.
void fail_on_host(Communicator& comm, const std::vector<CheckedCall>& calls);

/// Runs the work that carries out these calls, spoilt as the communicator's fault asks.
void run_with_fault(Communicator& comm, const std::vector<CheckedCall>& calls,
                    const std::function<void()>& work);

}  // namespace stand_in

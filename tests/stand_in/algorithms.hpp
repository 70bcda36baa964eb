#pragma once

#include <vector>

#include "tests/stand_in/call.hpp"

namespace stand_in {

/// Runs one collective. A rank sends as many bytes as the bus-bandwidth formulas assume, and a short header.
void run_collective(const Communicator& comm, const CheckedCall& call);

/// Runs all the sends and receives of one group at once.
void run_point_to_point(const Communicator& comm, const std::vector<CheckedCall>& calls);

}  // namespace stand_in

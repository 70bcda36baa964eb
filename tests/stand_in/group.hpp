#pragma once

// Each thread collects work until its outermost group ends. The work is then queued on its CUDA stream or,
// where the stream is null, done at once.

#include <memory>

#include "tests/stand_in/call.hpp"

namespace stand_in {

void start_group();
void end_group();
bool in_group();

/// Makes the open group, if there is one, end with this failure and without doing its work.
void fail_group(const Failure& failure);

void submit_initialisation(const std::shared_ptr<Communicator>& comm, const UniqueId& id);
void submit(const std::shared_ptr<Communicator>& comm, const CheckedCall& call, void* stream);

}  // namespace stand_in

#pragma once

// What the files that define NCCL's entry points share.

#include <new>

#include "tests/stand_in/group.hpp"
#include "tests/stand_in/log.hpp"
#include "tests/stand_in/result.hpp"

#define NCCL_API extern "C" __attribute__((visibility("default")))

namespace stand_in {

/// Turns a failure into NCCL's result code and warning.
template <class Body>
Result guarded(Body body) {
  try {
    body();
    return Result::success;
  } catch (const Failure& failure) {
    log_warning(failure.what());
    fail_group(failure);
    return failure.result;
  } catch (const std::exception& error) {
    log_warning(error.what());
    return Result::system_error;
  }
}

template <class Value>
Value& argument(Value* pointer, const char* name) {
  require(pointer != nullptr, Result::invalid_argument, name, " argument is NULL");
  return *pointer;
}

}  // namespace stand_in

#pragma once

#include <functional>

#include "results/readers/json_documents.hpp"
#include "results/readers/text_source.hpp"
#include "results/traces/trace.hpp"

namespace ncclbench::traces {

/// A trace without a call that has a size. The message says how to record one.
class NoCallsError : public InputError {
 public:
  using InputError::InputError;
};

/// Called now and then while a long file is read.
using Heartbeat = std::function<void()>;

/// Reads a PyTorch trace, a Horovod timeline or a list of tensor sizes. The trace has a call with a size.
/// Throws NoRunsError for JSON that is no trace, NoCallsError, or InputError.
Trace read_trace(readers::TextSource& text, const Heartbeat& heartbeat = {});

/// Lines of sizes in bytes, each of which may follow a name. They are one step's gradients.
Trace read_tensor_list(readers::TextSource& text);

}  // namespace ncclbench::traces

#pragma once

// A log in NCCL's format, steered by NCCL_DEBUG and NCCL_DEBUG_FILE. As in NCCL, they are read once.

#include <string>

namespace stand_in {

void log_version();
void log_info(const std::string& message);
/// Only where NCCL_DEBUG_SUBSYS has COLL.
void log_call(const std::string& message);
void log_warning(const std::string& message);

/// The latest warning, whether or not the log is on. Valid until this thread asks again.
const char* last_warning();

}  // namespace stand_in

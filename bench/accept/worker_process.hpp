#pragma once

#include "bench/accept/group_run.hpp"

namespace ncclbench::accept {

/// The parent's side. It lets the children find each other, and kills its own when that stalls or is done.
std::unique_ptr<GroupRun> start_in_child(runtime::Context& context, const GroupRequest& order);

/// The child's side: all that `ncclbench group-member` does.
[[noreturn]] void run_worker();

}  // namespace ncclbench::accept

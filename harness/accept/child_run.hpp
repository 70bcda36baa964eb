#pragma once

#include "harness/accept/group_run.hpp"

namespace ncclbench {

/// The parent's side. It lets the children find each other, and kills its own when that stalls or is done.
std::unique_ptr<GroupRun> start_in_child(Job& job, const GroupOrder& order);

/// The child's side: all that `ncclbench group-member` does.
[[noreturn]] void serve_as_group_member();

}  // namespace ncclbench

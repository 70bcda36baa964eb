#pragma once

// What a job's process and its child say to each other, over a socket that is the child's descriptor 3.

#include "harness/accept/group_run.hpp"
#include "harness/control/exchange_json.hpp"
#include "harness/control/stream.hpp"

namespace ncclbench {

inline constexpr int member_socket = 3;
inline constexpr const char* member_command = "group-member";

/// The parent's first message.
struct MemberOrder {
  std::string nccl_library;
  std::optional<int> gpu;  // none for host memory
  int place = 0;
  int members = 1;
  std::uint64_t bytes = 0;
  bool over_network = false;
  bool is_subgroup = false;
  double timeout_s = 0;
  std::string adapter;  // empty where NCCL chooses
};

enum class MemberState {
  working,  // a heartbeat
  meeting,  // waits for every member's `text`
  ready,    // connected, and waits for its turn
  done,     // for better or worse
};

constexpr std::array<std::string_view, 4> names_of(MemberState /*tag*/) {
  return {"working", "meeting", "ready", "done"};
}

struct MemberNews {
  MemberState state = MemberState::working;
  std::string text;
  GroupOutcome outcome;
};

NCCLBENCH_DECLARE_JSON(GroupOutcome);
NCCLBENCH_DECLARE_JSON(MemberOrder);
NCCLBENCH_DECLARE_JSON(MemberNews);

}  // namespace ncclbench

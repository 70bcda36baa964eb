#include "results/dumps/stacks.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "results/common/text.hpp"

namespace ncclbench::dumps {
namespace {

bool is_python_frame(const StackFrame& frame) {
  return frame.file.ends_with(".py") || frame.file.starts_with("<string");
}

bool is_installed(const StackFrame& frame) { return contains(frame.file, "-packages/"); }

/// py-spy's text leaves out the directory of packages and of Python's own modules, so these are known by
/// name.
bool is_pythons_or_torchs(const StackFrame& frame) {
  static const RE2 path(
      R"((?:^|/)torch/|/lib(?:64)?/python\d[\d.]*t?/(?:[^/]+|[a-z_]+/.*)$|^(?:multiprocessing|concurrent|asyncio|http|urllib|logging|json|pathlib|importlib)/)"
      R"(|^(?:threading|queue|selectors|socket|ssl|subprocess|contextlib|runpy|pickle|shutil|pathlib|tarfile|gzip|functools)\.py$)",
      RE2::Latin1);
  return RE2::PartialMatch(frame.file, path);
}

std::string describe_frame(const StackFrame& frame) {
  constexpr std::size_t longest = 80;
  const std::string file = frame.file.substr(frame.file.rfind('/') + 1, longest);
  const std::string function = frame.function.substr(0, longest);
  return printable(frame.line > 0 ? fmt::format("{} ({}:{})", function, file, frame.line)
                                  : fmt::format("{} ({})", function, file));
}

struct KnownFrame {
  std::string_view file;      // a part of its path
  std::string_view function;  // a part of its name, or empty for any
  Activity activity;
  std::string_view operation;  // empty for the function's own name
};

/// The innermost frame that matches decides.
constexpr std::array known_frames{
    KnownFrame{"torch/distributed/distributed_c10d.py", "", Activity::collective, ""},
    KnownFrame{"torch/distributed/_functional_collectives.py", "", Activity::collective, ""},
    KnownFrame{"torch/distributed/rendezvous.py", "", Activity::collective, "init_process_group"},
    KnownFrame{"torch/distributed/utils.py", "_verify_param", Activity::collective, "DDP's set-up"},
    KnownFrame{"torch/distributed/utils.py", "_sync_", Activity::collective, "DDP's broadcast"},
    KnownFrame{"torch/nn/parallel/distributed.py", "_broadcast_coalesced", Activity::collective,
               "DDP's broadcast"},
    KnownFrame{"torch/nn/parallel/distributed.py", "_pre_forward", Activity::synchronizing,
               "DDP's forward pass"},
    KnownFrame{"torch/autograd/", "backward", Activity::synchronizing, "the backward pass"},
    KnownFrame{"torch/cuda/", "synchronize", Activity::synchronizing, "a wait for its GPU"},
    KnownFrame{"torch/utils/data/", "", Activity::host, "its data loader"},
};

bool matches_frame(const KnownFrame& known, const StackFrame& frame) {
  return contains(frame.file, known.file) && contains(frame.function, known.function);
}

}  // namespace

std::string users_line(const Stack& stack) {
  for (const bool may_be_installed : {false, true}) {
    for (const StackFrame& frame : stack) {
      if (is_python_frame(frame) && !is_pythons_or_torchs(frame) &&
          (may_be_installed || !is_installed(frame)))
        return describe_frame(frame);
    }
  }
  return "";
}

bool is_of_helper_process(const Stack& stack) {
  // A fork server's children have its frames below their own.
  const bool is_fork_server =
      std::ranges::all_of(stack,
                          [](const StackFrame& frame) {
                            return is_pythons_or_torchs(frame) || frame.file.starts_with("<string");
                          }) &&
      std::ranges::any_of(stack,
                          [](const StackFrame& frame) { return frame.file.ends_with("forkserver.py"); });
  return is_fork_server || std::ranges::any_of(stack, [](const StackFrame& frame) {
           return has(std::array{"_worker_loop", "launch_agent", "start_processes", "_process_worker"},
                      frame.function) ||
                  contains(frame.file, "_inductor/compile_worker/") ||
                  frame.file.ends_with("resource_tracker.py") || frame.file.ends_with("launcher/launch.py") ||
                  frame.file.ends_with("commands/launch.py");
         });
}

bool is_of_other_thread(const Stack& stack) {
  return std::ranges::any_of(stack, [](const StackFrame& frame) {
    return frame.function == "_bootstrap_inner" && frame.file.ends_with("threading.py");
  });
}

void record_stack(RankState& rank, const Stack& stack) {
  constexpr std::size_t most_frames = 16;
  if (stack.empty()) return;
  rank.code = users_line(stack);
  rank.activity = Activity::other;
  rank.operation.clear();
  rank.stack.clear();
  for (std::size_t place = 0; place < std::min(stack.size(), most_frames); ++place)
    rank.stack.push_back(describe_frame(stack[place]));

  // A collective may call the user's code, as a hook does, and that code is then not the collective.
  bool is_below_user = false;
  for (const StackFrame& frame : stack) {
    const auto* known = std::ranges::find_if(
        known_frames, [&](const KnownFrame& each) { return matches_frame(each, frame); });
    if (known != known_frames.end() && (!is_below_user || known->activity == Activity::host)) {
      rank.activity = known->activity;
      rank.operation =
          known->operation.empty() ? printable(frame.function.substr(0, 80)) : std::string(known->operation);
      return;
    }
    is_below_user |= is_python_frame(frame) && !is_pythons_or_torchs(frame);
  }
  if (rank.code.empty()) rank.code = rank.stack.front();
}

}  // namespace ncclbench::dumps

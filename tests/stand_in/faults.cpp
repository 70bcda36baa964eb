#include "tests/stand_in/faults.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "tests/stand_in/log.hpp"

namespace stand_in {
namespace {

constexpr std::size_t victim_index = 5;

/// Swaps the first two neighbors that differ, since swapping equal ones would be no fault.
void swap_neighbors(std::span<std::byte> output, std::size_t element_bytes) {
  const std::size_t count = output.size() / element_bytes;
  for (std::size_t i = 0; i + 1 < count; ++i) {
    const auto pair = output.subspan((victim_index + i) % (count - 1) * element_bytes, 2 * element_bytes);
    if (std::ranges::equal(pair.first(element_bytes), pair.last(element_bytes))) continue;
    std::ranges::swap_ranges(pair.first(element_bytes), pair.last(element_bytes));
    return;
  }
}

void spoil_output(FaultKind kind, const CheckedCall& call, const std::function<void()>& work) {
  const std::size_t element_bytes = size_of(call.signature.type);
  const std::size_t offset = std::min(victim_index * element_bytes, call.output.size() - element_bytes);
  const auto victim = call.output.subspan(offset, element_bytes);
  const std::vector before(victim.begin(), victim.end());
  work();
  if (kind == FaultKind::corrupt) victim[0] ^= std::byte{1};
  if (kind == FaultKind::stale) std::ranges::copy(before, victim.begin());
  if (kind == FaultKind::swap) swap_neighbors(call.output, element_bytes);
}

FaultKind fault_due(const Communicator& comm, const std::vector<CheckedCall>& calls) {
  const auto large_enough = [&](const CheckedCall& call) { return call.bytes >= comm.fault.from_bytes; };
  return std::ranges::any_of(calls, large_enough) ? comm.fault.kind : FaultKind::none;
}

std::string warning_or(const std::string& otherwise) {
  const std::string wanted = variable("STAND_IN_WARNING");
  return wanted.empty() ? otherwise + " : STAND_IN_FAULT asked for it" : wanted;
}

void delay(Fault& fault) {
  if (fault.calls++ < fault.after || fault.times == 0) return;
  --fault.times;
  std::this_thread::sleep_for(fault.delay);
}

}  // namespace

void fail_on_host(Communicator& comm, const std::vector<CheckedCall>& calls) {
  switch (fault_due(comm, calls)) {
    case FaultKind::error:
      comm.async_error = Result::system_error;
      comm.mesh.shut_down();
      throw Failure(Result::system_error, warning_or("socketProgress: Call to send failed"));
    case FaultKind::exit: log_warning(warning_or("Exiting")); std::exit(1);
    case FaultKind::slow_connect: return delay(comm.fault);
    default: return;
  }
}

void run_with_fault(Communicator& comm, const std::vector<CheckedCall>& calls,
                    const std::function<void()>& work) {
  const auto large_enough = [&](const CheckedCall& call) { return call.bytes >= comm.fault.from_bytes; };
  switch (fault_due(comm, calls)) {
    case FaultKind::slow: delay(comm.fault); return work();
    case FaultKind::block: block_for_ever();
    case FaultKind::wait:
      if (!variable("STAND_IN_WARNING").empty()) log_warning(variable("STAND_IN_WARNING"));
      return comm.aborted.wait(false);
    case FaultKind::crash: std::abort();
    case FaultKind::async:
      if (comm.async_error == Result::success) log_warning(warning_or("Proxy thread failed"));
      comm.async_error = Result::remote_error;
      return;
    case FaultKind::corrupt:
    case FaultKind::swap:
    case FaultKind::stale: {
      const auto target = std::ranges::find_if(
          calls, [&](const CheckedCall& call) { return large_enough(call) && !call.output.empty(); });
      return target == calls.end() ? work() : spoil_output(comm.fault.kind, *target, work);
    }
    default: return work();
  }
}

}  // namespace stand_in

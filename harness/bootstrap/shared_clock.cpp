#include "harness/bootstrap/shared_clock.hpp"

#include "harness/bootstrap/collectives_json.hpp"

namespace ncclbench::bootstrap {
namespace {

constexpr int clock_rounds = 32;

double clock_us() { return Microseconds(Clock::now().time_since_epoch()).count(); }

using Bounds = std::pair<double, double>;

void narrow(Bounds& bounds, const Bounds& other) {
  bounds = {std::max(bounds.first, other.first), std::min(bounds.second, other.second)};
}

}  // namespace

ClockOffset find_clock_offset(const BootstrapGroup& world, const std::vector<int>& on_this_host) {
  Bounds ahead = world.is_root() ? Bounds(0, 0) : Bounds(-INFINITY, INFINITY);
  for (int round = 0; round < clock_rounds; ++round) {
    // The first process merges last, so it reads its clock after this one has sent and before it receives.
    const double sent = clock_us();
    const double first = all_reduce(world, sent, [](double& stamp, double) { stamp = clock_us(); });
    narrow(ahead, {sent - first, clock_us() - first});
  }
  const Bounds shared = all_reduce(world.subgroup(on_this_host), ahead, narrow);
  if (shared.first <= shared.second) ahead = shared;  // or else time namespaces set them apart
  return {Clock::now(), Microseconds((ahead.first + ahead.second) / 2),
          Microseconds(std::abs(ahead.second - ahead.first) / 2)};
}

Microseconds on_first_clock(Clock::time_point time, const ClockOffset& before, const ClockOffset& after) {
  const double share = Seconds(time - before.at) / Seconds(after.at - before.at);
  return time.time_since_epoch() - (before.ahead + share * (after.ahead - before.ahead));
}

}  // namespace ncclbench::bootstrap

#pragma once

#include <functional>
#include <vector>

#include "harness/bootstrap/address_book.hpp"
#include "harness/bootstrap/bootstrap_group.hpp"
#include "results/model/report.hpp"

namespace ncclbench::netprobe {

enum class ProbeDepth { reach, reach_and_rates };

/// Probes the networks that the hosts share. Every process must call it with the same facts, and gets the
/// same paths. `on_step` is called after each stage, for the watchdog.
std::vector<ProbeResult> run_network_probes(const bootstrap::BootstrapGroup& world,
                                            const bootstrap::AddressBook& address_book, Report facts,
                                            ProbeDepth depth, const std::function<void()>& on_step);

}  // namespace ncclbench::netprobe

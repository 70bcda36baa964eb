#include "bench/accept/accept_job.hpp"

#include <bit>

#include "bench/accept/burn_in.hpp"
#include "bench/accept/saved_runs.hpp"
#include "bench/accept/stages.hpp"
#include "bench/accept/test_runner.hpp"
#include "harness/bootstrap/collectives_json.hpp"
#include "harness/inventory/process.hpp"
#include "harness/runtime/fact_gathering.hpp"
#include "results/analysis/networks.hpp"
#include "results/analysis/timeline.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/rule_registry.hpp"
#include "results/model/finding_ids.hpp"
#include "results/model/report_json.hpp"
#include "results/predict/nccl_algorithms.hpp"

namespace ncclbench::accept {
namespace {

/// Large enough to fill the network, and small enough for a round to take a second.
std::uint64_t suitable_size(const Report& facts, backend::MemoryKind memory) {
  const std::uint64_t largest = memory == backend::MemoryKind::cuda ? GiB : 32 * MiB;
  if (!facts.baseline.empty()) return std::min(facts.baseline.front().bytes.value_or(largest), largest);
  const analysis::NeededPaths needed((analysis::ReportIndex(facts)));
  const std::map<std::string, double> usual = analysis::usual_rates(facts.paths);
  double Gbps = 0;
  for (const ProbeResult& path : facts.paths) {
    if (!needed.contains(path) || !usual.contains(path.network)) continue;
    Gbps = Gbps > 0 ? std::min(Gbps, usual.at(path.network)) : usual.at(path.network);
  }
  constexpr double call_s = 0.06;
  return Gbps > 0
             ? std::clamp(std::bit_floor(static_cast<std::uint64_t>(Gbps * 1e9 / 8 * call_s)), MiB, largest)
             : largest;
}

void require_memory(const runtime::Context& context, const Process& self, std::uint64_t bytes) {
  const bool on_host = context.backend().choice.memory == backend::MemoryKind::host;
  if (!on_host && self.gpus.empty()) return;
  const std::uint64_t max_bytes =
      on_host ? context.backend().free_memory() /
                    static_cast<std::uint64_t>(context.placement().sharing_machine) / 4
              : self.gpus[0].memory_bytes.value_or(0) / 3;
  if (bytes > max_bytes) {
    throw InputError(fmt::format("too little memory for a size of {}: each rank can allocate {}. Lower -e",
                                 format_size(bytes), format_size(max_bytes)));
  }
}

/// The faults that the doctor found on hosts, and the pairs that its probes could not connect.
std::vector<GroupTest> failed_checks(const Report& facts) {
  std::vector<GroupTest> tests;
  for (const Finding& finding : diagnose::diagnose(facts)) {
    // One dead path names both its ends, so paths are judged with the other pair tests.
    if (finding.severity != Severity::error || finding.id == ids::net_unreachable ||
        finding.id == ids::net_mtu)
      continue;
    for (const std::string& host : finding.hosts)
      tests.push_back({.hosts = {host}, .failure = finding.id + ": " + finding.summary});
  }
  const analysis::NeededPaths needed((analysis::ReportIndex(facts)));
  for (const ProbeResult& path : facts.paths) {
    if (failure_on(path).empty() || !needed.contains(path) ||
        analysis::is_named_for_containers(path.peer_interface))
      continue;
    tests.push_back({.hosts = {path.from, path.to},
                     .adapters = {path.interface, path.peer_interface},
                     .collective = std::string(tcp_stream),
                     .failure = failure_on(path)});
  }
  return tests;
}

void note_replaced_settings(runtime::Context& context) {
  if (context.backend().choice.backend_kind != backend::BackendKind::nccl) return;
  const Settings settings = inventory::describe_process().settings;
  if (!predict::nccl_algo_allows_ring_or_tree(value_of(settings, "NCCL_ALGO")))
    context.report().add_note("single hosts and pairs were tested with NCCL_ALGO=Ring,Tree,NVLS");
  for (const char* variable : whole_job_settings) {
    if (std::getenv(variable) != nullptr)
      context.report().add_note(fmt::format("single hosts and pairs were tested without {}", variable));
  }
}

}  // namespace

void run_acceptance(runtime::Context& context, const AcceptPlan& plan, const AcceptDisplay& display) {
  const bootstrap::BootstrapGroup& world = context.world();
  const bootstrap::BootstrapGroup deputies =
      world.subgroup(world.is_deputy() ? world.deputies() : std::vector{world.self()});
  context.report().set_baseline(
      bootstrap::broadcast(deputies, world.is_root() ? plan.baseline : std::vector<GroupTest>()));
  if (Fabric fabric = bootstrap::broadcast(deputies, world.is_root() ? plan.fabric : Fabric());
      !fabric.switches.empty())
    context.report().set_fabric(std::move(fabric));
  Report facts = context.report().snapshot();
  context.check_on_all_ranks([&] {
    const std::string collective(name(Collective::all_reduce));
    const std::string of_pairs(name(pair_collective(context.backend().choice.backend_kind)));
    require_comparable_baseline(facts, {{.hosts = {"", ""}, .collective = of_pairs, .ranks = 2},
                                        {.hosts = std::vector<std::string>(facts.hosts.size()),
                                         .collective = collective,
                                         .ranks = facts.rank_count}});
    if (plan.bytes) require_memory(context, facts.processes.at(world.index()), *plan.bytes);
  });
  if (world.is_root()) display.start(facts);

  Participant participant(context);
  const bool over_tcp =
      world.is_deputy() && analysis::expects_tcp(analysis::ReportIndex(facts), facts.processes.front());
  runtime::probe_networks(context,
                          over_tcp ? netprobe::ProbeDepth::reach_and_rates : netprobe::ProbeDepth::reach);
  if (!world.is_deputy()) {
    serve_tests(participant);
    return runtime::gather_observations(context);
  }

  facts = context.report().snapshot();
  const std::uint64_t bytes = plan.bytes.value_or(suitable_size(facts, context.backend().choice.memory));
  TestRunner runner(participant, facts, bytes);
  Stages stages(facts, runner, failed_checks(facts),
                [&](const std::string& step, std::span<const GroupTest> tests) {
                  context.report().set_acceptance_tests(facts);
                  if (!tests.empty() && tests.front().stage == AcceptStage::together)
                    context.report().set_rows(runner.last_rows());
                  if (!world.is_root()) return;
                  context.report().save_progress();  // it never returns once the verdict is being shown
                  display.tests(analysis::time_of_day(facts, participant.now_s()), step, tests);
                });

  const auto start = Clock::now();
  int cycles = 0;
  do {
    if (cycles > 0) forget_old_tests(facts, cycles);
    stages.run_cycle(cycles++, plan.rounds);
  } while (bootstrap::broadcast(deputies, Clock::now() - start < plan.duration));
  runner.finish();
  if (cycles > 1) context.report().add_note(fmt::format("the test ran {} times", cycles));
  note_replaced_settings(context);
  runtime::gather_observations(context);
}

}  // namespace ncclbench::accept

// A large acceptance report is read, judged and rendered. The cost should grow as the hosts do.

#include <fmt/format.h>

#include <filesystem>

#include "bench/accept/schedule.hpp"
#include "bench/micro/micro.hpp"
#include "results/common/files.hpp"
#include "results/diagnose/outcome.hpp"
#include "results/readers/read.hpp"
#include "results/reporters/formats.hpp"

namespace ncclbench::micro {
namespace {

constexpr int gpus_a_host = 8;

void add_made_up_host(Report& report, int number) {
  const std::string name = fmt::format("node{:04}", number);
  Host& host = report.hosts.emplace_back(
      Host{.name = name, .node = name, .hostname = name, .machine = name, .cpu_count = 64});
  for (int network = 0; network <= gpus_a_host; ++network) {
    host.interfaces.push_back(
        {.name = network == 0 ? "eth0" : fmt::format("ib{}", network - 1),
         .kind = network == 0 ? InterfaceKind::physical : InterfaceKind::ipoib,
         .addresses = {{fmt::format("10.{}.{}.{}", network, number / 250, number % 250 + 1), 16}},
         .mtu = 4092,
         .speed_Mbps = 400'000});
  }
  for (int gpu = 0; gpu < gpus_a_host; ++gpu) {
    const int index = number * gpus_a_host + gpu;
    report.ranks.push_back({.rank = index, .host = name, .process = index, .gpu = 0});
    report.processes.push_back(
        {.index = index,
         .host = name,
         .pid = 1000 + gpu,
         .options = {{"command", "accept"}, {"timeout", "60"}},
         .settings = {{"NCCL_IB_HCA", "mlx5"}, {"NCCL_SOCKET_IFNAME", "eth0"}, {"OMPI_MCA_pml", "ucx"}},
         .versions = {{"nccl", number % 500 == 7 ? "2.27.7" : "2.28.9"}, {"mpi", "Open MPI v4.1.7"}},
         .cpus = {8 * gpu, 8 * gpu + 1, 8 * gpu + 2, 8 * gpu + 3},
         .gpus = {{gpu, "NVIDIA H100", fmt::format("GPU-{:032}", index),
                   fmt::format("0000:{:02x}:00.0", 16 * gpu)}},
         .predicted = Prediction{"eth0", host.interfaces[0].addresses[0].address, {"eth0"}, {"eth0"}}});
  }
}

/// One host in a hundred has a slow rail.
Report made_up_acceptance(int hosts) {
  Report report{.kind = "accept",
                .tool = "ncclbench",
                .backend = "nccl",
                .buffers = "cuda",
                .rank_count = hosts * gpus_a_host};
  std::vector<std::string> names;
  for (int number = 0; number < hosts; ++number) {
    add_made_up_host(report, number);
    names.push_back(report.hosts.back().name);
    report.groups.push_back({.stage = AcceptStage::host,
                             .hosts = {names.back()},
                             .collective = "all_reduce",
                             .ranks = gpus_a_host,
                             .busbw_GBps = 470});
  }
  for (const accept::PairRound& round : accept::round_robin(names, std::nullopt, 0)) {
    for (const auto& [from, to] : round) {
      report.paths.push_back({from, to, "10.0.0.0/16", "eth0", "eth0", "10.0.0.1", true});
      for (int rail = 0; rail < gpus_a_host; ++rail) {
        const bool slow = rail == 3 && (from.ends_with("42") || to.ends_with("42"));
        report.pairs.push_back({.hosts = {from, to},
                                .rail = std::to_string(rail),
                                .adapters = std::vector(2, fmt::format("mlx5_{}", rail)),
                                .collective = "all_reduce",
                                .ranks = 2,
                                .busbw_GBps = slow ? 24 : 48,
                                .latency_us = 12});
      }
    }
  }
  return report;
}

void time_analysis(benchmark::State& state) {
  const int hosts = static_cast<int>(state.range(0));
  const std::filesystem::path file = scratch_path("report.json");
  write_file(file,
             reporters::choose_format("json").of_reports({made_up_acceptance(hosts)}, reporters::Color::off));

  reset_peak_memory();
  for ([[maybe_unused]] auto iteration : state) {
    std::vector<Report> reports = std::move(readers::read_input(file).files.at(0).reports);
    diagnose::finalize_report(reports.at(0));
    for (const char* format : {"text", "html", "junit"})
      benchmark::DoNotOptimize(reporters::choose_format(format).of_reports(reports, reporters::Color::off));
    state.counters["failed_hosts"] = static_cast<double>(
        std::count_if(reports[0].verdicts.begin(), reports[0].verdicts.end(),
                      [](const HostVerdict& own) { return own.verdict == HostResult::fail; }));
  }
  record_peak_memory(state);
  state.counters["file_MB"] = static_cast<double>(std::filesystem::file_size(file)) / 1e6;
  std::filesystem::remove(file);
}

BENCHMARK(time_analysis)
    ->Name("analysis")
    ->ArgName("hosts")
    ->Arg(205)
    ->Arg(2048)
    ->MinTime(2)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace ncclbench::micro

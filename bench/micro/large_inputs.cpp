// A long log and the dumps of a large job are explained, and a long history is gated.

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "bench/micro/micro.hpp"
#include "results/common/files.hpp"
#include "results/compare/compare.hpp"
#include "results/compare/run_sets.hpp"
#include "results/logs/explain.hpp"
#include "results/reporters/json.hpp"

namespace ncclbench::micro {
namespace {

/// Steps, NCCL's lines and free text from 512 ranks, and one fault at the very end. Each line has random
/// words in it, so that none recurs, even with its numbers left out.
void write_long_log(const std::filesystem::path& file, std::streamoff bytes) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run reads the same log
  const auto words = [&](std::size_t length) {
    constexpr std::string_view letters = "eeeettaaooiinnsshrdlcumwfgypbvkjxqzEATN_/.-:     ";
    std::string text(length, ' ');
    for (char& letter : text) letter = letters[random() % letters.size()];
    return text;
  };
  std::ofstream log(file);
  for (int step = 0; step % 1024 != 0 || log.tellp() < bytes; ++step) {
    const int rank = step % 512;
    log << fmt::format("[rank{}]: 2026-01-31 12:00:{:02} step {} | loss {:.4f} | {}\n", rank, step % 60, step,
                       1e6 / (1e5 + step), words(20));
    log << fmt::format(
        "node{}:{}:77 [{}] NCCL INFO Channel {:02}/0 : {}[0] -> 0[0] [send] via NET/IB/0/GDRDMA comm {}\n",
        rank / 8, 1000 + rank, rank % 8, step % 32, rank, words(12));
    log << words(40 + random() % 100) << '\n';
  }
  log << "node7:1056:77 [0] include/alloc.h:178 NCCL WARN Cuda failure 'out of memory'\n";
}

void time_explain(benchmark::State& state) {
  const std::filesystem::path file = scratch_path("job.log");
  const std::int64_t bytes = state.range(0) * 1'000'000;
  write_long_log(file, bytes);
  reset_peak_memory();
  for ([[maybe_unused]] auto iteration : state) state.SetLabel(logs::explain_logs({file}).findings.at(0).id);
  state.SetBytesProcessed(state.iterations() * bytes);
  record_peak_memory(state);
  std::filesystem::remove(file);
}

/// The findings are written as JSON too, since that takes memory of its own.
void time_explain_dumps(benchmark::State& state) {
  const std::filesystem::path dir = scratch_path("dumps");
  const std::uint64_t bytes =
      write_made_up_dumps(dir, static_cast<int>(state.range(0)), 2000, state.range(1) != 0);
  reset_peak_memory();
  for ([[maybe_unused]] auto iteration : state) {
    const Report report = logs::explain_logs({dir});
    benchmark::DoNotOptimize(reporters::render_json(report));
    state.SetLabel(report.findings.at(0).summary);
  }
  state.counters["input_MB"] = static_cast<double>(bytes) / 1e6;
  record_peak_memory(state);
  std::filesystem::remove_all(dir);
}

Report made_up_launch(int number) {
  Report report{.status = Status::ok, .tool = "ncclbench", .backend = "nccl", .rank_count = 2};
  for (std::uint64_t bytes = 8; bytes <= 1U << 30; bytes *= 2) {
    const double time_us = (20 + static_cast<double>(bytes) / 1e4) * (1 + 0.001 * (number % 17));
    for (const bool in_place : {false, true}) {
      Row& row = report.results.emplace_back();
      row.collective = "all_reduce";
      row.bytes = bytes;
      row.in_place = in_place;
      row.time_us = time_us;
    }
  }
  return report;
}

/// Every report is read, which a nightly run's index spares it.
void time_gate(benchmark::State& state) {
  const std::filesystem::path dir = scratch_path("history");
  for (const auto& [name, count] : {std::pair{"old", static_cast<int>(state.range(0))}, {"new", 3}}) {
    std::filesystem::create_directories(dir / name);
    for (int number = 0; number < count; ++number)
      write_file(dir / name / fmt::format("{}.json", number), reporters::render_json(made_up_launch(number)));
  }
  for ([[maybe_unused]] auto iteration : state)
    benchmark::DoNotOptimize(compare::compare(
        compare::run_sets_of({readers::read_input(dir / "old"), readers::read_input(dir / "new")}), {}));
  std::filesystem::remove_all(dir);
}

BENCHMARK(time_explain)
    ->Name("explain")
    ->ArgName("MB")
    ->Arg(1000)
    ->Iterations(1)
    ->Unit(benchmark::kMillisecond);
BENCHMARK(time_explain_dumps)
    ->Name("dumps")
    ->ArgNames({"ranks", "json"})
    ->ArgsProduct({{512, 4096}, {0, 1}})
    ->Iterations(1)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK(time_gate)->Name("gate")->ArgName("reports")->Arg(1000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace ncclbench::micro

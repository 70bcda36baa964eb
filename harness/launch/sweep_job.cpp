#include "harness/launch/sweep_job.hpp"

#include "harness/control/exchange_json.hpp"
#include "harness/measure/measure.hpp"
#include "harness/measure/sampling.hpp"
#include "results/model/report_json.hpp"

namespace ncclbench {
namespace {

constexpr std::size_t most_rows = 100'000;

void add_note(Job& job, const std::string& note) {
  job.record().update([&](Report& report) { report.notes.push_back(note); });
}

/// The largest size for which this process has room.
std::uint64_t room_for(const Job& job, const Plan& plan, const Process& self) {
  const std::uint64_t free = job.backend().free_memory();
  if (self.gpus.empty()) {
    const auto ranks = static_cast<std::uint64_t>(job.placement().sharing_machine) *
                       static_cast<std::uint64_t>(job.backend().request.ranks_per_process());
    return free / ranks / 4;  // two buffers, and as much again for MPI's own copies
  }
  const auto after = [](std::uint64_t memory, std::uint64_t reserve) {
    return memory - std::min(memory, reserve);
  };
  std::uint64_t room = after(free, 2 * GiB) / 2;  // NCCL takes much of its memory late, at the first use
  if (plan.shortage != Shortage::shrink_as_nccl_tests) return room;
  for (const Gpu& gpu : self.gpus) {
    const std::uint64_t total = gpu.memory_bytes.value_or(0);
    const std::uint64_t reserve = std::min<std::uint64_t>((total + 16 * GiB - 1) / (16 * GiB), 4) * GiB + GiB;
    room = std::min(room, after(total, reserve) / (plan.method.checks > 0 ? 3 : 2));
  }
  return room;
}

void fit_to_memory(Job& job, Plan& plan, const Process& self) {
  const std::uint64_t room = smallest(job.everyone(), room_for(job, plan, self));
  const bool as_nccl_tests = plan.shortage == Shortage::shrink_as_nccl_tests;
  Sizes& sizes = plan.sizes;
  if (!as_nccl_tests) sizes.largest = sizes.list().back();
  if (sizes.largest <= room) return;
  job.agree([&] {
    if (room > 0 && (as_nccl_tests || (plan.shortage == Shortage::shrink && sizes.smallest <= room))) return;
    throw InputError(
        fmt::format("too little {} memory for a size of {}: each rank has room for {}. Lower -b and -e",
                    self.gpus.empty() ? "host" : "GPU", format_size(sizes.largest), format_size(room)));
  });
  sizes.smallest = std::min(sizes.smallest, room);
  sizes.largest = room;
  if (!as_nccl_tests) sizes.largest = sizes.list().back();
  add_note(job, fmt::format("the largest size is {}, for lack of memory", format_size(sizes.largest)));
  job.record().update(
      [&](Report& report) { report.options["reduced_maxbytes"] = std::to_string(sizes.largest); });
}

void require_registration(const Backend& backend, Registration how) {
  if (how == Registration::local && backend.nccl().CommRegister == nullptr)
    throw InputError("-R 1 needs NCCL 2.19 or later");
  if (how == Registration::symmetric && backend.nccl().CommWindowRegister == nullptr)
    throw InputError("-R 2 needs NCCL 2.27 or later");
}

Group& join_group(Job& job, const Plan& plan, const Report& facts) {
  const int id = plan.split.group_of(job.everyone().self());
  std::vector<int> members;
  int oldest_gpu = std::numeric_limits<int>::max();
  for (const Process& process : facts.processes) {
    if (plan.split.group_of(process.index) == id) members.push_back(process.index);
    for (const Gpu& gpu : process.gpus) oldest_gpu = std::min(oldest_gpu, gpu.compute_capability.value_or(0));
  }
  job.agree([&] {
    require_registration(job.backend(), plan.registration);
    const int ranks = static_cast<int>(members.size()) * job.backend().request.ranks_per_process();
    if (plan.root.value_or(0) < ranks) return;
    throw InputError(fmt::format("--root {} is no rank: they go from 0 to {}", *plan.root, ranks - 1));
  });
  job.record().update([&](Report& report) {
    for (Rank& rank : report.ranks) rank.group = plan.split.group_of(*rank.process);
  });

  Group& group = job.add_group(std::move(members), id);
  group.progress.enter(Phase::communicator_init);
  job.allow_for_start_up();
  group.connect(plan.parallel_init, oldest_gpu);
  group.allocate(plan.sizes.largest, plan.method.misalignment, plan.registration);
  return group;
}

/// The rows of every group for one call. The exchange also keeps the groups in step, so that they compete as
/// in a job.
std::vector<Row> measure_everywhere(Job& job, Group& group, const Call& call, const Method& method) {
  Row own = measure(group, call, method);
  if (group.team.processes().size() == job.everyone().processes().size()) return {std::move(own)};
  return concatenate(job.everyone(), group.team.leads() ? std::vector{std::move(own)} : std::vector<Row>());
}

void keep_rows(Job& job, const std::vector<Row>& rows) {
  job.record().update([&](Report& report) {
    std::vector<Row>& kept = report.results;
    kept.insert(kept.end(), rows.begin(), rows.end());
    // Only an endless run gets here. It keeps its latest cycles, and every row with a wrong value.
    if (kept.size() <= most_rows || kept.back().cycle == 0) return;
    const int oldest = std::max(kept[kept.size() / 2].cycle, 1);
    const auto dropped =
        std::erase_if(kept, [&](const Row& row) { return row.cycle < oldest && row.wrong.value_or(0) == 0; });
    if (dropped > 0) report.notes.push_back(fmt::format("the rows before cycle {} were dropped", oldest));
  });
  if (job.everyone().leads()) job.record().save_progress();
}

void sweep_series(Job& job, Group& group, const Plan& plan, Call call, const SweepDisplay& display) {
  const std::vector<std::uint64_t> sizes = plan.sizes.list();
  for (const std::uint64_t size : sizes) {
    call.bytes = size;
    std::vector<Row> rows;
    for (const bool in_place : {false, true}) {
      call.in_place = in_place;
      const std::vector<Row> measured = measure_everywhere(job, group, call, plan.method);
      keep_rows(job, measured);
      rows.insert(rows.end(), measured.begin(), measured.end());
    }
    if (job.everyone().leads()) display.rows(rows);

    const auto is_slow = [](const Row& row) { return Microseconds(row.time_us.value_or(0)) > slow_call; };
    if (plan.stops_when_slow && size != sizes.back() && std::any_of(rows.begin(), rows.end(), is_slow)) {
      return add_note(
          job, fmt::format("{} stopped early at {}, where one call takes over a second; -e goes further",
                           name(call.collective), format_size(size)));
    }
  }
}

}  // namespace

void run_sweep(Job& job, Plan plan, const SweepDisplay& display) {
  const Report facts = job.record().copy();
  const Process& self = facts.processes.at(job.everyone().place());
  fit_to_memory(job, plan, self);
  Group& group = join_group(job, plan, facts);
  if (job.everyone().leads()) {
    display.start(job.record().copy());
    job.record().save_progress();
  }

  job.observer().watch_cpus(self.cpus);
  for (Call call : series_of(plan, smallest(job.everyone(), group.size()))) {
    for (call.cycle = 0; plan.cycles == 0 || call.cycle < plan.cycles; ++call.cycle) {
      sweep_series(job, group, plan, call, display);
    }
  }
  job.gather_observations();
}

}  // namespace ncclbench

#include "harness/launch/sweep_job.hpp"

#include "harness/control/exchange_json.hpp"
#include "harness/launch/measuring.hpp"
#include "harness/measure/measure.hpp"
#include "harness/measure/sampling.hpp"
#include "results/diagnose/predict/nccl_algorithms.hpp"
#include "results/support/text.hpp"

namespace ncclbench {
namespace {

std::uint64_t room_as_nccl_tests(const Gpu& gpu, const Method& method) {
  const std::uint64_t total = gpu.memory_bytes.value_or(0);
  const std::uint64_t reserve = std::min<std::uint64_t>((total + 16 * GiB - 1) / (16 * GiB), 4) * GiB + GiB;
  return total > reserve ? (total - reserve) / (method.checks > 0 ? 3 : 2) : total;
}

void fit_to_memory(Job& job, Measuring& measuring, Plan& plan) {
  const bool as_nccl_tests = plan.shortage == Shortage::shrink_as_nccl_tests;
  const std::vector<Gpu>& gpus = measuring.self().gpus;
  std::uint64_t room = measuring.room();
  for (const Gpu& gpu : gpus) {
    if (as_nccl_tests) room = std::min(room, room_as_nccl_tests(gpu, plan.method));
  }
  room = smallest(job.everyone(), room);
  Sizes& sizes = plan.sizes;
  if (!as_nccl_tests) sizes.largest = sizes.list().back();
  if (sizes.largest <= room) return;
  job.agree([&] {
    if (room > 0 && (as_nccl_tests || (plan.shortage == Shortage::shrink && sizes.smallest <= room))) return;
    throw InputError(
        fmt::format("too little {} memory for a size of {}: each rank has room for {}. Lower -b and -e",
                    gpus.empty() ? "host" : "GPU", format_size(sizes.largest), format_size(room)));
  });
  sizes.smallest = std::min(sizes.smallest, room);
  sizes.largest = room;
  if (!as_nccl_tests) sizes.largest = sizes.list().back();
  measuring.note(fmt::format("the largest size is {}, for lack of memory", format_size(sizes.largest)));
  job.record().update(
      [&](Report& report) { report.options["reduced_maxbytes"] = std::to_string(sizes.largest); });
}

void require_registration(const Backend& backend, Registration how) {
  if (how == Registration::local && backend.nccl().CommRegister == nullptr)
    throw InputError("-R 1 needs NCCL 2.19 or later");
  if (how == Registration::symmetric && backend.nccl().CommWindowRegister == nullptr)
    throw InputError("-R 2 needs NCCL 2.27 or later");
}

/// A collective that NCCL_ALGO rules out is skipped, but a sweep with nothing else in it must not pass.
void require_an_algorithm(const Backend& backend, const Plan& plan) {
  const std::string& setting = backend.nccl_algorithms();
  const auto can_run = [&](Collective collective) { return nccl_algo_allows_any(setting, collective); };
  if (std::ranges::any_of(plan.collectives, can_run) || !backend.nccl().at_least(24)) return;
  throw InputError(fmt::format("NCCL_ALGO={} has no algorithm for {}. Add Ring to it, or unset it", setting,
                               name(plan.collectives.front())));
}

/// Enters in the report what the communicator is given.
NcclOptions configure_nccl(Job& job, Measuring& measuring, const Plan& plan) {
  if (job.backend().choice.mover != Mover::nccl) return {};
  const NcclLibrary& nccl = job.backend().nccl();
  const NcclConfig config =
      nccl_tests_config(nccl, plan.cta_policy, plan.collectives == std::vector{Collective::sendrecv});
  if (plan.cta_policy && config.CTAPolicy == NcclConfig::undefined)
    measuring.note(fmt::format("-x {} is ignored, since NCCL {} does not have it", *plan.cta_policy,
                               nccl.version_text()));
  job.record().update([&](Report& report) {
    for (const auto& [key, value] : {std::pair("cta_policy", config.CTAPolicy),
                                     {"nvlink_centric_sched", config.nvlinkCentricSched},
                                     {"max_p2p_peers", config.maxP2pPeers}}) {
      report.options.erase(key);
      if (value != NcclConfig::undefined) report.options[key] = std::to_string(value);
    }
  });
  return {.config = config, .parallel_init = plan.parallel_init};
}

void record_lesser_registration(Job& job, Measuring& measuring, const Plan& plan, Registration used) {
  job.record().update([&](Report& report) {
    report.options["local_register_requested"] = std::to_string(static_cast<int>(plan.registration));
    report.options["local_register"] = std::to_string(static_cast<int>(used));
  });
  measuring.note(fmt::format("NCCL did not register the buffers{}, so these are the figures of -R {}",
                             plan.registration == Registration::symmetric ? " as symmetric memory" : "",
                             static_cast<int>(used)));
}

/// NCCL 2.27 and 2.28 have symmetric memory only where every GPU reaches every other by P2P. Elsewhere they
/// register the buffers locally, and give a handle all the same.
bool was_only_registered_locally(const Job& job, const Report& report) {
  return !job.backend().nccl().at_least(29) &&
         std::ranges::any_of(report.processes, [](const Process& process) {
           return value_of(process.settings, "NCCL_WIN_ENABLE") == "0" ||
                  value_of(process.settings, "NCCL_CUMEM_ENABLE") == "0" ||
                  (process.nccl &&
                   (has(process.nccl->transports, "NET") || has(process.nccl->transports, "SHM")));
         });
}

Group& join_group(Job& job, Measuring& measuring, const Plan& plan) {
  const auto group_of = [&](const Process& process) { return plan.split.group_of(process.index); };
  job.agree([&] {
    require_registration(job.backend(), plan.registration);
    const auto ranks = std::ranges::count(measuring.facts().processes, group_of(measuring.self()), group_of) *
                       job.backend().request.ranks_per_process();
    if (ranks > 1) require_an_algorithm(job.backend(), plan);
    if (plan.root.value_or(0) < ranks) return;
    throw InputError(fmt::format("--root {} is no rank: they go from 0 to {}", *plan.root, ranks - 1));
  });
  job.record().update([&](Report& report) {
    for (Rank& rank : report.ranks) rank.group = plan.split.group_of(*rank.process);
  });

  Group& group = measuring.connect(group_of, configure_nccl(job, measuring, plan));
  group.allocate(plan.sizes.largest, plan.method.misalignment, plan.registration);
  return group;
}

/// nccl-tests doubles the size for this, whatever the sweep's step is.
void warm_up_all_sizes(Group& group, const Plan& plan, Call call) {
  for (const std::uint64_t size : Sizes{plan.sizes.smallest, plan.sizes.largest}.list()) {
    call.bytes = size;
    warm_up(group, call, plan.method);
  }
}

void sweep_series(Measuring& measuring, Group& group, const Plan& plan, Call call,
                  const SweepDisplay& display) {
  const std::vector<std::uint64_t> sizes = plan.sizes.list();
  for (const std::uint64_t size : sizes) {
    call.bytes = size;
    std::vector<Row> rows;
    for (const bool in_place : {false, true}) {
      call.in_place = in_place;
      Method method = plan.method;
      // As in nccl-tests, a size is warmed up once, and not for each placement and cycle.
      if (plan.warms_up_as_nccl_tests || in_place || call.cycle > 0) method.warmups = 0;
      const std::vector<Row> measured = measuring.measure(group, call, method);
      rows.insert(rows.end(), measured.begin(), measured.end());
    }
    if (measuring.self().index == 0) display.rows(rows);

    const auto is_slow = [](const Row& row) {
      return row.percentiles && Microseconds(row.percentiles->min_us) > slow_call;
    };
    if (plan.stops_when_slow && size != sizes.back() && std::any_of(rows.begin(), rows.end(), is_slow)) {
      return measuring.note(
          fmt::format("{} stopped early at {}, where one call takes over a second; -e goes further",
                      name(call.collective), format_size(size)));
    }
  }
}

}  // namespace

void run_sweep(Job& job, Plan plan, const SweepDisplay& display) {
  Measuring measuring(job, plan.trace_folder);
  fit_to_memory(job, measuring, plan);
  Group& group = join_group(job, measuring, plan);
  const bool registered = smallest(job.everyone(), group.registered());
  if (!registered) record_lesser_registration(job, measuring, plan, Registration::none);
  if (job.everyone().leads()) display.start(job.record().copy());

  measuring.begin();
  for (Call call : series_of(plan, smallest(job.everyone(), group.size()))) {
    if (plan.warms_up_as_nccl_tests) warm_up_all_sizes(group, plan, call);
    for (call.cycle = 0; plan.cycles == 0 || call.cycle < plan.cycles; ++call.cycle) {
      sweep_series(measuring, group, plan, call, display);
    }
  }
  measuring.finish();
  if (registered && plan.registration == Registration::symmetric &&
      was_only_registered_locally(job, job.record().copy()))
    record_lesser_registration(job, measuring, plan, Registration::local);
}

}  // namespace ncclbench

#include "results/traces/gradients.hpp"

#include <fmt/format.h>

#include "results/common/text.hpp"
#include "results/common/units.hpp"

namespace ncclbench::traces {
namespace {

constexpr std::size_t most_gradient_tensors = 100'000;

std::vector<Tensor> gradients_of(TracedJob& job) {
  const Trace& trace = job.trace;
  if (!trace.gradients.empty()) return trace.gradients;
  std::vector<Tensor> buckets;
  for (const TracedCall& call : trace.calls) {
    const CallKind& kind = trace.kinds[call.kind];
    if (kind.collective == "all_reduce" && kind.input) buckets.push_back(*kind.input);
  }
  const auto steps = static_cast<std::size_t>(trace.steps.value_or(1));
  buckets.resize((buckets.size() + steps - 1) / steps);
  job.notes.emplace_back(
      "the trace shows no single gradients, so its all_reduces stand for them, and cannot be packed smaller: "
      "record_shapes=True records them");
  return buckets;
}

std::uint64_t calls_of(Strategy strategy, std::size_t tensors) {
  return strategy == Strategy::naive ? tensors : strategy == Strategy::flat ? 1 : 3;
}

}  // namespace

std::vector<Tensor> plan_exchanges(TracedJob& job, const ExchangeRequest& request) {
  if (request.fusion_sizes.empty() && request.strategies.empty()) return {};
  std::vector<Tensor> gradients = gradients_of(job);
  std::erase_if(gradients, [](const Tensor& tensor) { return tensor.bytes == 0; });
  if (gradients.empty())
    throw InputError("--fusion and --strategy need gradients, and the trace has no all_reduce");
  if (gradients.size() > most_gradient_tensors) throw InputError("a step has over 100,000 gradients");

  Workload& workload = job.workload;
  const Packing packing =
      request.packing.value_or(workload.format == "pytorch" ? Packing::ddp : Packing::horovod);
  if (!request.fusion_sizes.empty()) workload.packing = name(packing);
  workload.gradient_tensors = gradients.size();
  for (const Tensor& tensor : gradients) workload.gradient_bytes += tensor.bytes;
  for (const std::uint64_t size : sorted_unique(request.fusion_sizes))
    workload.exchanges.push_back(
        {.fusion_bytes = size, .calls = pack_tensors(gradients, packing, size).size()});
  for (const Strategy strategy : request.strategies)
    workload.exchanges.push_back(
        {.strategy = std::string(name(strategy)), .calls = calls_of(strategy, gradients.size())});
  return gradients;
}

std::vector<Bucket> pack_tensors(std::span<const Tensor> tensors, Packing packing,
                                 std::uint64_t limit_bytes) {
  struct OpenBuffer {
    std::size_t bucket;
    std::uint64_t bytes;
  };
  std::vector<Bucket> buckets;
  std::map<Datatype, OpenBuffer> filling;
  for (std::size_t place = 0; place < tensors.size(); ++place) {
    const auto [type, bytes] = tensors[place];
    const auto is_full = [packing, limit_bytes, next = bytes](const OpenBuffer& open) {
      return packing == Packing::ddp ? open.bytes >= limit_bytes : open.bytes + next > limit_bytes;
    };
    if (!filling.contains(type) || is_full(filling[type])) {
      filling[type] = {buckets.size(), 0};
      buckets.emplace_back();
    }
    buckets[filling[type].bucket].push_back(place);
    filling[type].bytes += bytes;
  }
  return buckets;
}

void choose_best_fusion(Workload& workload) {
  std::vector<Exchange> timed = workload.exchanges;  // in the order of their sizes
  std::erase_if(timed,
                [](const Exchange& own) { return !own.fusion_bytes || !own.time_us || own.wrong > 0U; });
  if (timed.empty()) return;
  const Exchange& fastest = *std::ranges::min_element(timed, {}, &Exchange::time_us);
  const auto is_as_fast = [&](const Exchange& own) {
    const double noise_percent =
        2 * std::hypot(own.standard_error_percent.value_or(0), fastest.standard_error_percent.value_or(0));
    return *own.time_us <= *fastest.time_us * (1 + std::clamp(noise_percent, 3.0, 10.0) / 100);
  };
  const std::uint64_t best = *std::ranges::find_if(timed, is_as_fast)->fusion_bytes;
  workload.best_fusion_bytes = best;
  workload.best_fusion_setting =
      workload.packing == name(Packing::ddp)
          ? fmt::format("DistributedDataParallel(model, bucket_cap_mb={})", static_cast<double>(best) / MiB)
          : fmt::format("HOROVOD_FUSION_THRESHOLD={}", best);
}

}  // namespace ncclbench::traces

#include "results/traces/horovod_timeline.hpp"

#include <fmt/format.h>

#include "results/common/statistics.hpp"
#include "results/traces/event_json.hpp"

namespace ncclbench::traces {
namespace {

constexpr std::size_t deepest_span = 16;

bool is_collective_span(const std::string& name) {
  return has(std::array{"ALLREDUCE", "ALLGATHER", "BROADCAST", "ALLTOALL", "REDUCESCATTER", "ADASUM"}, name);
}

bool is_library_span(std::string_view name) {
  return has(std::array{"NCCL", "MPI", "GLOO", "CCL", "DDL"}, name.substr(0, name.find('_')));
}

std::optional<Tensor> output_in(const Json& arguments) {
  const Json& shape = field_of(arguments, "shape");
  if (shape.is_null()) return std::nullopt;
  const std::string text = text_in(arguments, "shape").substr(0, 256);
  return tensor_of(text_in(arguments, "dtype"),
                   elements_in(shape.is_string() ? parse_json_or_null(text) : shape));
}

}  // namespace

void HorovodTimeline::read(std::string_view name, std::string_view json) {
  // Its spans are named in capitals, its marks by a rank, and their ends not at all.
  if (name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") != std::string_view::npos) return;
  const Json event = parse_json_or_null(json);
  const std::string phase = text_in(event, "ph");
  const std::string process = text_in(event, "pid");
  const double time_us = number_in(event, "ts").value_or(0);
  require_event_limit(trace_.calls.size() + 20 * tensors_.size());
  if (phase == "B") return begin_span(tensors_[process], name, time_us);

  const auto found = tensors_.find(process);
  if (found == tensors_.end() || found->second.open.empty()) return;
  TensorState& tensor = found->second;
  if (phase == "E") return end_span(tensor, time_us, output_in(field_of(event, "args")));
  const std::optional<int> rank = count_in(event, "name");
  if (rank && tensor.open.back().name.starts_with("NEGOTIATE_")) tensor.ready.emplace_back(*rank, time_us);
}

void HorovodTimeline::begin_span(TensorState& tensor, std::string_view name, double time_us) {
  if (tensor.open.size() == deepest_span) return;
  tensor.open.push_back({std::string(name.substr(0, 64)), time_us});
  if (is_library_span(name) && in_library_++ == 0) entered_library_us_ = time_us;
  if (name == "ALLREDUCE" && !std::exchange(is_training_, true)) {
    trace_.start_up_calls = trace_.calls.size();
    trace_.communication_us.reset();
  }
  fused_ |= name == "MEMCPY_IN_FUSION_BUFFER";
}

void HorovodTimeline::end_span(TensorState& tensor, double time_us, const std::optional<Tensor>& output) {
  const OpenSpan span = std::move(tensor.open.back());
  tensor.open.pop_back();
  if (span.name.starts_with("NEGOTIATE_")) add_waits(std::exchange(tensor.ready, {}));
  if (is_library_span(span.name) && --in_library_ == 0)
    trace_.communication_us = trace_.communication_us.value_or(0) + time_us - entered_library_us_;
  if (!is_collective_span(span.name)) return;

  const CallKind kind{.collective = collective_called(span.name), .input = output};
  trace_.calls.push_back({span.start_us, trace_.kinds.number_of(kind)});
  if (kind.collective != "all_reduce" || tensor.reductions++ > 0) return;
  tensor.gradient = output;
  tensor.first_reduced_us = span.start_us;
}

void HorovodTimeline::add_waits(const std::vector<std::pair<int, double>>& ready) {
  ++negotiations_;
  if (ready.empty()) return;
  ++marked_negotiations_;
  const auto [first, last] = std::ranges::minmax(ready, {}, [](const auto& mark) { return mark.second; });
  for (const auto& [rank, time_us] : ready) waits_[rank].waiting_us += last.second - time_us;
  if (last.second == first.second) return;
  waits_[last.first].waited_for_us += last.second - first.second;
  ++waits_[last.first].times_last;
}

/// A step reduces each gradient once, and most calls are of gradients. A metric may be reduced less often, or
/// under a new name each time.
void HorovodTimeline::add_steps_and_gradients() {
  std::vector<const TensorState*> reduced;
  std::vector<double> counts;
  for (const auto& [process, tensor] : tensors_) {
    if (tensor.reductions == 0) continue;
    reduced.push_back(&tensor);
    counts.insert(counts.end(), static_cast<std::size_t>(tensor.reductions), tensor.reductions);
  }
  if (reduced.empty()) return;
  trace_.steps = static_cast<int>(std::ceil(median(counts)));
  std::ranges::stable_sort(reduced, {}, &TensorState::first_reduced_us);
  for (const TensorState* tensor : reduced) {
    if (tensor->gradient && 2 * tensor->reductions >= trace_.steps)
      trace_.gradients.push_back(*tensor->gradient);
  }
}

/// The timeline gives each output's shape, and only at its end is the number of ranks known.
void HorovodTimeline::turn_outputs_to_inputs() {
  const auto ranks = static_cast<std::uint64_t>(trace_.world_size.value_or(1));
  const CallKinds by_output = std::exchange(trace_.kinds, {});
  std::vector<std::uint32_t> numbers;
  for (std::size_t number = 0; number < by_output.size(); ++number) {
    CallKind kind = by_output[number];
    if (kind.input && kind.collective == "all_gather") kind.input->bytes /= ranks;
    if (kind.input && kind.collective == "reduce_scatter") kind.input->bytes *= ranks;
    numbers.push_back(trace_.kinds.number_of(kind));
  }
  for (TracedCall& call : trace_.calls) call.kind = numbers[call.kind];
}

Trace HorovodTimeline::finish() {
  std::ranges::sort(trace_.calls, {}, &TracedCall::start_us);
  for (auto& [rank, wait] : waits_) {
    wait.rank = rank;
    trace_.world_size = rank + 1;
    if (waits_.size() > 1) trace_.waits.push_back(wait);
  }
  trace_.waits_basis =
      fmt::format("added up over {} of {} negotiations, some of which ran together{}", marked_negotiations_,
                  negotiations_,
                  marked_negotiations_ < negotiations_ ? "; HOROVOD_CACHE_CAPACITY=0 records them all" : "");
  turn_outputs_to_inputs();
  add_steps_and_gradients();

  const auto unfinished = std::ranges::count_if(tensors_, [](const auto& entry) {
    return !entry.second.open.empty() && is_collective_span(entry.second.open.front().name);
  });
  if (unfinished > 0) {
    trace_.notes.push_back("the timeline ends within " +
                           count_of(static_cast<std::size_t>(unfinished), "call") +
                           ", whose size it never gives and which are not counted");
  }
  if (fused_)
    trace_.notes.emplace_back(
        "Horovod fused tensors, and each counts as a call here: --fusion packs them as it does");
  return std::move(trace_);
}

}  // namespace ncclbench::traces

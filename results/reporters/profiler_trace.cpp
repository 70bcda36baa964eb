#include "results/reporters/profiler_trace.hpp"

#include <fmt/format.h>

#include <cmath>

#include "results/common/json_fields.hpp"
#include "results/common/units.hpp"

namespace ncclbench::reporters {
namespace {

constexpr int gpu_stream = 7;  // what the profiler calls the default stream

std::string torch_type(const std::string& datatype) {
  static const Settings names{
      {"int8", "signed char"},       {"uint8", "unsigned char"},    {"int32", "int"},
      {"uint32", "unsigned int"},    {"int64", "long int"},         {"uint64", "long unsigned int"},
      {"half", "c10::Half"},         {"bfloat16", "c10::BFloat16"}, {"f8e4m3", "c10::Float8_e4m3fn"},
      {"f8e5m2", "c10::Float8_e5m2"}};
  return names.contains(datatype) ? names.at(datatype) : datatype;
}

class TraceWriter {
 public:
  TraceWriter(const Report& report, int rank)
      // TensorBoard counts calls under these two names only.
      : library_(report.uses_nccl() ? "nccl" : "gloo"), backend_(report.backend), cpu_(1000 + 2 * rank) {
    const std::string place =
        fmt::format("rank {} on {}", rank, report.ranks.at(static_cast<std::size_t>(rank)).host);
    name_process(cpu_, place);
    if (report.buffers == "cuda") name_process(cpu_ + 1, "GPU of " + place);
  }

  void add_row(const TracedRow& row) {
    // The margin keeps the calls inside their step for readers that round to microseconds.
    const double start = row.calls.front().start_us - 1;
    end_us_ = row.calls.back().start_us + row.calls.back().duration_us + 1;
    add_span("user_annotation", fmt::format("ProfilerStep#{}", ++steps_), cpu_, start, end_us_ - start,
             {{"External id", ++last_id_}, {"collective", row.collective}, {"size", format_size(row.bytes)}});
    for (const CallSpan& call : row.calls) {
      const std::string collective = row.collective == "alltoall" ? "all_to_all" : row.collective;
      add_span("user_annotation", library_ + ":" + collective, cpu_, call.start_us, call.duration_us,
               {{"External id", ++last_id_},
                {"Input Dims", Json::array({Json::array({row.input_elements})})},
                {"Input type", Json::array({torch_type(row.datatype)})},
                {"Group size", row.group_size},
                {"library", backend_}});
      if (call.on_gpu_us) add_gpu_work(collective, call);
    }
  }

  /// Holistic Trace Analysis drops a trace's last step, which would be the largest size.
  void add_empty_step() {
    add_span("user_annotation", fmt::format("ProfilerStep#{}", ++steps_), cpu_, end_us_ + 2, 1,
             {{"External id", ++last_id_}});
  }

  Json events = Json::array();

 private:
  /// The tools know GPU work only as a kernel with a launch. It is drawn up to the call's end.
  void add_gpu_work(const std::string& collective, const CallSpan& call) {
    const double length = std::min(*call.on_gpu_us, call.duration_us);
    const double start = call.start_us + call.duration_us - length;
    Json arguments{{"External id", last_id_}, {"correlation", last_id_}};
    add_span("cuda_runtime", "cudaLaunchKernel", cpu_, call.start_us, start - call.start_us, arguments);
    arguments.update({{"device", 0}, {"stream", gpu_stream}});
    add_span("kernel", fmt::format("ncclKernels of {}, between two CUDA events", collective), cpu_ + 1, start,
             length, arguments);
  }

  void add_span(const char* category, const std::string& name, int process, double start_us,
                double duration_us, const Json& arguments) {
    const auto to_nanoseconds = [](double us) { return std::round(us * 1000) / 1000; };
    events.push_back({{"ph", "X"},
                      {"cat", category},
                      {"name", name},
                      {"pid", process},
                      {"tid", process == cpu_ ? cpu_ : gpu_stream},
                      {"ts", to_nanoseconds(start_us)},
                      {"dur", to_nanoseconds(duration_us)},
                      {"args", arguments}});
  }

  void name_process(int process, const std::string& name) {
    events.push_back({{"ph", "M"},
                      {"name", "process_name"},
                      {"pid", process},
                      {"tid", 0},
                      {"ts", 0},
                      {"args", {{"name", name}}}});
  }

  std::string library_;
  std::string backend_;
  int cpu_;  // not the real pid, which ranks on different hosts may share
  int steps_ = 0;
  int last_id_ = 0;
  double end_us_ = 0;
};

}  // namespace

std::string trace_file_name(const Report& report, int rank) {
  std::string host = report.ranks.at(static_cast<std::size_t>(rank)).host.substr(0, 100);
  std::ranges::replace_if(
      host, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  return fmt::format("{}_{}.pt.trace.json", host, rank);
}

std::string render_profiler_trace(const Report& report, const RankTrace& trace) {
  TraceWriter writer(report, trace.rank);
  for (const TracedRow& row : trace.rows) writer.add_row(row);
  if (trace.rows.size() > 1) writer.add_empty_step();
  // Indented, since Holistic Trace Analysis looks for the rank line by line, with a space after the colon.
  return dump({{"schemaVersion", 1},
               {"distributedInfo",
                {{"backend", report.backend}, {"rank", trace.rank}, {"world_size", report.ranks.size()}}},
               {"displayTimeUnit", "ms"},
               {"baseTimeNanoseconds", trace.origin_ns},
               {"ncclbench", {{"run_id", report.run_id}, {"clock_error_us", trace.clock_error_us}}},
               {"traceEvents", writer.events}},
              0) +
         "\n";
}

}  // namespace ncclbench::reporters

#pragma once

#include "harness/launch/job.hpp"
#include "harness/measure/tracing.hpp"

namespace ncclbench {

/// What a sweep and a replay share: their groups, their rows and their traces. As with `Job`, every process
/// makes every call.
class Measuring {
 public:
  /// Where `trace_folder` is not empty, it is made, and `finish` writes to it.
  Measuring(Job& job, std::string trace_folder);

  /// The report as it was before anything was measured.
  const Report& facts() const { return facts_; }
  const Process& self() const { return facts_.processes.at(job_.everyone().place()); }

  /// The largest call for which this process has room.
  std::uint64_t room() const;

  /// Connects each process with those that give the same `id_of`, and returns this one's group.
  Group& connect(const std::function<int(const Process&)>& id_of, NcclOptions options = {});

  /// The groups are ready, and what the processors do from now on counts.
  void begin();

  /// Enters the rows of every group in the report, and returns them.
  std::vector<Row> measure(Group& group, const Call& call, const Method& method);

  void note(const std::string& text);

  /// Gathers what was observed, and only then traces, so that tracing changes no figure.
  void finish();

 private:
  void keep(const std::vector<Row>& rows);
  void write_traces();

  Job& job_;
  const Report facts_;
  const std::string trace_folder_;
  std::vector<CallToTrace> to_trace_;
};

}  // namespace ncclbench

#pragma once

#include <filesystem>

namespace ncclbench::sagemaker {

/// Where SageMaker puts a job's input and looks for its output.
struct JobLayout {
  using ProbeResult = std::filesystem::path;

  ProbeResult root = "/opt/ml";
  bool processing = false;

  ProbeResult config() const { return root / (processing ? "config" : "input/config"); }
  ProbeResult workload() const { return root / (processing ? "processing/workload" : "input/data/workload"); }
  ProbeResult output() const { return root / (processing ? "processing/output" : "output/data"); }
  ProbeResult report() const { return output() / "report.json"; }
  ProbeResult page() const { return output() / "report.html"; }
  /// The ranks' own report, on whichever host writes it.
  ProbeResult progress() const { return output() / "report-so-far.json"; }
  ProbeResult properties() const { return output() / "properties.json"; }
  ProbeResult failure() const { return root / (processing ? "output/message" : "output/failure"); }
};

}  // namespace ncclbench::sagemaker

#include "bench/cli/job_options.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/os/environment.hpp"
#include "results/common/text.hpp"

namespace ncclbench::cli {

JobArguments::JobArguments(CLI::App& app, const Invocation& invocation, const std::string& kind)
    : options{.run = {.kind = kind, .command = invocation.words}}, app_(app), invocation_(invocation) {
  app.option_defaults()->take_last()->group("Backend");
  app.add_option("--backend", backend_, "auto (NCCL where there is NVIDIA hardware), nccl or mpi")
      ->check(CLI::IsMember({"auto", "nccl", "mpi"}).description(""))
      ->type_name("NAME");
  app.add_option("--buffers", buffers_, "cuda or host (default: cuda for NCCL, host for MPI)")
      ->check(CLI::IsMember({"cuda", "host"}).description(""))
      ->type_name("NAME");
  app.add_option("--nccl-lib", options.backend.nccl_library, "The NCCL to load (default: libnccl.so.2)")
      ->type_name("PATH");

  app.option_defaults()->group("Report");
  app.add_option("--json", options.json_path, "Write the report; - is standard output")->type_name("FILE");
  app.add_option("--label", options.run.label, "A name for this configuration")->type_name("TEXT");
  app.add_flag("--strict", options.strict, "Exit 1 on a warning too");
  app.add_flag("--no-probe", no_probe_, "Do not probe the networks");
  app.add_option("-T,--timeout", timeout_s_,
                 "Give up after this long without progress (60; 0: never). Start-up on GPUs gets 60 s more")
      ->type_name("SECONDS");
}

void JobArguments::offer_requirements() {
  app_.add_option("--require", required_,
                  "Exit 1 without rdma, gpudirect, nvlink or nvls; a list takes commas")
      ->check(CLI::IsMember({"rdma", "gpudirect", "nvlink", "nvls"}).description(""))
      ->delimiter(',')
      ->allow_extra_args(false)
      ->take_all()
      ->type_name("LIST");
}

void JobArguments::offer_trace(std::string& dir) {
  app_.add_option("--trace", dir, "Write one trace per rank, for Perfetto and TensorBoard")
      ->check([](const std::string& text) { return text.empty() ? "needs a directory" : ""; })
      ->type_name("DIR");
}

bool JobArguments::parse(const std::function<void()>& finish) {
  try {
    if (!parse_arguments(app_, invocation_)) return false;
    if (!(timeout_s_ >= 0)) throw InputError("--timeout must be 0 or more seconds");
    if (app_.count("--json") > 0 && options.json_path.empty()) throw InputError("--json needs a file name");
    options.timeout = Seconds(timeout_s_);
    probes = !no_probe_;
    options.run.options = {{"timeout", fmt::format("{}", timeout_s_)}, {"probe", probes ? "1" : "0"}};
    if (!required_.empty())
      options.run.options["require"] = fmt::format("{}", fmt::join(sorted_unique(required_), ","));

    backend::BackendRequest& request = options.backend;
    request.backend_kind = from_name<backend::BackendKind>(backend_);
    request.memory = from_name<backend::MemoryKind>(buffers_);
    if (const std::string device = os::environment({"NCCL_TESTS_DEVICE"});
        !device.empty() && device != "-1") {
      request.first_gpu = parse_number<int>(device);
      if (request.first_gpu.value_or(-1) < 0)
        throw InputError("NCCL_TESTS_DEVICE=" + device + " is not a GPU index");
    }
    options.choice = backend::choose_backend(request, backend::has_nvidia_hardware());
    finish();
    separate_standard_output(options.json_path == "-");
  } catch (const InputError& error) {
    if (runtime::detect_launcher().size == 1) throw;
    options = {.usage_error = error.what()};
  }
  return true;
}

void print(std::FILE* stream, const std::string& text) {
  std::fputs(text.c_str(), stream);
  std::fflush(stream);
}

}  // namespace ncclbench::cli

// Puts the inventory and the prediction beside what a real library then does. None of this needs a GPU.
//
//   oracle                      the inventory
//   oracle nccl LIBRARY         and has NCCL open its bootstrap socket, with its log captured
//   oracle mpi LIBRARY          and initialises Open MPI
//   oracle route LOCAL PEER     the interface between two addresses
//
// Standard output is a report with one host and one process, whose run_id is the id of the network stack.
// Standard error has what the library logged.

#include <dlfcn.h>

#include <array>
#include <iostream>

#include "harness/inventory/host.hpp"
#include "harness/inventory/interfaces.hpp"
#include "harness/inventory/process.hpp"
#include "harness/monitor/nccl_capture.hpp"
#include "results/predict/prediction.hpp"
#include "results/reporters/json.hpp"

namespace ncclbench {
namespace {

template <class... Arguments>
int call(const char* function, Arguments... arguments) {
  void* address = ::dlsym(RTLD_DEFAULT, function);
  if (address == nullptr) throw InputError(::dlerror());
  return reinterpret_cast<int (*)(Arguments...)>(address)(arguments...);
}

void query_nccl(Process& process, Report& report) {
  int code = 0;
  call("ncclGetVersion", &code);
  process.versions["nccl"] = std::to_string(code / 10000) + "." + std::to_string(code / 100 % 100);
  monitor::NcclLogCapture capture(process.settings, stderr);
  std::array<char, 128> id{};
  if (call("ncclGetUniqueId", id.data()) != 0) report.status = Status::failed;
  process.nccl = capture.use();
  report.events = capture.warnings();
}

void query_mpi(Process& process) {
  std::array<char, 8192> version{};
  int length = 0;
  call("MPI_Get_library_version", version.data(), &length);
  process.versions["mpi"] = version.data();
  call("MPI_Init", nullptr, nullptr);
  call("MPI_Finalize");
}

std::string answer(const std::vector<std::string>& words) {
  if (words.size() == 3 && words[0] == "route") return inventory::route_interface(words[1], words[2]) + "\n";
  if (words.size() == 2 && ::dlopen(words[1].c_str(), RTLD_LAZY | RTLD_GLOBAL) == nullptr)
    throw InputError(::dlerror());

  Report report{.status = Status::ok, .run_id = inventory::network_stack_id()};
  const Host& host = report.hosts.emplace_back(inventory::describe_host());
  Process& process = report.processes.emplace_back(inventory::describe_process());
  if (words.size() == 2) words[0] == "nccl" ? query_nccl(process, report) : query_mpi(process);
  process.predicted = predict::predict(host, process);
  return reporters::render_json(report);
}

}  // namespace
}  // namespace ncclbench

int main(int argc, char** argv) { std::cout << ncclbench::answer({argv + 1, argv + argc}); }

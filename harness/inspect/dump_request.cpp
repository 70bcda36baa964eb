#include "harness/inspect/dump_request.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <thread>

#include "harness/os/unique_fd.hpp"
#include "results/common/error.hpp"
#include "results/common/ranges.hpp"
#include "results/common/text.hpp"
#include "results/dumps/flight_recorder.hpp"

namespace ncclbench::inspect {
namespace {

struct DumpRequest {
  int rank = 0;
  std::map<std::filesystem::path, std::optional<std::filesystem::file_time_type>>
      files;  // with their times before
  std::string failure = "none was written in time";
};

std::optional<std::filesystem::file_time_type> time_of_file(const std::filesystem::path& file) {
  std::error_code error;
  const auto time = std::filesystem::last_write_time(file, error);
  return error || !std::filesystem::is_regular_file(file, error) ? std::nullopt : std::optional(time);
}

/// The default has changed between PyTorch's releases.
std::vector<std::string> dump_prefixes(const RankProcess& process) {
  std::vector<std::string> prefixes;
  for (const char* name : {"TORCH_FR_DUMP_TEMP_FILE", "TORCH_NCCL_DEBUG_INFO_TEMP_FILE"}) {
    if (!value_of(process.variables, name).empty()) prefixes.push_back(process.variables.at(name));
  }
  for (const std::string& cache :
       {value_of(process.variables, "XDG_CACHE_HOME"), value_of(process.variables, "HOME") + "/.cache"}) {
    for (const char* name : {"/torch/comm_lib_trace_rank_", "/torch/nccl_trace_rank_"})
      prefixes.push_back(cache + name);
  }
  prefixes.emplace_back("/tmp/nccl_trace_rank_");
  return prefixes;
}

/// Only a pipe that the rank itself has open, under the name that its setting gives, is written to.
std::optional<DumpRequest> ask_for_dump(const RankProcess& process) {
  const std::string prefix = value_of(process.variables, "TORCH_NCCL_DEBUG_INFO_PIPE_FILE");
  for (const auto& [descriptor, path] : process.files) {
    const std::string name = std::filesystem::path(path).filename();
    const std::optional<int> rank = process.rank ? process.rank : dumps::rank_of_dump(name);
    const std::string link = fmt::format("/proc/{}/fd/{}", process.pid, descriptor);
    std::error_code ignored;
    if (prefix.empty() || !rank ||
        name != std::filesystem::path(fmt::format("{}{}.pipe", prefix, *rank)).filename() ||
        !std::filesystem::is_fifo(link, ignored))
      continue;
    DumpRequest request{*rank};
    for (const std::string& start : dump_prefixes(process)) {
      const std::filesystem::path file = process.reach(start + std::to_string(*rank));
      request.files[file] = time_of_file(file);
    }
    const os::UniqueFd pipe(::open(link.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
    if (pipe && ::write(pipe.get(), "1\n", 2) == 2) return request;
  }
  return std::nullopt;
}

/// A file that is still being written cannot be parsed, and is tried again.
bool collect_dump(DumpRequest& request, dumps::FlightRecorderDumps& collected) {
  for (const auto& [file, before] : request.files) {
    if (!time_of_file(file) || time_of_file(file) == before) continue;
    try {
      collected.add_file(file, request.rank);
      return true;
    } catch (const InputError& reason) {
      request.failure = reason.what();
    }
  }
  return false;
}

}  // namespace

JobState request_dumps(const std::vector<RankProcess>& ranks, Seconds limit,
                       std::vector<std::string>& notes) {
  std::vector<DumpRequest> open;
  std::map<int, pid_t> pids;
  for (const RankProcess& process : ranks) {
    if (std::optional<DumpRequest> request = ask_for_dump(process)) {
      pids[request->rank] = process.pid;
      open.push_back(std::move(*request));
    }
  }
  if (open.size() < ranks.size())
    notes.emplace_back(
        "--dump: not every rank has the Flight Recorder's pipe open, so their calls are unknown. A job on "
        "NCCL has it if it starts with TORCH_NCCL_DEBUG_INFO_PIPE_FILE set");

  dumps::FlightRecorderDumps collected;
  for (const auto end = Clock::now() + limit; !open.empty() && Clock::now() < end;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    std::erase_if(open, [&](DumpRequest& request) { return collect_dump(request, collected); });
  }
  std::vector<int> silent;
  silent.reserve(open.size());
  for (const DumpRequest& request : open) silent.push_back(request.rank);
  if (!open.empty())
    notes.push_back(
        fmt::format("--dump: there is no dump from {}: {}", format_ranks(silent), open.front().failure));

  JobState job = collected.take_job_state(notes);
  for (RankState& rank : job.ranks) {
    rank.pid = pids.at(*rank.rank);
    // The path as the job knows it.
    if (const std::size_t root = rank.source.find("/root/"); root != std::string::npos)
      rank.source.erase(0, root + 5);
  }
  return job;
}

}  // namespace ncclbench::inspect

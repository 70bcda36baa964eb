#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/inspect/sockets.hpp"

namespace ncclbench::inspect {

/// A process that has loaded a library for collectives.
struct RankProcess {
  pid_t pid = 0;
  std::vector<pid_t> ancestors;
  std::string network_namespace;
  bool has_torch = false;
  bool has_mpi = false;
  std::string nccl_library;  // as the process names it

  Settings settings;   // those that a report may hold
  Settings variables;  // those that give its place in the job and its dumps' paths; never reported

  std::set<std::uint64_t> sockets;   // by inode
  std::map<int, std::string> files;  // by descriptor
  bool has_own_listener = false;     // bound to one address, as those of NCCL and Gloo are, and not inherited

  std::optional<int> rank;
  std::optional<int> size;
  std::string launcher;
  std::string job;  // the same for all ranks of one job on this host

  bool has_gpu() const;
  bool is_in_own_network() const;  // that of this program
  std::optional<int> number_in(const std::string& variable) const;

  /// A path of the process, as this program can open it.
  std::filesystem::path reach(const std::filesystem::path& path) const;
};

/// Which job to look at, where a host runs several. With neither, the only one.
struct JobChoice {
  std::vector<pid_t> pids;  // its ranks, or what started them
  std::string name;         // as `RankProcess::job` has it, or Slurm's job id
};

/// The ranks of one job on this machine, without launchers and workers. Ranks in other network namespaces,
/// such as containers', are taken where this one has none. Throws InputError where several jobs are left.
std::vector<RankProcess> find_ranks(const JobChoice& choice, std::vector<std::string>& notes);

/// Reads the process's sockets and files again.
void list_descriptors(RankProcess& process);

/// Does the work on a thread that has the process's network and host name. Returns false, without doing it,
/// where this user may not enter them.
bool in_network_of(const RankProcess& process, const std::function<void()>& work);

}  // namespace ncclbench::inspect

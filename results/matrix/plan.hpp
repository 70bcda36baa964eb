#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "results/launch/hostfile.hpp"
#include "results/launch/words.hpp"
#include "results/model/process.hpp"
#include "results/support/units.hpp"

namespace ncclbench {

/// Keys are only ever added, so every earlier version opens. See docs/matrix.md.
inline constexpr int plan_version = 1;

struct ContainerRecipe {
  std::string image;  // empty: the ranks run on the hosts themselves
  std::string engine = "docker";
  std::string network = "host";
  Words arguments;  // more for `docker run`
  bool gpus = false;
  bool rdma = false;
  int ssh_port = 2223;
  std::optional<int> per_host;  // default: one, or two where there is only one host
};

/// How one configuration is launched.
struct Recipe {
  std::string name;
  Settings variables;  // MCA parameters are named as in the environment
  Words arguments;     // for `ncclbench run`
  std::string nccl_library;
  std::string program;  // default: this one, or `ncclbench` in an image
  ContainerRecipe container;

  /// The name, made safe for a file.
  std::string file_name() const;
};

struct MatrixPlan {
  Hostfile hostfile;
  std::optional<int> ranks;
  int repeats = 3;
  Seconds time_limit{1800};  // of one launch
  std::string mpiexec = "mpiexec";
  Words arguments;  // before each recipe's own
  std::vector<Recipe> recipes;
};

/// Throws InputError, with the line. The plan's own hostfile is not read where `hosts` replaces it.
MatrixPlan read_plan(const std::filesystem::path& path, const Hostfile& hosts = {});

}  // namespace ncclbench

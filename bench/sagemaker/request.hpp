#pragma once

#include <optional>
#include <string>

#include "bench/sagemaker/layout.hpp"
#include "results/common/argv.hpp"
#include "results/common/units.hpp"
#include "results/model/process.hpp"

namespace ncclbench::sagemaker {

/// What a job's hyperparameters ask for.
struct TrainingRequest {
  std::string command;
  Argv arguments;  // of the command
  std::optional<int> ranks_per_host;
  int gpus_per_rank = 1;
  Seconds wait{900};    // for the other hosts and their names
  Seconds silence{60};  // after which a host counts as lost
  bool strict = false;
};

/// run, accept, doctor or replay. Throws InputError.
std::string requested_command(const Settings& hyperparameters);

/// `of_command` are the options of that command. Throws InputError.
TrainingRequest training_request(const Settings& hyperparameters,
                                 const std::vector<CommandOption>& of_command, const JobLayout& layout);

}  // namespace ncclbench::sagemaker

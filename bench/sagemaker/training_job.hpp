#pragma once

#include <functional>

#include "bench/sagemaker/layout.hpp"
#include "results/common/argv.hpp"
#include "results/common/error.hpp"

namespace ncclbench::sagemaker {

/// Gives the options of a command, which are the hyperparameters that it takes.
using OptionLister = std::function<std::vector<CommandOption>(const std::string& command)>;

/// Runs this host's part of a SageMaker job, and leaves its outcome in the job's files whatever happens.
/// `assignments` override hyperparameters.json. Throws only where those files cannot be written.
ExitCode run_training_job(const JobLayout& layout, const Argv& assignments, const OptionLister& options_of);

}  // namespace ncclbench::sagemaker

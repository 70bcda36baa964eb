#pragma once

#include <string>

#include "results/common/argv.hpp"
#include "results/model/process.hpp"
#include "results/readers/text_source.hpp"

namespace ncclbench::sagemaker {

/// What resourceconfig.json says.
struct Resources {
  std::string current_host;
  Argv hosts;             // the first one launches
  std::string interface;  // a Processing job names none

  const std::string& leader() const { return hosts.front(); }
  bool is_leader() const { return current_host == leader(); }
};

/// Throws InputError.
Resources read_resources(readers::TextSource text);

/// Hyperparameters as plain text, under their `hyperparameter_name`. A list has commas, and what is unset is
/// empty. SageMaker's own are left out. Throws InputError.
Settings read_hyperparameters(readers::TextSource text);

/// The same from words such as "min_busbw=40", since a Processing job has only arguments.
Settings parse_hyperparameters(const Argv& assignments);

/// "min_busbw" for "--min-busbw" too.
std::string hyperparameter_name(std::string_view spelling);

}  // namespace ncclbench::sagemaker
